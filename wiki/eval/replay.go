package eval

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/picket/picket/wiki"
)

const author = wiki.Named("eval")

// Step is one change that an agent asked of a wiki. A recorded run is a file of them.
type Step struct {
	// Op is "ingest", "write", "append", "rename" or "archive".
	Op   string    `json:"op"`
	Time time.Time `json:"time,omitzero"`
	// ID is the page, or for "ingest" the name of a file in the case's sources/.
	ID      string `json:"id"`
	Content string `json:"content,omitempty"`
	To      string `json:"to,omitempty"`
	Force   bool   `json:"force,omitempty"`
	Touch   bool   `json:"touch,omitempty"`
}

// Record appends a step to the run in a file.
func Record(file string, step Step) error { return appendLines(file, []Step{step}) }

// build replays the case's run. Its sources are ingested first, unless the run does that.
func (c *testCase) build(ctx context.Context, w *wiki.Wiki, now *time.Time) error {
	steps, err := readLines[Step](filepath.Join(c.dir, runFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if exists(c.dir, "sources") && !slices.ContainsFunc(steps, func(s Step) bool { return s.Op == "ingest" }) {
		if _, err := w.Ingest(ctx, author, []string{filepath.Join(c.dir, "sources")}, wiki.IngestOptions{}); err != nil {
			return err
		}
	}
	applied := 0.0
	for i, step := range steps {
		if !step.Time.IsZero() {
			*now = step.Time
		}
		err := c.apply(ctx, w, step)
		// A refusal is part of a run: the agent met it too, and went on.
		if duplicate, ok := errors.AsType[*wiki.DuplicateError](err); ok {
			c.refused = append(c.refused, duplicate.ID)
		} else if _, ok := errors.AsType[*wiki.TagError](err); err != nil && !ok {
			c.fail("step %d of %s: %v", i+1, runFile, err)
			continue
		}
		applied++
	}
	if len(steps) > 0 {
		c.add("replay", "steps_replayed", 0, applied/float64(len(steps)))
	}
	return ctx.Err()
}

func (c *testCase) apply(ctx context.Context, w *wiki.Wiki, s Step) (err error) {
	opts := wiki.WriteOptions{AllowDuplicate: s.Force, Touch: s.Touch}
	switch s.Op {
	case "ingest":
		_, err = w.Ingest(ctx, author, []string{filepath.Join(c.dir, "sources", filepath.Clean("/"+s.ID))}, wiki.IngestOptions{})
	case "write":
		_, err = w.Write(ctx, author, s.ID, s.Content, opts)
	case "append":
		_, err = w.Append(ctx, author, s.ID, s.Content, opts)
	case "rename":
		_, err = w.Rename(ctx, author, s.ID, s.To)
	case "archive":
		_, err = w.Archive(ctx, author, s.ID)
	default:
		err = fmt.Errorf("unknown op %q", s.Op)
	}
	return err
}
