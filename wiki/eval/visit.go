package eval

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/picket/picket/internal/atomicfile"
	"github.com/picket/picket/wiki"
)

// Visit builds the scratch wiki of the case in dir, and calls f with it. If live is not nil, it
// works on the wiki in place of the recorded run, and the steps that it returns replace that run.
func Visit(ctx context.Context, dir string, cfg wiki.Config, live func(*wiki.Wiki) ([]Step, error), f func(*wiki.Wiki) error) error {
	if _, err := os.ReadDir(dir); err != nil {
		return err
	}
	c, err := readCase(dir, newReport())
	if err != nil {
		return err
	}
	return c.inScratch(ctx, cfg, func(w *wiki.Wiki, now *time.Time) (err error) {
		if live != nil {
			err = c.rerecord(ctx, w, live)
		} else if err = c.build(ctx, w, now); err == nil && len(c.report.Failures) > 0 {
			err = fmt.Errorf("the run does not replay: %s", strings.Join(c.report.Failures, "; "))
		}
		if err != nil {
			return err
		}
		return f(w)
	})
}

func (c *testCase) rerecord(ctx context.Context, w *wiki.Wiki, live func(*wiki.Wiki) ([]Step, error)) error {
	if exists(c.dir, "sources") {
		if _, err := w.Ingest(ctx, author, []string{filepath.Join(c.dir, "sources")}, wiki.IngestOptions{}); err != nil {
			return err
		}
	}
	steps, err := live(w)
	if err != nil {
		return err
	}
	var run []byte
	for _, step := range steps {
		line, err := json.Marshal(step)
		if err != nil {
			return err
		}
		run = append(append(run, line...), '\n')
	}
	return atomicfile.Write(filepath.Join(c.dir, runFile), run, 0o666)
}
