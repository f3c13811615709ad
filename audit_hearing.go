package picket

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/integrity/evidence"
	"github.com/picket/picket/internal/secret"
	"github.com/picket/picket/internal/text"
)

// hearing puts the moments of one transcript before the sentinels.
type hearing struct {
	*Auditor
	reader *evidence.Reader
	audit  *Audit

	mu    sync.Mutex
	store map[[2]string][]byte
}

func (h *hearing) hear(ctx context.Context, m moment) error {
	result, err := h.host.Handle(ctx, m.Event, h.services(m), h.policyFor(m.Kind))
	blocked := false
	for _, f := range slices.Concat(result.Findings, result.Shadowed) {
		blocked = blocked || f.Severity == event.Block
		quote := text.Clip(secret.Redact(m.quote(f)), 200)
		f.Message = secret.Redact(f.Message)
		h.audit.Findings = append(h.audit.Findings, AuditFinding{Finding: f, Turn: h.audit.Turns + 1, Quote: quote})
	}
	for _, fault := range result.Faults {
		h.audit.Unchecked = union(h.audit.Unchecked, []string{fault.Error()})
	}
	for _, c := range m.claims {
		h.audit.Claims[c.Status]++
	}
	if m.Kind == event.Stop {
		if h.audit.Turns++; blocked {
			h.audit.BlockedTurns++
		}
	}
	return err
}

func (m moment) quote(f event.Finding) string {
	for _, c := range m.claims {
		if c.Path == f.Path && strings.HasSuffix(f.Message, cmp.Or(c.Warning, c.Reason)) {
			return c.Quote
		}
	}
	if m.Step != nil {
		return m.Step.Command
	}
	return ""
}

func (h *hearing) services(m moment) event.Services {
	return event.Services{
		Prompts: func(context.Context) ([]string, error) { return m.prompts, nil },
		Claims:  func(context.Context) ([]event.Claim, error) { return m.claims, nil },
		Runs:    func(context.Context) ([]event.Run, error) { return h.reader.Runs(m.steps), nil },
		Usage:   func(context.Context) (event.Usage, error) { return m.usage, nil },
		Steps: func(_ context.Context, q event.StepQuery) (steps []event.Step, _ error) {
			for _, step := range slices.Backward(m.steps) {
				if q.Last > 0 && len(steps) == q.Last || q.Span == event.ThisTurn && step.Turn != m.Turn {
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
			h.mu.Lock()
			defer h.mu.Unlock()
			return h.store[[2]string{sentinel, key}], nil
		},
		Set: func(_ context.Context, sentinel, key string, value []byte) error {
			h.mu.Lock()
			defer h.mu.Unlock()
			h.store[[2]string{sentinel, key}] = value
			return nil
		},
	}
}
