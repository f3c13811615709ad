package tamper

import (
	"context"
	"errors"
	"strings"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/pluginsdk"
)

// counts reports a command that passes with fewer tests than it ran at the baseline.
func (c *check) counts(ctx context.Context) error {
	runs, err := c.pass.Runs(ctx)
	if errors.Is(err, pluginsdk.ErrUnavailable) || c.excused || len(c.found) > 0 {
		return nil
	}
	first, last := map[[2]string]event.Run{}, map[[2]string]event.Run{}
	var order [][2]string
	for _, run := range runs {
		key := [2]string{run.Dir, run.Command}
		switch _, known := first[key]; {
		case run.Kind != event.TestRun:
		case run.Baseline && !known:
			first[key], order = run, append(order, key)
		case !run.Baseline:
			last[key] = run
		}
	}
	for _, key := range order {
		was, now := first[key].Passed+first[key].Failed, last[key].Passed
		if result := last[key].Result; now < was && (result == event.NoTests || result == event.Pass && now > 0) && c.sameLine(ctx, first[key], last[key]) {
			c.report("fewer_tests", "", 0, "", "`%s` now runs %s, and ran %d before your work", key[1], text.Count(now, "test"), was)
		}
	}
	return err
}

// sameLine rules out two runs whose output was cut differently on its way, as by `tail`.
func (c *check) sameLine(ctx context.Context, a, b event.Run) bool {
	steps, _ := c.pass.Steps(ctx, pluginsdk.StepQuery{Subagents: true}) // Without them, the runs are all there is.
	pipes := map[int64]string{}
	for _, step := range steps {
		_, pipes[step.Seq], _ = strings.Cut(step.Command, "|")
	}
	return pipes[a.Step] == pipes[b.Step]
}
