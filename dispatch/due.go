package dispatch

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/picket/picket/locks"
)

// DueQuery says what an engine is doing already.
type DueQuery struct {
	// Running lists the tasks that it has in hand.
	Running []string `json:"running,omitempty"`
	// Resting maps the tasks that were refused to the [Progress.Mark] of that step. One is due again
	// after a review, a veto, a lift or a resumption. If its mark is empty, it never is.
	Resting map[string]string `json:"resting,omitempty"`
	// Limit is how many more it can take.
	Limit int `json:"limit"`
}

// Due is what can be done now.
type Due struct {
	// Tasks can all be advanced at once: their scopes are free, and conflict neither with each other nor with a running task's.
	Tasks []DueTask `json:"tasks,omitempty"`
	// Busy is set if another process is taking a step, and Open if any task is ready, claimed or yet to be closed.
	Busy bool `json:"busy,omitempty"`
	Open bool `json:"open,omitempty"`
}

// DueTask is a task, and its step for [Dispatcher.Advance].
type DueTask struct {
	ID    string `json:"id"`
	Queue string `json:"queue,omitempty"`
	Step  Step   `json:"step"`
}

// Due returns the tasks that have a step to take: first those that have a worker, then the others by priority. It claims none.
func (d *Dispatcher) Due(ctx context.Context, q DueQuery) (due Due, err error) {
	if err := d.reap(ctx); err != nil {
		return due, err
	}
	// Read first, since a task that ends meanwhile is then seen as claimed or as yet to be closed.
	open, errOpen := bodies[task](ctx, d, "tasks", "AND state IN (?, ?) LIMIT 1", string(TaskReady), string(TaskClaimed))
	started, errStarted := d.workers(ctx, "AND state > ''")
	taken, errTaken := d.takenPaths(ctx, q.Running)
	if err := cmp.Or(errOpen, errStarted, errTaken); err != nil {
		return due, err
	}
	due.Open = len(open) > 0
	offer := func(t task, w *worker) error {
		if len(due.Tasks) >= q.Limit || slices.Contains(q.Running, t.ID) || slices.ContainsFunc(due.Tasks, func(o DueTask) bool { return o.ID == t.ID }) {
			return nil
		}
		if before, resting := q.Resting[t.ID]; resting {
			if now, err := d.mark(ctx, w); err != nil || before == "" || before == now {
				return err
			}
		}
		due.Tasks, taken = append(due.Tasks, DueTask{t.ID, t.Queue, nextStep(t, w)}), append(taken, t.Scope...)
		return nil
	}
	for _, w := range started {
		if slices.Contains(q.Running, w.Task) || w.Closed || w.State == WorkerReplaced || w.ByHand && w.State.due() {
			continue
		}
		t, errTask := d.task(ctx, w.Task)
		busy, errBusy := d.busy(ctx, workerTurn(w.Name))
		if err := cmp.Or(errTask, errBusy); err != nil {
			return due, err
		}
		done := t.Result != nil && t.Result.Agent == w.Name
		if due.Busy, due.Open = due.Busy || busy, due.Open || done; !busy && (t.Holder == w.Name || done) {
			if err := offer(t, w); err != nil {
				return due, err
			}
		}
	}
	const page = 64
	for offset := 0; len(due.Tasks) < q.Limit; offset += page {
		ready, err := d.ready(ctx, page, offset)
		if err != nil || len(ready) == 0 {
			return due, err
		}
		for _, t := range ready {
			if len(due.Tasks) >= q.Limit || d.conflicts(t.Scope, taken) {
				continue
			}
			w, err := d.existing(ctx, t, "")
			if err == nil {
				err = offer(t, w)
			}
			if err != nil {
				return due, err
			}
		}
	}
	return due, nil
}

// wakeTopic is notified of what may let a task go on, or end a wait for a review.
const wakeTopic = "dispatch"

// AwaitDue is [Dispatcher.Due], but waits until there is a step to take, or no task is running or open.
func (d *Dispatcher) AwaitDue(ctx context.Context, q DueQuery) (Due, error) {
	watch := d.db.Watch()
	defer watch.Close()
	for {
		due, err := d.Due(ctx, q)
		if err != nil || len(due.Tasks) > 0 || !due.Open && len(q.Running) == 0 {
			return due, err
		}
		// Nobody tells of a lease that runs out, or of a step that ends.
		poll, most := 250*time.Millisecond, 5*time.Second
		if due.Busy {
			most = poll
		}
		if err := watch.Wait(ctx, wakeTopic, poll, most); err != nil {
			return due, err
		}
	}
}

// takenPaths returns the globs that are leased, or are about to be for a running task.
func (d *Dispatcher) takenPaths(ctx context.Context, running []string) (taken []string, err error) {
	var leases []locks.Lease
	list := func(ctx context.Context) (err error) {
		leases, err = d.locks.List(ctx)
		return err
	}
	if d.db.Postgres() {
		err = d.db.Tx(ctx, list) // In a transaction it waits for no grant, and holds up none.
	} else {
		err = list(ctx)
	}
	for _, lease := range leases {
		taken = append(taken, lease.Paths...)
	}
	for i := 0; err == nil && i < len(running); i++ {
		var t task
		if t, err = d.task(ctx, running[i]); t.State == TaskReady {
			taken = append(taken, t.Scope...)
		}
	}
	return taken, err
}

func (d *Dispatcher) conflicts(scope, taken []string) bool {
	return len(scope) > 0 && slices.ContainsFunc(taken, func(glob string) bool {
		path, _ := d.locks.Conflict(scope, []string{glob}) // Each has been parsed before.
		return path != ""
	})
}
