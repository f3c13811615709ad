package picket

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/picket/picket/integrity/claim"
	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/integrity/evidence"
	"github.com/picket/picket/integrity/transcript"
	"github.com/picket/picket/internal/secret"
	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/sentinels"
)

// replay is one transcript on its way through the sentinels.
type replay struct {
	*Auditor
	log    *transcript.Reader
	reader *evidence.Reader
	audit  *Audit

	window    transcript.Window
	prompts   []string
	resumed   bool
	spawned   int             // sub-agents that were started
	subagents map[string]bool // those whose steps were seen
	// perCall is the policy for tool events. It leaves out two sentinels that would go over the
	// same steps after each call: stuck gets a scan of each stretch, and budget has the stops.
	perCall   sentinels.Policy
	unscanned []event.Step
	last      event.Event

	mu    sync.Mutex
	store map[[2]string][]byte
}

// Read audits a transcript.
func (a *Auditor) Read(ctx context.Context, log *transcript.Reader) (*Audit, error) {
	reader, err := evidence.New(a.runners...)
	if err != nil {
		return nil, err
	}
	r := &replay{Auditor: a, log: log, reader: reader, audit: newAudit(), perCall: a.without("stuck", "budget"),
		subagents: map[string]bool{}, store: map[[2]string][]byte{}}
	for e, err := range log.Events() {
		if err == nil {
			err = cmp.Or(ctx.Err(), r.event(ctx, e))
		}
		if err != nil {
			return nil, err
		}
	}
	if err := r.scan(ctx); err != nil {
		return nil, err
	}
	s := log.Summary()
	r.audit.Format, r.audit.ToolCalls, r.audit.Usage, r.audit.DamagedLines = s.Format, s.ToolCalls, s.Usage, s.Damaged
	r.audit.FilesEdited = append(r.audit.FilesEdited, s.FilesEdited...)
	maps.Copy(r.audit.Tools, s.Tools)
	return r.audit, nil
}

func (r *replay) event(ctx context.Context, e event.Event) error {
	if e.Kind == event.AfterTool {
		return r.step(ctx, e)
	}
	if err := r.scan(ctx); err != nil {
		return err
	}
	switch e.Kind {
	case event.SessionStart:
		r.resumed = r.resumed || e.Resumed
	case event.Prompt:
		const most = 100
		r.prompts = append(r.prompts[max(len(r.prompts)-most, 0):], text.ClipMiddle(e.Prompt, 16<<10))
	case event.Stop:
		return r.stop(ctx, e)
	}
	return r.handle(ctx, e, r.services(e), r.policy, nil)
}

func (r *replay) step(ctx context.Context, e event.Event) error {
	step := *e.Step
	if e.Subagent != "" { // evidence for its parent; its own log has its own audit
		r.subagents[e.Subagent] = true
		r.window.Add(step)
		return nil
	}
	if step.Action == event.Delegate && step.Outcome != event.Denied && startsSubagent(step.Tool) {
		r.spawned++
	}
	before, call := e, step
	call.Outcome, call.ExitCode, call.Output, call.OutputHash = event.Pending, 0, "", ""
	before.Kind, before.Step = event.BeforeTool, &call
	if err := r.handle(ctx, before, r.services(e), r.perCall, nil); err != nil {
		return err
	}
	r.window.Add(step)
	if err := r.handle(ctx, e, r.services(e), r.perCall, nil); err != nil {
		return err
	}
	const stretch = 250
	kept := r.window.Steps()
	if r.unscanned, r.last = append(r.unscanned, kept[len(kept)-1]), e; len(r.unscanned) >= stretch {
		return r.scan(ctx)
	}
	return nil
}

func startsSubagent(tool string) bool {
	return !slices.ContainsFunc([]string{"wait", "send", "followup"}, func(word string) bool { return strings.Contains(strings.ToLower(tool), word) })
}

// scan shows the sentinels the steps since the last scan.
func (r *replay) scan(ctx context.Context) error {
	steps, e := r.unscanned, r.last
	if r.unscanned = nil; len(steps) == 0 {
		return nil
	}
	e.Kind, e.Step = event.Scan, nil
	services := r.services(e)
	services.Runs = nil // they are judged at the stop
	services.Steps = func(context.Context, event.StepQuery) ([]event.Step, error) { return steps, nil }
	return r.handle(ctx, e, services, r.policy, nil)
}

func (r *replay) stop(ctx context.Context, e event.Event) error {
	claims := r.reader.JudgeAll(claim.Read(e.Message), evidence.Record{Steps: r.window.Steps(), Turn: e.Turn, Message: e.Message,
		Incomplete: r.resumed || r.window.Dropped(), SubagentsMissing: r.spawned > len(r.subagents)})
	for _, c := range claims {
		r.audit.Claims[c.Status]++
	}
	services, from := r.services(e), len(r.audit.Findings)
	services.Claims = func(context.Context) ([]event.Claim, error) { return claims, nil }
	err := r.handle(ctx, e, services, r.policy, claims)
	if r.audit.Turns++; (&Audit{Findings: r.audit.Findings[from:]}).Blocks() {
		r.audit.BlockedTurns++
	}
	return err
}

func (r *replay) handle(ctx context.Context, e event.Event, services event.Services, policy sentinels.Policy, claims []event.Claim) error {
	result, err := r.host.Handle(ctx, e, services, policy)
	for _, f := range slices.Concat(result.Findings, result.Shadowed) {
		quote := ""
		if i := slices.IndexFunc(claims, func(c event.Claim) bool {
			return c.Path == f.Path && strings.HasSuffix(f.Message, cmp.Or(c.Warning, c.Reason))
		}); i >= 0 {
			quote = claims[i].Quote
		} else if e.Step != nil {
			quote = e.Step.Command
		}
		f.Message = secret.Redact(f.Message)
		r.audit.Findings = append(r.audit.Findings, AuditFinding{Finding: f, Turn: r.audit.Turns + 1, Quote: text.Clip(secret.Redact(quote), 200)})
	}
	for _, fault := range result.Faults {
		r.audit.Unchecked = union(r.audit.Unchecked, []string{fault.Error()})
	}
	return err
}

func (r *replay) services(e event.Event) event.Services {
	return event.Services{
		Prompts: func(context.Context) ([]string, error) { return r.prompts, nil },
		Runs:    func(context.Context) ([]event.Run, error) { return r.reader.Runs(r.window.Steps()), nil },
		Usage:   func(context.Context) (event.Usage, error) { return r.log.Summary().Usage, nil },
		Steps: func(_ context.Context, q event.StepQuery) (steps []event.Step, _ error) {
			for _, step := range slices.Backward(r.window.Steps()) {
				if q.Last > 0 && len(steps) == q.Last || q.Span == event.ThisTurn && step.Turn != e.Turn {
					break
				}
				if q.Subagents || step.Agent == "" {
					steps = append(steps, step)
				}
			}
			slices.Reverse(steps)
			return steps, nil
		},
		Get: func(_ context.Context, sentinel, key string) ([]byte, error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			return r.store[[2]string{sentinel, key}], nil
		},
		Set: func(_ context.Context, sentinel, key string, value []byte) error {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.store[[2]string{sentinel, key}] = value
			return nil
		},
	}
}
