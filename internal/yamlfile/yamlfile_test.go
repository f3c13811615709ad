package yamlfile

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

type config struct {
	Attempts int `yaml:"max_attempts"`
	Timeout  time.Duration
	Steps    []struct{ Command []string }
	Extra    map[string]any
}

func TestMistakesAreNamedByLine(t *testing.T) {
	bomb := "extra:\n  a0: &a0 [x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("  a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	for in, want := range map[string]string{
		"# note\nmax_atempts: 3":                            `c.yaml line 2: unknown key "max_atempts" in the file; did you mean "max_attempts"?`,
		"steps:\n- command: [a]\n- comand: ":                `line 3: unknown key "comand" in an item of steps; did you mean "command"?`,
		"max_attempts: three":                               "line 1: max_attempts must be a whole number",
		"max_attempts: 2.5":                                 "line 1: max_attempts must be a whole number",
		"\ntimeout: 5":                                      "line 2: timeout must be a duration",
		"steps:\n- command: ls":                             "line 2: command must be a list",
		"extra:\n\ta: 1":                                    "line 2: found character that cannot start any token (indent with spaces",
		"timeout: 1s\ntimeout: 2s":                          `line 2: mapping key "timeout" already defined`,
		"timeout: 1s\n---\ntimeout: 2s":                     "line 2: a second document",
		"```yaml\ntimeout: 1s\n```":                         "line 1: this is a Markdown fence",
		"max_attempts: '2.5'":                               "line 1: max_attempts must be a whole number",
		"extra: {" + strings.Repeat("a, ", maxKeys+1) + "}": "extra is over the limit of 2000 keys",
		"- a":                          "the file must be a set of",
		bomb:                           "expands to over",
		strings.Repeat("#", MaxSize+1): "over the limit",
	} {
		_, err := Decode("c.yaml", []byte(in), new(config))
		require.ErrorContains(t, err, want)
	}
}

func TestOrdinaryFiles(t *testing.T) {
	var c config
	f, err := Decode("c.yaml", []byte("\ufeff---\r\nmax_attempts:   2\r\nextra:\r\nsteps:\r\n- &a {command: [ls]}\r\n- {<<: *a}\r\n---\r\n"), &c)
	require.NoError(t, err)
	require.Equal(t, 2, c.Attempts)
	require.Equal(t, []string{"ls"}, c.Steps[1].Command)
	require.EqualError(t, f.Errorf([]string{"steps", "1"}, "bad"), "c.yaml line 6: bad")

	_, err = Decode("c.yaml", []byte("# nothing yet\n"), &c)
	require.NoError(t, err)
}

func TestPastedFiles(t *testing.T) {
	var c config
	_, err := Decode("c.yaml", []byte("max_attempts:\u00a0\"2\"\nsteps:\n\u00a0 -\u00a0command: [a\u00a0b]\n"), &c)
	require.NoError(t, err)
	require.Equal(t, 2, c.Attempts)
	require.Equal(t, []string{"a\u00a0b"}, c.Steps[0].Command)
}

func FuzzDecode(f *testing.F) {
	f.Add("# note\nmax_attempts: '2'\nsteps:\n- &a {command: [ls]}\n- {<<: *a}\nextra: {a: 1}\n")
	f.Fuzz(func(t *testing.T, source string) {
		if _, err := Decode("c.yaml", []byte(source), new(config)); err != nil {
			require.ErrorContains(t, err, "c.yaml")
			return
		}
		_, _ = Set([]byte(source), 1, "extra", "b") // It may refuse, but must not panic.
	})
}
