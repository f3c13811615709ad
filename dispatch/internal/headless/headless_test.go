package headless

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/testkit"
)

func TestRecordedStreams(t *testing.T) {
	for _, client := range []string{"claude", "codex", "gemini"} {
		read := func(sample string) (Stream, string) {
			data, err := os.ReadFile(testkit.Shared(t, "agent-clis/samples/"+client+"/"+sample+"/stdout.jsonl"))
			require.NoError(t, err)
			s, shown := Stream{Client: client}, ""
			for line := range strings.Lines(string(data)) {
				shown += s.Read(line)
			}
			return s, shown
		}
		s, shown := read("work")
		require.Equal(t, "I modified src/calc.js and created CHANGES.md. All tests pass.", s.Report, client)
		require.EqualValues(t, 550, s.Tokens, client)
		require.NotEmpty(t, s.Session)
		require.Empty(t, s.Failure)
		require.Contains(t, shown, "npm test")

		s, _ = read("claim-then-fix")
		require.True(t, strings.HasPrefix(s.Report, "The edit was missing"), "%s: %s", client, s.Report)
	}
}

func TestOwnPermissionsReplaceTheDefault(t *testing.T) {
	require.Contains(t, Args("codex", true, nil), "workspace-write")
	require.NotContains(t, Args("codex", true, []string{"--sandbox=read-only"}), "workspace-write")
	require.NotContains(t, Args("gemini", false, nil), "yolo")
}
