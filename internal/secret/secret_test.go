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
