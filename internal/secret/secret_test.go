package secret

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRedact(t *testing.T) {
	for in, want := range map[string]string{
		"token ghp_" + strings.Repeat("a1", 18) + " ok":                "token REDACTED ok",
		"ANTHROPIC_API_KEY=sk-ant-" + strings.Repeat("b2", 20) + "\nx": "ANTHROPIC_API_KEY=REDACTED\nx",
		`{"DB_PASSWORD": "correct-horse"}`:                             `{"DB_PASSWORD": "REDACTED"}`,
		"postgres://app:hunter22@db/app":                               "postgres://app:REDACTED@db/app",
		"see https://example.com:8080/a@b and task-list":               "see https://example.com:8080/a@b and task-list",
		"ok  \tpkg/token\t0.01s":                                       "ok  \tpkg/token\t0.01s",
	} {
		require.Equal(t, want, Redact(in))
	}
}

func FuzzFind(f *testing.F) {
	f.Add("API_KEY=ghp_" + strings.Repeat("a1", 18) + " postgres://app:hunter22@db TOKEN=abcd1234efgh")
	f.Fuzz(func(t *testing.T, s string) {
		end := 0
		for _, m := range Find(s) {
			require.True(t, end <= m.Start && m.Start < m.End && m.End <= len(s))
			end = m.End
		}
	})
}
