// Package stuck is the sentinel that notices an agent going round in circles,
// tells it to step back, and at last hands it to the person.
package stuck

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/pluginsdk"
)

const (
	window = 40 // the steps that are looked back on
	grace  = 3  // the steps that an agent gets to act on a warning
	calm   = 20 // the steps with no alarm after which it starts afresh
)

type settings struct {
	// Repeats is how often a call, an error or a failure must come to be a loop.
	Repeats int `json:"repeats"`
	// Cycles is how often a round of several calls, or a state of the files, must come.
	Cycles int `json:"cycles"`
}

func defaults() settings { return settings{Repeats: 4, Cycles: 3} }

// Check names a mistake in settings given as JSON, so that the owner hears of it before a run fails.
func (settings) Check(data []byte) error {
	s := defaults()
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	return s.validate()
}

func (s settings) validate() error {
	if s.Repeats < 2 || s.Repeats > 15 || s.Cycles < 2 || s.Cycles > 8 {
		return errors.New("repeats must be from 2 to 15, and cycles from 2 to 8")
	}
	return nil
}

// New returns the sentinel. Its rules are repeat, same_error, cycle, no_progress and revert.
// After a tool call it judges that call. At a scan it goes through all the steps that it is given.
func New() *pluginsdk.Sentinel {
	return &pluginsdk.Sentinel{
		Name:     "stuck",
		Doc:      "notices an agent that repeats itself without getting further",
		On:       []pluginsdk.EventKind{pluginsdk.AfterTool, pluginsdk.Scan},
		Settings: settings{},
		Run:      run,
	}
}

// escalation is what the sentinel remembers of an agent.
type escalation struct {
	Turn  int   `json:"turn"`
	Level int   `json:"level"`
	Last  int64 `json:"last"` // the Seq of the step that raised the last alarm
}

func run(ctx context.Context, p *pluginsdk.Pass) error {
	s := defaults()
	if err := p.Settings(&s); err != nil {
		return err
	}
	if err := s.validate(); err != nil {
		return fmt.Errorf("settings: %w", err)
	}
	query := pluginsdk.StepQuery{Span: event.ThisTurn}
	if p.Event.Kind == pluginsdk.AfterTool {
		query.Last = window
	}
	steps, err := p.Steps(ctx, query)
	if err != nil {
		return err
	}
	moves := movesOf(steps)
	first := 0
	if p.Event.Kind == pluginsdk.AfterTool {
		first = max(len(moves)-1, 0)
	}
	for i := first; i < len(moves); i++ {
		recent := moves[max(i+1-window, 0) : i+1]
		if found, ok := s.detect(recent); ok {
			if err := escalate(ctx, p, found, recent); err != nil {
				return err
			}
		}
	}
	return nil
}

// escalate reports a loop one level higher than the last, once the agent has had time to react.
func escalate(ctx context.Context, p *pluginsdk.Pass, found loop, recent []move) error {
	key, now := p.Event.Session+"/"+p.Event.Subagent, recent[len(recent)-1].seq
	var e escalation
	if err := p.Get(ctx, key, &e); err != nil {
		return err
	}
	since := 0
	for _, m := range recent {
		if m.seq > e.Last {
			since++
		}
	}
	switch {
	case e.Turn != p.Event.Turn || since > calm:
		e.Level = 0
	case e.Level > 0 && since < grace:
		return nil
	}
	handedOver := e.Level >= 3
	e = escalation{Turn: p.Event.Turn, Level: min(e.Level+1, 3), Last: now}
	f := pluginsdk.Finding{Rule: found.rule, Severity: pluginsdk.Warn, Message: found.message, Cause: fmt.Sprintf("%x", found.cause)}
	switch e.Level {
	case 1:
		f.Next = "Before the next call, explain the problem in 200 tokens: what you expected, what happened, and why."
	case 2:
		f.Next = "Stop editing and write pseudocode for a different approach. Go on only from that."
	default:
		f.Severity, f.Halt = pluginsdk.Block, true
		f.Next = "You are stuck. Tell the person what you tried and what you need."
	}
	if !handedOver || p.Event.Kind == pluginsdk.AfterTool { // in a replay, nobody stopped it
		p.Report(f)
	}
	return p.Set(ctx, key, e)
}
