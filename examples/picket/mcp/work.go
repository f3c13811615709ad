package mcp

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/picket/picket/dispatch"
	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/locks"
)

// maxWait keeps a call within the time that the clients give a tool.
const maxWait = 50

func seconds(n, most int) time.Duration { return time.Duration(min(max(0, n), most)) * time.Second }

func (s *server) workTools() {
	add(s, "check_work", identity.RecordWork, "Before you stop, check your final message against git and your test runs. Spends no attempt.", s.checkWork)
	add(s, "acquire_lease", identity.AcquireLease, "Reserve path globs so that other agents keep off them. Release the lease when done.", s.acquire)
	add(s, "release_lease", identity.AcquireLease, "Give up a lease.", s.release)
	add(s, "claim_task", identity.ClaimTask, "Claim a task, or without id the next one. Claim it again within 15 minutes to keep it.", s.claim)
	add(s, "report_task", identity.ClaimTask, "Hand in your task with a true report. Its claims and checks are verified.", s.report)
	add(s, "request_review", identity.RequestReview, "Ask for a review of your changes, or see where it stands. Later edits void an approval.", s.review)
}

func (s *server) checkWork(ctx context.Context, actor *identity.Actor, in struct {
	Message string `json:"message"`
	Offset  int    `json:"offset,omitempty"`
}) (lines, error) {
	findings, err := s.ws.Preview(ctx, actor, in.Message)
	out := lines{OK: true}
	for _, f := range findings {
		out.OK, out.Lines = out.OK && f.Severity != event.Block, append(out.Lines, fmt.Sprintf("%s: %.800s", f.Severity, f))
	}
	out.Lines, out.Next = page(out.Lines, in.Offset, pageItems)
	return out, err
}

func (s *server) acquire(ctx context.Context, actor *identity.Actor, in struct {
	Paths  []string `json:"paths"`
	Reason string   `json:"reason,omitempty"`
	Shared bool     `json:"shared,omitempty"`
	Wait   int      `json:"wait_seconds,omitempty"`
}) (state, error) {
	lease, err := s.ws.Locks.Acquire(ctx, actor, locks.Request{Paths: in.Paths, Reason: in.Reason, Shared: in.Shared, Wait: seconds(in.Wait, maxWait)})
	return state{lease.ID, "held", "until " + lease.Expires.Format(time.RFC3339)}, err
}

func (s *server) release(ctx context.Context, actor *identity.Actor, in struct {
	ID string `json:"id"`
}) (state, error) {
	return state{ID: in.ID, State: "released"}, s.ws.Locks.Release(ctx, actor, in.ID)
}

type task struct {
	ID     string   `json:"id"`
	Brief  string   `json:"brief"`
	Scope  []string `json:"scope,omitempty"`
	Checks []string `json:"checks,omitempty"`
}

func (s *server) claim(ctx context.Context, actor *identity.Actor, in struct {
	ID string `json:"id,omitempty"`
}) (task, error) {
	t, err := s.ws.Dispatch.Claim(ctx, actor, in.ID, 0)
	return task{t.ID, fmt.Sprintf("%.*s", pageBytes, strings.TrimSpace(t.Title+"\n\n"+t.Brief)), t.Scope, t.Checks}, err
}

func (s *server) report(ctx context.Context, actor *identity.Actor, in struct {
	ID     string `json:"id"`
	Report string `json:"report"`
	Base   string `json:"base,omitempty" jsonschema:"the commit you started from, if you have committed"`
}) (state, error) {
	if w, err := s.ws.Dispatch.Worker(ctx, actor.Name()); err == nil {
		w, err = s.ws.Dispatch.Report(ctx, actor, w.Name, in.Report)
		return state{w.Task, string(w.State), w.Note}, err
	}
	t, err := s.ws.Dispatch.Complete(ctx, actor, in.ID, s.ws.Root, in.Base, in.Report)
	return state{ID: t.ID, State: string(t.State)}, err
}

func (s *server) review(ctx context.Context, actor *identity.Actor, _ struct{}) (state, error) {
	r, err := s.ws.Dispatch.RequestReview(ctx, actor, actor.Name(), dispatch.ReviewRequest{Dir: s.ws.Root})
	return state{r.Name, string(r.State), r.Note}, err
}
