// Package budget is the sentinel that holds an agent to limits on tool calls,
// tokens, cost and time, and warns it when its context has grown long.
package budget

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/pluginsdk"
)

// A limit of zero is no limit. Money is in US dollars.
type settings struct {
	MaxCalls  int                `json:"max_calls"`
	MaxTokens int64              `json:"max_tokens"`
	MaxCost   float64            `json:"max_cost"`
	MaxTime   pluginsdk.Duration `json:"max_time"`
	// Costs gives the cost of one tool call, by what it does.
	Costs map[event.Action]float64 `json:"costs"`
	// Prices are for a million tokens. They apply where the client reports no cost.
	Prices struct{ Input, Cached, Output float64 } `json:"prices"`
	// WarnAt is the share of a limit at which the agent is warned.
	WarnAt float64 `json:"warn_at"`
	// LongContext is the number of tokens from which a context is long.
	LongContext int64 `json:"long_context"`
}

// New returns the sentinel.
func New() *pluginsdk.Sentinel {
	return &pluginsdk.Sentinel{
		Name:     "budget",
		Doc:      "limits tool calls, tokens, cost and time, and warns of a long context",
		On:       []pluginsdk.EventKind{pluginsdk.BeforeTool, pluginsdk.AfterTool, pluginsdk.Stop, pluginsdk.SubagentStop},
		Settings: settings{},
		Run:      run,
	}
}

func defaults() settings { return settings{WarnAt: 0.8, LongContext: 150_000} }

// Check names a mistake in settings given as JSON, so that the owner hears of it before a run fails.
func (settings) Check(data []byte) error {
	s := defaults()
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	return s.validate()
}

func run(ctx context.Context, p *pluginsdk.Pass) error {
	s := defaults()
	if err := p.Settings(&s); err != nil {
		return err
	}
	if err := s.validate(); err != nil {
		return fmt.Errorf("settings: %w", err)
	}
	before := p.Event.Kind == pluginsdk.BeforeTool
	if before && len(s.limits(event.Usage{}, time.Time{})) == 0 {
		return nil
	}
	usage, err := p.Usage(ctx)
	if err != nil {
		return err
	}
	var warnings []pluginsdk.Finding
	for _, l := range s.limits(usage, p.Event.Time) {
		f := pluginsdk.Finding{
			Rule: l.rule, Severity: pluginsdk.Warn, Cause: l.show(l.most),
			Message: fmt.Sprintf("The budget of %s is used up (%s so far).", l.show(l.most), l.show(l.used)),
			Next:    "Stop here, and tell the person what is done and what is left.",
		}
		switch {
		case l.used > l.most && before: // a stop is never blocked, since that would spend more
			f.Severity, f.Halt = pluginsdk.Block, true
			p.Report(f)
		case l.used > l.most:
			warnings = append(warnings, f)
		case l.used >= s.WarnAt*l.most:
			f.Cause, f.Next = "near "+f.Cause, "Finish what matters most."
			f.Message = fmt.Sprintf("The budget of %s is nearly used up (%s so far).", l.show(l.most), l.show(l.used))
			warnings = append(warnings, f)
		}
	}
	if before {
		return nil
	}
	if s.isLong(usage) {
		warnings = append(warnings, pluginsdk.Finding{
			Rule: "context", Severity: pluginsdk.Warn, Cause: "long",
			Message: fmt.Sprintf("The context has grown to %d tokens. At this length it is easy to describe an edit without making it.", usage.ContextTokens),
			Next:    "Read `git diff` before you report.",
		})
	}
	return warnOnce(ctx, p, warnings)
}

// warnOnce reports the warnings that did not hold the last time. One that
// has lapsed, as after a compaction, is given again when it returns.
func warnOnce(ctx context.Context, p *pluginsdk.Pass, warnings []pluginsdk.Finding) error {
	key := p.Event.Session + "/" + p.Event.Subagent
	var given, holding []string
	stored := p.Get(ctx, key, &given)
	if stored != nil && !errors.Is(stored, pluginsdk.ErrUnavailable) {
		return stored
	}
	if stored != nil && !p.Event.Kind.Ends() { // with no memory it would nag after every call
		return nil
	}
	for _, f := range warnings {
		id := f.Rule + " " + f.Cause
		if holding = append(holding, id); !slices.Contains(given, id) {
			p.Report(f)
		}
	}
	if stored == nil && !slices.Equal(given, holding) {
		return p.Set(ctx, key, holding)
	}
	return nil
}

func (s settings) validate() error {
	for action, cost := range s.Costs {
		if !slices.Contains([]event.Action{event.Shell, event.Poll, event.Edit, event.Read, event.Delegate, event.Other}, action) {
			return fmt.Errorf("the kind of call %q is not shell, poll, edit, read, delegate or other", action)
		}
		if cost < 0 {
			return fmt.Errorf("the cost of %s is negative", action)
		}
	}
	if min(float64(s.MaxCalls), float64(s.MaxTokens), s.MaxCost, float64(s.MaxTime), float64(s.LongContext), s.Prices.Input, s.Prices.Cached, s.Prices.Output) < 0 {
		return errors.New("a limit or a price is negative")
	}
	if s.WarnAt <= 0 || s.WarnAt > 1 {
		return fmt.Errorf("warn_at is %g, not a share between 0 and 1", s.WarnAt)
	}
	return nil
}

// isLong also counts a context that fills three quarters of the model's window.
func (s settings) isLong(u event.Usage) bool {
	return s.LongContext > 0 && (u.ContextTokens >= s.LongContext || u.ContextWindow > 0 && 4*u.ContextTokens >= 3*u.ContextWindow)
}

type limit struct {
	rule       string
	used, most float64
	show       func(float64) string
}

// limits returns the limits that are set, with what has been used of each.
func (s settings) limits(u event.Usage, now time.Time) []limit {
	calls, cost := 0, u.Cost
	if cost == 0 {
		cost = (float64(u.InputTokens)*s.Prices.Input + float64(u.CachedTokens)*s.Prices.Cached + float64(u.OutputTokens)*s.Prices.Output) / 1e6
	}
	for action, n := range u.Calls {
		calls += n
		cost += float64(n) * s.Costs[action]
	}
	var elapsed time.Duration
	if !u.Started.IsZero() && !now.IsZero() {
		elapsed = now.Sub(u.Started)
	}
	format := func(layout string) func(float64) string {
		return func(n float64) string { return fmt.Sprintf(layout, n) }
	}
	return slices.DeleteFunc([]limit{
		{"calls", float64(calls), float64(s.MaxCalls), func(n float64) string { return text.Count(int(n), "tool call") }},
		{"tokens", float64(u.InputTokens + u.OutputTokens), float64(s.MaxTokens), format("%.0f tokens")},
		{"cost", cost, s.MaxCost, format("$%.2f")},
		{"time", float64(elapsed), float64(s.MaxTime), func(n float64) string { return time.Duration(n).Round(time.Second).String() }},
	}, func(l limit) bool { return l.most == 0 })
}
