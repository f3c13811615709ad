package picket

import (
	"context"
	"errors"

	"github.com/picket/picket/dispatch"
	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity"
	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/integrity/transcript"
)

// Timeline is one agent's record.
type Timeline struct {
	Agent identity.Agent `json:"agent"`
	// Worker is set if the agent is one.
	Worker *dispatch.Worker `json:"worker,omitempty"`
	// Calls counts its tool calls by what they did.
	Calls map[event.Action]int `json:"calls"`
	// Spend is a worker's over all its attempts. For a session it is read from the client's transcript, and has no Time.
	Spend dispatch.Spend `json:"spend"`
	// Steps and Verdicts are the latest 100, newest first.
	Steps    []event.Step        `json:"steps"`
	Verdicts []integrity.Verdict `json:"verdicts"`
}

// Timeline returns what the named agent has done and spent, and how it was judged.
func (ws *Workspace) Timeline(ctx context.Context, name string) (t Timeline, err error) {
	if t.Agent, err = ws.Identity.Agent(ctx, name); err != nil {
		return t, err
	}
	var errs [4]error
	var path string
	t.Calls, errs[0] = ws.Integrity.Calls(ctx, name)
	t.Steps, errs[1] = ws.Integrity.Activity(ctx, name, listed)
	t.Verdicts, errs[2] = ws.Integrity.Verdicts(ctx, name, listed)
	path, errs[3] = ws.Integrity.Transcript(ctx, name)
	if w, err := ws.Dispatch.Worker(ctx, name); err == nil {
		t.Worker, t.Spend = &w, w.Spend
	} else if used, _, err := transcript.Usage(ctx, path, nil); err == nil {
		t.Spend = dispatch.Spend{Tokens: used.InputTokens + used.OutputTokens, Cost: used.Cost}
	}
	return t, errors.Join(errs[:]...)
}
