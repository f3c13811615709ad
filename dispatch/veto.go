package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/picket/picket/identity"
)

// Veto stops an agent's work from being merged, whatever else happens, until it is lifted.
type Veto struct {
	// Name is the agent. A veto on a worker also holds for any other on the same Task.
	Name   string    `json:"name"`
	Task   string    `json:"task,omitempty"`
	By     string    `json:"by"`
	Reason string    `json:"reason"`
	Time   time.Time `json:"time"`
}

// String says who vetoed, and why.
func (v Veto) String() string { return fmt.Sprintf("%s has vetoed it: %s", v.By, v.Reason) }

// Veto vetoes the work of a worker or a hooked session. It is [ErrState] once that work
// has merged, so a veto that succeeds has come in time.
func (d *Dispatcher) Veto(ctx context.Context, actor *identity.Actor, name, reason string) (Veto, error) {
	if err := d.cfg.Identity.Authorize(ctx, actor, identity.Veto); err != nil {
		return Veto{}, err
	}
	if strings.TrimSpace(reason) == "" {
		return Veto{}, errors.New("a veto needs a reason")
	}
	v := Veto{Name: name, By: actor.Name(), Reason: clip(reason), Time: d.now()}
	errLanding := errors.New("a merge is past its last look")
	for {
		var w *worker
		err := d.change(ctx, func(ctx context.Context) (err error) {
			var crew []*worker // The veto holds for them all, so it must be in time for them all.
			if w, err = d.subject(ctx, name); w != nil {
				v.Task = w.Task
				crew, err = d.workers(ctx, "AND task = ?", w.Task)
			}
			if err != nil {
				return err
			}
			for _, w = range crew {
				if len(w.Intents) > 0 {
					return errLanding
				} else if w.Merge != nil && w.Merge.Commit != "" || w.State == WorkerMerged {
					return fail(ErrState, "the work of %s has merged already", w.Name)
				}
			}
			_, err = d.db.Exec(ctx, `INSERT INTO picket_dispatch_vetoes (workspace, name, author, task, body) VALUES (?, ?, ?, ?, ?)
				ON CONFLICT (workspace, name, author) DO UPDATE SET body = excluded.body`, d.db.Workspace, name, v.By, v.Task, encode(v))
			return cmp.Or(err, d.log(ctx, actor, "veto", name, "", map[string]any{"reason": v.Reason, "task": v.Task}), d.Mail.Notify(ctx, actor, name, "veto", v), d.db.Notify(ctx, wakeTopic))
		})
		if !errors.Is(err, errLanding) {
			d.publish(ctx, name)
			return v, err
		}
		if err := d.recoverOwn(ctx, actor, w); err != nil {
			return v, err
		}
	}
}

// Lift ends actor's veto on an agent's work. The owner lifts everyone's.
func (d *Dispatcher) Lift(ctx context.Context, actor *identity.Actor, name string) error {
	if err := d.cfg.Identity.Authorize(ctx, actor, identity.Veto); err != nil {
		return err
	}
	defer d.publish(ctx, name)
	return d.change(ctx, func(ctx context.Context) error {
		standing, err := d.Vetoes(ctx, name)
		if err != nil || len(standing) == 0 {
			return err
		}
		own := slices.DeleteFunc(slices.Clone(standing), func(v Veto) bool { return v.By != actor.Name() && !actor.IsOwner() })
		if len(own) == 0 {
			return fmt.Errorf("%w: only %s or the owner can lift the veto on %s", identity.ErrDenied, standing[0].By, name)
		}
		for _, v := range own {
			_, err := d.db.Exec(ctx, `DELETE FROM picket_dispatch_vetoes WHERE workspace = ? AND name = ? AND author = ?`, d.db.Workspace, v.Name, v.By)
			if err = cmp.Or(err, d.log(ctx, actor, "veto.lift", v.Name, "", map[string]any{"author": v.By})); err != nil {
				return err
			}
		}
		return d.db.Notify(ctx, wakeTopic)
	})
}

// Vetoes returns those that stand against an agent's work.
func (d *Dispatcher) Vetoes(ctx context.Context, name string) ([]Veto, error) {
	w, err := d.subject(ctx, name)
	if err != nil {
		return nil, err
	} else if w == nil {
		return d.vetoes(ctx, name, "")
	}
	return d.vetoes(ctx, name, w.Task)
}

func (d *Dispatcher) vetoes(ctx context.Context, name, task string) ([]Veto, error) {
	return bodies[Veto](ctx, d, "vetoes", "AND (name = ? OR task = ? AND task <> '') ORDER BY name, author", name, task)
}

// subject returns the worker of that name, or nil for any other agent.
func (d *Dispatcher) subject(ctx context.Context, name string) (*worker, error) {
	w, err := d.worker(ctx, name)
	if !errors.Is(err, ErrNotFound) {
		return w, err
	}
	if _, err = d.cfg.Identity.Agent(ctx, name); errors.Is(err, identity.ErrNotFound) {
		return nil, fail(ErrNotFound, "there is no worker or agent %.80q; `picket worker list` and `picket agent list` show them", name)
	}
	return nil, err
}
