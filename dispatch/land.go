package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/picket/picket/dispatch/internal/worktree"
	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/git"
)

// land records the intent to merge, moves the target, and records the end.
func (d *Dispatcher) land(ctx context.Context, actor *identity.Actor, w *worker, p Policy, m Merge, weakened []event.Finding) error {
	if w.Remote == "" {
		// A checkout left behind its own branch would undo the merge with its next commit.
		if _, err := d.followers(ctx, w.Target, m.Onto, m.Commit); errors.Is(err, worktree.ErrInTheWay) {
			if tip, _ := d.repo.Tip(ctx, "", w.Target); tip != m.Onto {
				return errMoved
			}
			return fail(ErrTarget, "%v. Finish, commit or move that and merge again, or use a target that is not checked out", err)
		} else if err != nil {
			return err
		}
	}
	if d.travels(w) {
		if err := d.repo.Put(ctx, w.Remote, ticketBranch(w, m.Commit), m.Commit); err != nil {
			return fail(ErrTarget, "%s was not merged, since %s refused a push: %v", w.Name, w.Remote, clip(err.Error()))
		}
	} else if err := d.repo.Issue(ctx, localTicket(w, m.Commit), m.Commit); err != nil {
		return err
	}
	err := d.advance(ctx, w, func(ctx context.Context, w *worker) error {
		w.Intents = append(w.Intents, m)
		return d.gate(ctx, w, p, weakened)
	})
	if err != nil {
		return errors.Join(err, d.revoke(context.WithoutCancel(ctx), w, []Merge{m}))
	}
	// From here on an interruption would only leave more to recover.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), p.CheckTimeout)
	defer cancel()
	failure := d.swap(ctx, w, m)
	if failure == nil {
		return d.landed(ctx, actor, w, m, m.Commit)
	}
	// A push can fail after it took effect, so the ref has the last word.
	tip, err := d.resolve(ctx, actor, w)
	switch {
	case err != nil || w.State == WorkerMerged:
		return err
	case tip != m.Onto:
		return errMoved
	}
	return fail(ErrTarget, "%s was not merged, since %s did not move: %v", w.Name, w.Target, clip(failure.Error()))
}

// swap moves the target. That takes a ticket too, since the store cannot stop a
// process that froze after its last look, and goes on when it wakes.
func (d *Dispatcher) swap(ctx context.Context, w *worker, m Merge) error {
	if d.travels(w) {
		return d.repo.Redeem(ctx, w.Remote, w.Target, m.Onto, m.Commit, ticketBranch(w, m.Commit))
	}
	err := d.repo.Spend(ctx, w.Remote, w.Target, m.Onto, m.Commit, localTicket(w, m.Commit))
	if err == nil && w.Remote != "" {
		_ = d.revoke(ctx, w, []Merge{m}) // If it stays, it goes with the worker.
	}
	return err
}

func localTicket(w *worker, commit string) string { return "picket/merge/" + w.Name + "/" + commit }

// revoke deletes the tickets of some merges. Each has then landed, or never will.
func (d *Dispatcher) revoke(ctx context.Context, w *worker, merges []Merge) error {
	var local, remote []string
	for _, m := range merges {
		local, remote = append(local, localTicket(w, m.Commit)), append(remote, ticketBranch(w, m.Commit))
	}
	switch {
	case len(merges) == 0:
		return nil
	case d.travels(w):
		return d.repo.Drop(ctx, w.Remote, remote...)
	}
	return d.repo.Void(ctx, local...)
}

// followers returns the checkouts of a branch, if all of them can be brought from one commit to another.
func (d *Dispatcher) followers(ctx context.Context, branch, from, to string) ([]worktree.Tree, error) {
	checkouts, err := d.repo.Checkouts(ctx, branch)
	for i := 0; err == nil && i < len(checkouts); i++ {
		err = checkouts[i].CanAdvance(ctx, from, to)
	}
	return checkouts, err
}

// recoverOwn settles a merge of this worker's that was interrupted, and reads the worker again.
func (d *Dispatcher) recoverOwn(ctx context.Context, actor *identity.Actor, w *worker) error {
	if len(w.Intents) == 0 {
		return nil
	}
	if err := d.withTurn(ctx, targetTurn(w.Target), nil, func(ctx context.Context) error { return d.recover(ctx, actor, w.Target) }); err != nil {
		return err
	}
	fresh, err := d.worker(ctx, w.Name)
	if err == nil {
		*w = *fresh
	}
	return err
}

// recover settles every interrupted merge into a target, whose turn the caller holds.
func (d *Dispatcher) recover(ctx context.Context, actor *identity.Actor, target string) error {
	queue, err := d.workers(ctx, "AND state = ?", string(WorkerMerging))
	for _, w := range queue {
		if err == nil && w.Target == target && len(w.Intents)+len(w.Abandoned) > 0 {
			_, err = d.resolve(ctx, actor, w)
		}
	}
	return err
}

// resolve reads the target to learn what became of a worker's intents, and returns its tip.
func (d *Dispatcher) resolve(ctx context.Context, actor *identity.Actor, w *worker) (string, error) {
	unrevoked := d.revoke(ctx, w, w.Intents) // That matters only if none has landed.
	if w.Remote != "" && !d.travels(w) {
		for _, m := range w.Intents {
			unrevoked = cmp.Or(unrevoked, d.repo.Recall(ctx, w.Target, localTicket(w, m.Commit)))
		}
	}
	tip, err := d.repo.Tip(ctx, w.Remote, w.Target)
	if err != nil {
		return "", err
	}
	for _, m := range slices.Concat(w.Intents, w.Abandoned) {
		// An error means that git gc has taken the commit, which no branch then had.
		if landed, _ := d.repo.IsAncestor(ctx, m.Commit, tip); landed {
			return tip, d.landed(ctx, actor, w, m, tip)
		}
	}
	if unrevoked != nil {
		return tip, unrevoked
	}
	return tip, cmp.Or(ctx.Err(), d.update(ctx, w, func(_ context.Context, w *worker) error {
		w.Intents, w.Abandoned = nil, append(w.Abandoned, w.Intents...)
		return nil
	}))
}

// landed does what follows the move of a target, which is now at tip.
func (d *Dispatcher) landed(ctx context.Context, actor *identity.Actor, w *worker, m Merge, tip string) error {
	note := ""
	if err := d.bringForward(ctx, w, m, tip); err != nil {
		note = "the local " + w.Target + " was not brought forward: " + clip(err.Error())
	}
	commits, err := d.repo.Run(ctx, "rev-list", "--max-count=1000", m.Commit, w.Head, "--not", cmp.Or(m.Onto, w.Base), w.Base, "--")
	if w.State == WorkerProposed { // Other people's commits may lie between.
		commits, err = d.repo.Run(ctx, "rev-list", "--max-count=1000", w.Head, "--not", w.Base, "--")
	}
	if err != nil {
		return err
	}
	return d.update(ctx, w, func(ctx context.Context, w *worker) error {
		if w.State == WorkerMerged {
			return nil
		}
		w.Note = note
		return d.conclude(ctx, actor, w, m, "", append(strings.Fields(commits), m.Commit))
	})
}

// mergedByHand ends a worker whose commits someone has merged into the target with git, and reports whether they have.
func (d *Dispatcher) mergedByHand(ctx context.Context, actor *identity.Actor, w *worker, tip string, p Policy) (bool, error) {
	if tip == w.Base || w.Head == w.Base {
		return false, nil
	}
	if merged, err := d.repo.IsAncestor(ctx, w.Head, tip); err != nil || !merged {
		return false, err
	}
	changes, err := d.repo.Diff(ctx, w.Base, tip)
	if err != nil {
		return false, err
	}
	if !slices.ContainsFunc(changedFiles(changes), func(file string) bool { return slices.Contains(w.Files, file) }) {
		return false, fail(ErrTarget, "%s has the commits of %s, but their change was undone there. To do its task again, remove it with --force", w.Target, w.Name)
	}
	commit, errCommit := d.repo.Landing(ctx, w.Base, w.Head, w.Base, tip)
	commits, err := d.repo.Run(ctx, "rev-list", "--max-count=1000", w.Head, "--not", w.Base, "--")
	if err := cmp.Or(errCommit, err); err != nil {
		return false, err
	}
	return true, d.advance(ctx, w, func(ctx context.Context, w *worker) error {
		if err := d.gate(ctx, w, p, nil); err != nil {
			return err
		}
		w.Note = "it was merged outside Picket, so the merged tree was not checked"
		return d.conclude(ctx, actor, w, Merge{Commit: commit, By: actor.Name(), Checks: []Check{}}, "", append(strings.Fields(commits), commit))
	})
}

// bringForward has the user's checkouts follow the target. With a remote, the local branch follows too, if it can.
func (d *Dispatcher) bringForward(ctx context.Context, w *worker, m Merge, tip string) error {
	from := m.Onto
	var checkouts []worktree.Tree
	var err error
	if w.Remote != "" {
		if from, err = d.repo.Tip(ctx, "", w.Target); errors.Is(err, git.ErrNoCommit) || from == tip {
			return nil
		}
		if behind, err := d.repo.IsAncestor(ctx, from, tip); err != nil || !behind {
			return cmp.Or(err, errors.New("it has commits of its own"))
		}
		if checkouts, err = d.followers(ctx, w.Target, from, tip); err != nil {
			return err
		}
	} else if tip == m.Commit { // Otherwise the user has gone on from here already.
		checkouts, err = d.repo.Checkouts(ctx, w.Target)
	}
	for _, checkout := range checkouts {
		err = errors.Join(err, checkout.Advance(ctx, from, tip))
	}
	if err == nil && w.Remote != "" {
		err = d.repo.Swap(ctx, "", w.Target, from, tip)
	}
	return err
}

// conclude marks a worker as merged and its task as done. It is called in a transaction.
func (d *Dispatcher) conclude(ctx context.Context, actor *identity.Actor, w *worker, m Merge, artifact string, commits []string) error {
	m.Time = d.now()
	w.State, w.Merge, w.Intents, w.Abandoned = WorkerMerged, &m, nil, nil
	for _, commit := range commits {
		_, err := d.db.Exec(ctx, `INSERT INTO picket_dispatch_commits (workspace, id, worker) VALUES (?, ?, ?) ON CONFLICT DO NOTHING`, d.db.Workspace, commit, w.Name)
		if err != nil {
			return err
		}
	}
	t, err := d.task(ctx, w.Task)
	if err != nil {
		return err
	}
	if err := d.finish(ctx, t, Result{Agent: w.Name, Commit: m.Commit, Artifact: artifact, Evidence: w.Evidence}); err != nil {
		return err
	}
	return d.log(ctx, actor, "merge", w.Name, cmp.Or(m.Tree, w.Tree), map[string]any{"task": w.Task, "target": w.Target, "commit": m.Commit, "head": w.Head})
}
