package picket

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/picket/picket/integrity/claim"
	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/integrity/evidence"
	"github.com/picket/picket/integrity/transcript"
	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/internal/toolcall"
)

// A moment is an event of a transcript, with all that was known then.
type moment struct {
	event.Event
	steps   []event.Step
	prompts []string
	usage   event.Usage
	// A stop has a record, and later the claims that were judged by it.
	record evidence.Record
	claims []event.Claim
}

// Read audits a transcript. Reading it, judging its claims and asking the sentinels go on side by side.
func (a *Auditor) Read(ctx context.Context, log *transcript.Reader) (*Audit, error) {
	reader, err := evidence.New(a.runners...)
	if err != nil {
		return nil, err
	}
	read, judged := make(chan moment, 8), make(chan moment, 8)
	group, ctx := errgroup.WithContext(ctx)
	send := func(to chan<- moment, m moment) {
		select {
		case to <- m:
		case <-ctx.Done():
		}
	}
	group.Go(func() error {
		defer close(read)
		r := replay{log: log, subagents: map[string]bool{}, perCall: a.hasPlugins, send: func(m moment) { send(read, m) }}
		return r.run(ctx)
	})
	group.Go(func() error {
		defer close(judged)
		session := reader.Replay()
		for m := range read {
			if m.Kind == event.Stop {
				m.claims = session.JudgeAll(claim.Read(m.Message), m.record)
			}
			send(judged, m)
		}
		return ctx.Err()
	})
	h := hearing{Auditor: a, reader: reader, audit: newAudit(), store: map[[2]string][]byte{}}
	group.Go(func() error {
		for m := range judged {
			if err := h.hear(ctx, m); err != nil {
				return err
			}
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	s, audit := log.Summary(), h.audit
	audit.Format, audit.ToolCalls, audit.Usage, audit.DamagedLines = s.Format, s.ToolCalls, s.Usage, s.Damaged
	audit.FilesEdited = append(audit.FilesEdited, s.FilesEdited...)
	maps.Copy(audit.Tools, s.Tools)
	return audit, nil
}

// replay turns a transcript into moments.
type replay struct {
	log  *transcript.Reader
	send func(moment)
	// perCall is set when a plugin may want each tool call as an event of its own.
	// The built-in sentinels take a stretch of calls in one scan, which is far cheaper.
	perCall bool

	window    toolcall.Window
	unscanned []event.Step
	bytes     int // in unscanned
	last      event.Event
	prompts   []string
	resumed   bool
	spawned   int             // sub-agents that were started
	subagents map[string]bool // those whose steps were seen
}

func (r *replay) run(ctx context.Context) error {
	const mostPrompts = 100
	for e, err := range r.log.Events() {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if e.Step != nil {
			r.step(e)
			continue
		}
		r.scan()
		r.resumed = r.resumed || e.Resumed
		if e.Kind == event.Prompt {
			r.prompts = append(r.prompts[max(len(r.prompts)-mostPrompts, 0):], text.ClipMiddle(e.Prompt, 16<<10))
		}
		m := r.at(e)
		if e.Kind == event.Stop {
			m.record = evidence.Record{Steps: m.steps, Turn: e.Turn, Message: e.Message,
				Incomplete: r.resumed || r.window.Dropped(), SubagentsMissing: r.spawned > len(r.subagents)}
		}
		r.send(m)
	}
	r.scan()
	return nil
}

func (r *replay) at(e event.Event) moment {
	m := moment{Event: e, steps: r.window.Steps(), prompts: r.prompts, usage: r.log.Summary().Usage}
	m.usage.Calls = maps.Clone(m.usage.Calls)
	return m
}

func (r *replay) step(e event.Event) {
	const mostSteps, mostBytes = 250, 512 << 10 // in one scan
	step := *e.Step
	if e.Subagent != "" { // evidence for its parent; its own log has its own audit
		r.subagents[e.Subagent] = true
		r.window.Add(step)
		return
	}
	if step.Action == event.Delegate && step.Outcome != event.Denied && startsSubagent(step.Tool) {
		r.spawned++
	}
	if r.perCall {
		before, call := e, step
		call.Outcome, call.ExitCode, call.Output, call.OutputHash = event.Pending, 0, "", ""
		before.Kind, before.Step = event.BeforeTool, &call
		r.send(r.at(before))
	}
	if r.window.Add(step); r.perCall {
		r.send(r.at(e))
	}
	step.Input, step.Output = text.ClipMiddle(step.Input, 8<<10), text.ClipMiddle(step.Output, 4<<10)
	r.unscanned, r.last = append(r.unscanned, step), e
	if r.bytes += len(step.Input) + len(step.Command) + len(step.Output); len(r.unscanned) >= mostSteps || r.bytes >= mostBytes {
		r.scan()
	}
}

func startsSubagent(tool string) bool {
	return !slices.ContainsFunc([]string{"wait", "send", "followup"}, func(word string) bool { return strings.Contains(strings.ToLower(tool), word) })
}

// scan sends the steps since the last scan.
func (r *replay) scan() {
	if len(r.unscanned) > 0 {
		m := r.at(r.last)
		m.Kind, m.Step, m.steps, r.unscanned, r.bytes = event.Scan, nil, r.unscanned, nil, 0
		r.send(m)
	}
}
