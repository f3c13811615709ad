//go:build unix

package temporal

import (
	"flag"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

var record = flag.Bool("record", false, "write the histories that testdata lacks")

func replayer(f any) (worker.WorkflowReplayer, log.Logger) {
	r := worker.NewWorkflowReplayer()
	r.RegisterWorkflowWithOptions(f, workflow.RegisterOptions{Name: workflowName})
	return r, log.NewStructuredLogger(slog.New(slog.DiscardHandler))
}

// TestReplay holds the workflow to histories that it has written before, as a running fleet would.
func TestReplay(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.json")
	require.NotEmpty(t, files)
	for _, file := range files {
		same, logger := replayer(runTasks)
		require.NoError(t, same.ReplayWorkflowHistoryFromJSONFile(logger, file), file)
		changed, logger := replayer(func(ctx workflow.Context, s state) error {
			_ = workflow.Sleep(ctx, s.Timeout)
			return runTasks(ctx, s)
		})
		require.Error(t, changed.ReplayWorkflowHistoryFromJSONFile(logger, file), "a change must show")
	}
}

// record replays a history that has just been made, and with -record keeps it. One that is kept is never replaced.
func (s *scene) record(h *history.History) {
	r, logger := replayer(runTasks)
	s.NoError(r.ReplayWorkflowHistory(logger, h))
	file := filepath.Join("testdata", s.fleet.cfg.Name+".json")
	if _, err := os.Stat(file); err == nil || !*record {
		return
	}
	for _, event := range h.Events {
		if queue := event.GetWorkflowTaskScheduledEventAttributes().GetTaskQueue(); queue.GetKind() == enums.TASK_QUEUE_KIND_STICKY {
			queue.Name = "sticky" // It has the host's name.
		}
	}
	data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(h)
	s.NoError(err)
	s.NoError(os.MkdirAll("testdata", 0o755))
	s.NoError(os.WriteFile(file, append(data, '\n'), 0o644))
}
