package picket

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/picket/picket/dispatch"
	"github.com/picket/picket/dispatch/mail"
	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity"
	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/integrity/transcript"
	"github.com/picket/picket/locks"
)

// The overview looks only so far back, which keeps its cost the same however long the record is.
const searchedVerdicts, listedVerdicts, listedTasks, listedSteps = 200, 10, 100, 100

// Status is where things stand in a workspace.
type Status struct {
	Mode integrity.Mode `json:"mode"`
	// Last is the latest verdict, if there is one.
	Last *integrity.Verdict `json:"last"`
	// Open holds, for each agent whose latest stop did not pass, the verdict on it. The newest is first.
	Open []integrity.Verdict `json:"open"`
	// Recent holds the latest verdicts, newest first.
	Recent []integrity.Verdict `json:"recent"`

	// Reviews, Permissions and Stopped wait for the person. Stopped holds the workers that are stuck or have failed.
	Reviews     []dispatch.Review `json:"reviews"`
	Permissions []mail.Request    `json:"permissions"`
	Stopped     []dispatch.Worker `json:"stopped"`

	// Workers holds the others, Tasks those that are claimed, and Active each recent agent's latest tool call.
	Workers []dispatch.Worker `json:"workers"`
	Tasks   []dispatch.Task   `json:"tasks"`
	Active  []event.Step      `json:"active"`

	// Leases are held, and Waiting are in line.
	Leases  []locks.Lease `json:"leases"`
	Waiting []locks.Lease `json:"waiting"`
}

// Unverified returns those of the Open verdicts whose agents were let go without passing.
func (s Status) Unverified() []integrity.Verdict {
	return slices.DeleteFunc(slices.Clone(s.Open), func(v integrity.Verdict) bool { return v.Outcome != integrity.Unverified })
}

// NeedsPerson counts the things that wait for the person.
func (s Status) NeedsPerson() int {
	return len(s.Reviews) + len(s.Permissions) + len(s.Stopped) + len(s.Unverified())
}

// Status returns the overview: who is working on what, what is blocked, and what waits for the person.
func (ws *Workspace) Status(ctx context.Context) (Status, error) {
	s := Status{Open: []integrity.Verdict{}, Stopped: []dispatch.Worker{}, Workers: []dispatch.Worker{}, Active: []event.Step{}}
	var errs [8]error
	var verdicts []integrity.Verdict
	var workers []dispatch.Worker
	var steps []event.Step
	s.Mode, errs[0] = ws.Integrity.Mode(ctx)
	verdicts, errs[1] = ws.Integrity.Verdicts(ctx, "", searchedVerdicts)
	steps, errs[2] = ws.Integrity.Activity(ctx, "", listedSteps)
	s.Reviews, errs[3] = ws.Dispatch.Reviews(ctx)
	s.Permissions, errs[4] = ws.Dispatch.Mail.Pending(ctx)
	workers, errs[5] = ws.Dispatch.Workers(ctx)
	s.Tasks, errs[6] = ws.Dispatch.Tasks(ctx, dispatch.TaskQuery{State: dispatch.TaskClaimed, Limit: listedTasks})
	if s.Leases, errs[7] = ws.Locks.List(ctx); errs[7] == nil {
		s.Waiting, errs[7] = ws.Locks.Waiting(ctx)
	}
	if policy, _ := ws.Policy(); policy.Shadow && s.Mode == integrity.ModeEnforcing {
		s.Mode = integrity.ModeShadow
	}

	s.sortVerdicts(verdicts)
	for _, w := range workers {
		if w.State == dispatch.WorkerStuck || w.State == dispatch.WorkerFailed {
			s.Stopped = append(s.Stopped, w)
		} else {
			s.Workers = append(s.Workers, w)
		}
	}
	const lately = 15 * time.Minute
	for _, step := range steps {
		seen := slices.ContainsFunc(s.Active, func(o event.Step) bool { return o.Agent == step.Agent })
		if now := ws.cfg.Now(); !seen && (now.Sub(step.Started) < lately || now.Sub(step.Ended) < lately) {
			s.Active = append(s.Active, step)
		}
	}
	return s, errors.Join(errs[:]...)
}

func (s *Status) sortVerdicts(verdicts []integrity.Verdict) {
	s.Recent = verdicts[:min(len(verdicts), listedVerdicts)]
	settled := map[string]bool{}
	for _, v := range verdicts {
		if s.Last == nil && (v.Kind.Ends() || v.Outcome != integrity.Passed) {
			s.Last = &v
		}
		if !v.Kind.Ends() || settled[v.Agent] {
			continue
		}
		settled[v.Agent] = true
		if slices.Contains([]integrity.Outcome{integrity.Blocked, integrity.Unverified, integrity.Shadowed}, v.Outcome) {
			s.Open = append(s.Open, v)
		}
	}
}

// Timeline is one agent's record.
type Timeline struct {
	Agent identity.Agent `json:"agent"`
	Usage event.Usage    `json:"usage"`
	// Steps and Verdicts are the latest, newest first.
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
	t.Usage, errs[0] = ws.Integrity.Usage(ctx, name)
	t.Steps, errs[1] = ws.Integrity.Activity(ctx, name, listedSteps)
	t.Verdicts, errs[2] = ws.Integrity.Verdicts(ctx, name, listedSteps)
	path, errs[3] = ws.Integrity.Transcript(ctx, name)
	if w, err := ws.Dispatch.Worker(ctx, name); err == nil {
		t.Usage.InputTokens, t.Usage.Cost = w.Spend.Tokens, w.Spend.Cost
	} else if spent, _, err := transcript.Usage(ctx, path, nil); err == nil {
		spent.Started, spent.Calls = t.Usage.Started, t.Usage.Calls
		t.Usage = spent
	}
	return t, errors.Join(errs[:]...)
}
