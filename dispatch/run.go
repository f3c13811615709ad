package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/picket/picket/identity"
)

// Run takes a task as far as it goes without a person: it spawns a worker, or goes on
// with the one that the task has, through work, verification, review and merge, and removes
// it once it has merged. If the worker ends any other way, the error is a refusal that
// says why, and a later call goes on from there.
func (d *Dispatcher) Run(ctx context.Context, actor *identity.Actor, taskID string, program Program) (Worker, error) {
	if crew, err := d.workers(ctx, "AND task = ?", storable(taskID)); err == nil && len(crew) == 0 && program.IsZero() {
		return Worker{}, fmt.Errorf("there is no worker on task %.80q to go on with, and no program for a new one", taskID)
	}
	w, err := d.Spawn(ctx, actor, taskID, Spec{Program: program})
	for err == nil && w.State != Merged && w.State != Removed {
		if w, err = d.Drive(ctx, actor, w.Name, program); err != nil {
			break
		}
		var r Review
		if r, err = d.RunReviewers(ctx, actor, w.Name); err != nil || r.State == Rejected && w.State == Verified {
			if w, err = d.outcome(ctx, w.Name, err); w.State != Verified {
				continue
			}
		}
		if err == nil {
			w, err = d.Merge(ctx, actor, w.Name)
		}
		if w.State == Returned && errors.Is(err, ErrRefused) {
			err = nil
		} else if w.State == Proposed && err == nil {
			err = fail(ErrTarget, "%s waits: %s", w.Name, w.Note)
		}
	}
	if err != nil {
		return w, err
	}
	if _, err = d.Remove(ctx, actor, w.Name, false); errors.Is(err, ErrUnsaved) {
		w.Note, err = err.Error(), nil
	}
	w.State = Merged
	return w, err
}

// Drive repeats [Dispatcher.Work] and [Dispatcher.Verify] until a worker's work holds.
// It returns nil only then; otherwise the error says where the worker has stopped.
func (d *Dispatcher) Drive(ctx context.Context, actor *identity.Actor, name string, program Program) (Worker, error) {
	return d.step(ctx, actor, identity.ManageWorkers, name, func(ctx context.Context, w *worker) (err error) {
		for err == nil {
			switch {
			case w.State == Verified || w.State == Merging || w.State == Proposed || w.State == Merged:
				return nil
			case w.State == Reported:
				if err = d.verify(ctx, actor, w); errors.Is(err, ErrUnverified) {
					err = nil
				}
			case !w.State.due():
				return fail(ErrUnverified, "%s is %s: %s\n%s", name, w.State, cmp.Or(w.Note, "it cannot go on"), bullets(w.Findings))
			default:
				if err = d.unvetoed(ctx, w); err == nil {
					_, err = d.Work(ctx, actor, name, program)
				}
				if err == nil {
					w, err = d.worker(ctx, name)
				}
			}
		}
		return err
	})
}

// RunAll calls [Dispatcher.Run] on every task, so many at a time, as each becomes ready
// and its scope free. It first goes on with the workers that an earlier call left. It
// returns when nothing more can be done without a person, with the workers as they ended.
// That one was refused is no error; its state and note say why.
func (d *Dispatcher) RunAll(ctx context.Context, actor *identity.Actor, parallel int, program func(Task) Program) ([]Worker, error) {
	if err := d.cfg.Identity.Authorize(ctx, actor, identity.ManageWorkers); err != nil {
		return nil, err
	}
	if parallel < 1 {
		return nil, fmt.Errorf("%d workers cannot do anything", parallel)
	}
	type ending struct {
		task string
		w    Worker
		err  error
	}
	ends, ended := make(chan ending), []Worker{}
	running, tried := map[string]Task{}, map[string]string{}
	var errs []error
	for {
		var open []Task
		var elsewhere bool
		if ctx.Err() == nil && len(running) < parallel {
			var err error
			if open, elsewhere, err = d.open(ctx, tried, parallel-len(running), running); err != nil {
				errs, parallel = append(errs, err), 0
			}
		}
		for _, t := range open {
			running[t.ID], tried[t.ID] = t, ""
			go func() {
				w, err := d.Run(ctx, actor, t.ID, program(t))
				ends <- ending{t.ID, w, err}
			}()
		}
		if len(running) == 0 && !elsewhere {
			return ended, cmp.Or(context.Cause(ctx), errors.Join(errs...))
		}
		select {
		case <-time.After(time.Second): // A person or another process may have freed something.
		case e := <-ends:
			delete(running, e.task)
			switch {
			case errors.Is(e.err, ErrUnavailable): // Someone was quicker, and it may come back.
				delete(tried, e.task)
				_ = pause(ctx, watchEvery)
				continue
			case e.err != nil && (e.w.Name == "" || !errors.Is(e.err, ErrRefused)):
				errs = append(errs, fmt.Errorf("task %s: %w", e.task, e.err))
			case e.err != nil && e.w.Note == "":
				e.w.Note = clip(e.err.Error())
			}
			if w, err := d.outcome(ctx, e.w.Name, nil); err == nil {
				tried[e.task] = w.standing()
				ended = append(slices.DeleteFunc(ended, func(old Worker) bool { return old.Name == w.Name }), e.w)
			}
		}
	}
}

// standing changes when someone has done something about a worker that had come to rest.
func (w Worker) standing() string { return fmt.Sprintln(w.State, w.Attempt, w.Note) }

// open returns up to most tasks that can be run now, and whether another process is at work on any.
func (d *Dispatcher) open(ctx context.Context, tried map[string]string, most int, running map[string]Task) (open []Task, elsewhere bool, err error) {
	if err := d.reap(ctx); err != nil {
		return nil, false, err
	}
	leases, err := d.locks.List(ctx)
	if err != nil {
		return nil, false, err
	}
	var taken []string
	for _, lease := range leases {
		taken = append(taken, lease.Paths...)
	}
	for _, t := range running {
		taken = append(taken, t.Scope...)
	}
	left, err := d.workers(ctx, "AND state > ''")
	if err != nil {
		return nil, false, err
	}
	for _, w := range left {
		if _, ours := running[w.Task]; ours || len(open) == most || w.ByHand && w.State.due() {
			continue
		}
		t, errTask := d.task(ctx, w.Task)
		v, errView := d.view(ctx, w)
		busy, errBusy := d.busy(ctx, workerTurn(w.Name))
		if err := cmp.Or(errTask, errView, errBusy); err != nil {
			return nil, false, err
		}
		before, again := tried[w.Task]
		if again && (before == "" || before == v.standing()) {
			continue
		}
		if elsewhere = elsewhere || busy; !busy && (t.Holder == w.Name || t.Result != nil && t.Result.Agent == w.Name) {
			open = append(open, t.Task)
		}
	}
	const page = 64
	for offset := 0; len(open) < most; offset += page {
		ready, err := d.ready(ctx, page, offset)
		if err != nil || len(ready) == 0 {
			return open, elsewhere, err
		}
		for _, t := range ready {
			if _, again := tried[t.ID]; !again && len(open) < most && !d.conflicts(t.Scope, taken) {
				open, taken = append(open, t.Task), append(taken, t.Scope...)
			}
		}
	}
	return open, elsewhere, nil
}

func (d *Dispatcher) conflicts(scope, taken []string) bool {
	return len(scope) > 0 && slices.ContainsFunc(taken, func(glob string) bool {
		path, _ := d.locks.Conflict(scope, []string{glob}) // Each has been parsed before.
		return path != ""
	})
}
