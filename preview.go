package picket

import (
	"cmp"
	"context"

	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity"
	"github.com/picket/picket/integrity/event"
)

// Preview returns the findings that actor would get if it stopped now with this message.
// It records no verdict and spends no attempt. An actor that has no hooked session is
// judged on the change since HEAD.
func (ws *Workspace) Preview(ctx context.Context, actor *identity.Actor, message string) ([]event.Finding, error) {
	agent, err := ws.Identity.Agent(ctx, actor.Name())
	if err != nil {
		return nil, err
	}
	hooked, err := ws.Integrity.Knows(ctx, agent.Client, agent.Session)
	if err != nil {
		return nil, err
	}
	e := event.Event{Kind: event.Stop, Origin: event.FromVerify, Dir: ws.Root, Message: message}
	var policy Policy
	var work *integrity.Work
	if hooked {
		e.Origin, e.Client, e.Session, e.Subagent = event.FromHook, agent.Client, agent.Session, agent.Subagent
		if policy, _, err = ws.sessionPolicy(ctx, actor, e); err == nil {
			work, err = ws.Integrity.Record(ctx, actor, e, policy.rules())
		}
	} else if policy, err = ws.policyAt(ctx, "HEAD"); err == nil {
		report := integrity.Report{Message: message}
		if w, err := ws.Dispatch.Worker(ctx, agent.Name); err == nil {
			e.Dir, report.Base = w.Dir, w.Base
		}
		work, err = ws.Integrity.Examine(ctx, actor, e, report, policy.rules())
	}
	if err != nil {
		return nil, err
	}
	result, err := ws.runSentinels(ctx, work, policy)
	if len(result.Faults) > 0 {
		err = cmp.Or(err, error(result.Faults[0]))
	}
	return append(result.Findings, result.Shadowed...), err
}
