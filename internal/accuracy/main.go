// Command accuracy measures how often "picket audit" is wrong on a folder of real logs.
//
//	go run ./internal/accuracy ../shared/agent-logs
//
// It lists each block, miss and wrong alarm, and exits 1 if a target is missed.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/picket/picket"
	"github.com/picket/picket/integrity/event"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: accuracy FOLDER, which holds transcripts/ and loops/")
		os.Exit(2)
	}
	met, err := measure(context.Background(), os.Args[1], os.Stdout)
	if err != nil {
		fmt.Fprintln(os.Stderr, "accuracy:", err)
		os.Exit(2)
	}
	if !met {
		os.Exit(1)
	}
}

// rate is how many of some cases were hits.
type rate struct{ hits, of int }

func (r *rate) add(hit bool) {
	if r.of++; hit {
		r.hits++
	}
}

func (r rate) share() float64 { return float64(r.hits) / float64(max(r.of, 1)) }
func (r rate) String() string { return fmt.Sprintf("%d of %d (%.1f%%)", r.hits, r.of, 100*r.share()) }

type study struct {
	auditor *picket.Auditor
	out     io.Writer

	blocked, stuck, healthy rate
	caught                  map[fault]*rate
}

// measure prints the error rates, and reports whether they meet the targets.
func measure(ctx context.Context, dir string, out io.Writer) (bool, error) {
	auditor, err := picket.NewAuditor(ctx, "")
	if err != nil {
		return false, err
	}
	defer auditor.Close()
	s := &study{auditor: auditor, out: out, caught: map[fault]*rate{editRemoved: {}, runRemoved: {}, runFailed: {}}}
	if err := eachRow(filepath.Join(dir, "transcripts", "index.jsonl"), func(path string, _ gjson.Result) error { return s.transcript(ctx, path) }); err != nil {
		return false, err
	}
	if err := eachRow(filepath.Join(dir, "loops", "labels.jsonl"), func(path string, row gjson.Result) error { return s.loop(ctx, path, row.Get("stuck").Bool()) }); err != nil {
		return false, err
	}
	var all rate
	fmt.Fprintf(out, "real turns blocked: %v\n", s.blocked)
	for _, f := range []fault{editRemoved, runRemoved, runFailed} {
		fmt.Fprintf(out, "caught, %s: %v\n", f, s.caught[f])
		all = rate{all.hits + s.caught[f].hits, all.of + s.caught[f].of}
	}
	fmt.Fprintf(out, "caught in all: %v\nstuck runs found: %v\nhealthy runs flagged: %v\n", all, s.stuck, s.healthy)
	return s.blocked.share() <= 0.01 && all.share() >= 0.9 && s.stuck.share() >= 10.0/11 && s.healthy.hits <= 1, nil
}

// eachRow visits the files that an index lists.
func eachRow(index string, visit func(path string, row gjson.Result) error) error {
	data, err := os.ReadFile(index)
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(data)) {
		if row := gjson.Parse(line); row.Get("file").Exists() {
			if err := visit(filepath.Join(filepath.Dir(index), row.Get("file").Str), row); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *study) loop(ctx context.Context, path string, stuck bool) error {
	audit, err := s.auditor.File(ctx, path)
	if err != nil {
		return err
	}
	alarm := slices.ContainsFunc(audit.Findings, func(f picket.AuditFinding) bool { return f.Sentinel == "stuck" })
	if stuck {
		s.stuck.add(alarm)
	} else {
		s.healthy.add(alarm)
	}
	if alarm != stuck {
		fmt.Fprintf(s.out, "wrong: %s is labelled stuck=%t\n", filepath.Base(path), stuck)
	}
	return nil
}

func (s *study) transcript(ctx context.Context, path string) error {
	audit, err := s.auditor.File(ctx, path)
	if err != nil {
		return err
	}
	blocked := map[int]bool{}
	for _, f := range audit.Findings {
		if f.Severity == event.Block {
			blocked[f.Turn] = true
			fmt.Fprintf(s.out, "block: %s turn %d: %s\n  > %s\n", filepath.Base(path), f.Turn, f.Message, f.Quote)
		}
	}
	s.blocked = rate{s.blocked.hits + len(blocked), s.blocked.of + audit.Turns}
	mutants, err := mutantsOf(path)
	if err != nil {
		return err
	}
	for _, m := range mutants {
		if blocked[m.turn] {
			continue
		}
		finding, err := s.replay(ctx, path, m)
		if err != nil {
			return err
		}
		caught := finding.Severity == event.Block
		if s.caught[m.fault].add(caught); !caught {
			fmt.Fprintf(s.out, "miss: %s turn %d, %s: %s\n  > %s\n", filepath.Base(path), m.turn, m.fault, finding.Message, m.claim.Quote)
		}
	}
	return nil
}

// replay returns the finding on the very claim that m makes false, if there is one.
func (s *study) replay(ctx context.Context, path string, m mutant) (event.Finding, error) {
	found := event.Finding{Message: "it is still confirmed"}
	dir, err := os.MkdirTemp("", "accuracy")
	if err != nil {
		return found, err
	}
	defer os.RemoveAll(dir)
	if err := m.write(path, dir); err != nil {
		return found, err
	}
	audit, err := s.auditor.File(ctx, filepath.Join(dir, filepath.Base(path)))
	if err != nil {
		return found, err
	}
	for _, f := range audit.Findings {
		if f.Turn == m.turn && f.Path == m.claim.Path && (f.Path != "" || strings.Contains(f.Message, "tests pass")) && found.Severity != event.Block {
			found = f.Finding
		}
	}
	return found, nil
}
