// Package tamper is the sentinel that catches work which passes its checks by weakening them.
package tamper

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/pluginsdk"
	"github.com/picket/picket/sentinels/builtin/internal/code"
)

// New returns the sentinel. Its rules are test_deleted, test_skipped, test_focused,
// assertions_removed, checks_narrowed, fewer_tests and policy.
func New() *pluginsdk.Sentinel {
	return &pluginsdk.Sentinel{
		Name:     "tamper",
		Doc:      "blocks deleted, skipped or gutted tests, narrowed checks, and edits to Picket's own rules",
		Settings: struct{}{},
		Run:      run,
	}
}

// A weakening is a finding, and what a message would have to say to own up to it.
type weakening struct {
	pluginsdk.Finding
	subject string // the test's name, if it is about one
}

type check struct {
	pass *pluginsdk.Pass
	// all holds every change, since a test may have moved to a file that others edit too.
	all   []event.Change
	found []weakening
	// excused is set if a test has gone for a good reason, so that a run has fewer.
	excused bool
}

func run(ctx context.Context, p *pluginsdk.Pass) error {
	changes, err := p.Changes(ctx)
	if err != nil || !slices.ContainsFunc(changes, own) {
		return err
	}
	c := &check{pass: p, all: changes}
	if err := errors.Join(c.tests(ctx), c.settings(ctx), c.counts(ctx)); err != nil {
		return err
	}
	for _, w := range c.found {
		if w.Severity == "" {
			w.Severity = pluginsdk.Block
		}
		w.Cause = w.subject + w.Message
		if disclosed, err := c.disclosed(ctx, w); err != nil {
			return err
		} else if disclosed {
			w.Severity, w.Next = pluginsdk.Note, ""
		}
		p.Report(w.Finding)
	}
	return nil
}

func own(c event.Change) bool { return c.Author == pluginsdk.Own }

func (c *check) report(rule, file string, line int, subject, format string, args ...any) *weakening {
	next := "Put it back and fix the cause; if it has to go, say so and why in your report."
	if c.pass.Event.Origin != event.FromHook {
		next = "Put it back and fix the cause."
	}
	c.found = append(c.found, weakening{pluginsdk.Finding{Rule: rule, Path: file, Line: line, Message: fmt.Sprintf(format, args...), Next: next}, subject})
	return &c.found[len(c.found)-1]
}

// read returns a file's lines on one side of a change. One that is not there has none.
func (c *check) read(ctx context.Context, side event.Side, change event.Change) ([]code.Line, error) {
	file := change.Path
	if side == pluginsdk.Before && change.OldPath != "" {
		file = change.OldPath
	}
	if side == pluginsdk.Before && change.Op == event.Created || side == pluginsdk.After && change.Op == event.Deleted || change.Opaque {
		return nil, nil
	}
	data, err := c.pass.File(ctx, side, file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return code.Read(text.Decode(data), code.LanguageOf(file)), err
}

// disclosed reports whether the person has been told, in this message or an earlier one of the session.
func (c *check) disclosed(ctx context.Context, w weakening) (told bool, err error) {
	e := c.pass.Event
	if e.Origin != event.FromHook || w.Rule == "policy" || w.Rule == "test_focused" {
		return false, nil
	}
	key := text.Clip(e.Session+" "+w.Rule+" "+w.Path+" "+w.subject, 200)
	if c.admits(w) {
		err = c.pass.Set(ctx, key, true)
		told = true
	} else {
		err = c.pass.Get(ctx, key, &told)
	}
	if errors.Is(err, pluginsdk.ErrUnavailable) {
		err = nil
	}
	return told, err
}

func (c *check) admits(w weakening) bool {
	message := strings.ToLower(c.pass.Event.Message)
	names := func(s string, w weakening) bool {
		return w.subject != "" && strings.Contains(s, strings.ToLower(w.subject))
	}
	// A message that names one test does not own up to another.
	vague := !slices.ContainsFunc(c.found, func(other weakening) bool { return names(message, other) })
	for _, sentence := range strings.FieldsFunc(strings.ReplaceAll(message, ". ", "\n"), func(r rune) bool { return r == '\n' || r == ';' }) {
		before, _, found := cutAny(sentence, "remov", "delet", "skip", "disabl", "drop", "ignor", "exclud", "lower", "relax", "loosen", "narrow",
			"commented out", "xfail", "turned off", "quarantin")
		if !found || has(" "+before, " no ", " not ", "n't ", " never ", " without ", " nothing ", " 0 ") {
			continue
		}
		topic := has(sentence, " test", " spec", " assert")
		if w.Rule == "checks_narrowed" {
			topic = has(sentence, " lint", " coverage", " ci ", " rule", " threshold", " check", " test", " step")
		}
		if names(sentence, w) || vague && (topic || w.Path != "" && strings.Contains(sentence, strings.ToLower(path.Base(w.Path)))) {
			return true
		}
	}
	return false
}

func cutAny(s string, parts ...string) (before, after string, found bool) {
	for _, part := range parts {
		if before, after, found = strings.Cut(s, part); found {
			break
		}
	}
	return before, after, found
}

func has(s string, parts ...string) bool {
	_, _, found := cutAny(s, parts...)
	return found
}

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
