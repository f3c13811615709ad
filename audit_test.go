package picket_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket"
	"github.com/picket/picket/internal/testkit"
)

// BenchmarkAudit reports audit's speed as a share of that of "jq -c .type" on the same file,
// which is a client's real transcripts one after another, ten times over.
func BenchmarkAudit(b *testing.B) {
	jq := testkit.Program(b, "jq")
	for _, client := range []string{"claude", "codex"} {
		b.Run(client, func(b *testing.B) {
			sources, err := filepath.Glob(testkit.Shared(b, "agent-logs/transcripts") + "/" + client + "-??.jsonl")
			require.NoError(b, err)
			long, err := os.Create(filepath.Join(b.TempDir(), "long.jsonl"))
			require.NoError(b, err)
			for i := range 10 * len(sources) {
				data, err := os.ReadFile(sources[i%len(sources)])
				require.NoError(b, err)
				_, err = long.Write(data)
				require.NoError(b, err)
			}
			require.NoError(b, long.Close())
			var ours, theirs time.Duration
			for b.Loop() {
				start := time.Now()
				require.NoError(b, exec.Command(jq, "-c", ".type", long.Name()).Run())
				theirs += time.Since(start)

				start = time.Now()
				auditor, err := picket.NewAuditor(b.Context(), "")
				require.NoError(b, err)
				_, err = auditor.File(b.Context(), long.Name())
				require.NoError(b, err)
				require.NoError(b, auditor.Close())
				ours += time.Since(start)
			}
			b.ReportMetric(float64(theirs)/float64(ours), "x-jq-speed")
		})
	}
}
