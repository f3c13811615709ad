// Package review is the sentinel that keeps a session from stopping before its work is approved.
//
// It lets a worker stop, since a worker is reviewed after it has.
package review

import (
	"context"
	"fmt"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/pluginsdk"
)

// New returns the sentinel. Its rules are pending, rejected and vetoed.
func New() *pluginsdk.Sentinel {
	return &pluginsdk.Sentinel{
		Name:     "review",
		Doc:      "blocks a stop while the work waits for review, is rejected, or is vetoed",
		On:       []pluginsdk.EventKind{pluginsdk.Stop},
		Settings: struct{}{},
		Run:      run,
	}
}

func run(ctx context.Context, p *pluginsdk.Pass) error {
	if p.Event.Origin != event.FromHook {
		return nil
	}
	task, err := p.Task(ctx)
	if err != nil || task.Worker != "" {
		return err
	}
	for _, veto := range task.Vetoes {
		p.Report(pluginsdk.Finding{Rule: "vetoed", Severity: pluginsdk.Block, Cause: veto,
			Message: "Your work cannot stand, since " + veto, Next: "Tell the person; only its author or they can lift a veto."})
	}
	switch r := task.Review; {
	case r == nil || len(task.Vetoes) > 0:
	case r.State == "rejected":
		p.Report(pluginsdk.Finding{Rule: r.State, Severity: pluginsdk.Block, Cause: r.Tree,
			Message: "Your work was reviewed, and " + r.Note, Next: "Deal with that, and it is reviewed again when you stop."})
	case r.State != "approved":
		p.Report(pluginsdk.Finding{Rule: r.State, Severity: pluginsdk.Block, Cause: r.Tree,
			Message: "Your work waits for review: " + r.Note,
			Next:    fmt.Sprintf("Wait with `picket review wait %s`, or tell the person that it needs `picket review approve %[1]s`.", p.Event.Agent)})
	}
	return nil
}
