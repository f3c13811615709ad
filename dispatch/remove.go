package dispatch

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/picket/picket/dispatch/internal/mirror"
	"github.com/picket/picket/identity"
	"github.com/picket/picket/internal/text"
)

// Remove deletes a worker's worktree and branch, revokes its identity, and gives back
// its task if that is not done. Its record and its log stay.
//
// It refuses with [ErrUnsaved] if the worker is running, or has uncommitted files or
// unmerged commits, on its branch or off it. With force, those are lost. A worker on
// another machine takes force too, and its files go with that machine's next [Dispatcher.Sweep].
func (d *Dispatcher) Remove(ctx context.Context, actor *identity.Actor, name string, force bool) (Worker, error) {
	if err := cmp.Or(d.cfg.Identity.Authorize(ctx, actor, identity.ManageWorkers), d.reap(ctx)); err != nil {
		return Worker{}, err
	}
	w, err := d.worker(ctx, name)
	switch {
	case err != nil:
	case w.State == WorkerWorking && !force:
		err = fail(ErrUnsaved, "%s is still working; to stop it and lose its work, use --force", name)
	case w.State == WorkerWorking:
		err = d.update(ctx, w, func(_ context.Context, w *worker) error {
			if w.State == WorkerWorking {
				w.State, w.Note = WorkerStuck, "it is being removed"
			}
			return nil
		})
	}
	if err != nil {
		return d.outcome(ctx, name, err)
	}
	return d.step(ctx, actor, identity.ManageWorkers, name, func(ctx context.Context, w *worker) error {
		if err := d.recoverOwn(ctx, actor, w); err != nil {
			return err
		}
		if w.State != WorkerRemoved {
			if err := d.retire(ctx, actor, w, force); err != nil {
				return err
			}
		}
		if !w.Litter {
			return nil
		}
		if err := d.clear(ctx, w); err != nil {
			return err
		}
		return d.update(ctx, w, func(_ context.Context, w *worker) error {
			w.Litter, w.Closed = w.Elsewhere, true
			return nil
		})
	})
}

// clear deletes what this machine can reach of a worker that has been removed.
func (d *Dispatcher) clear(ctx context.Context, w *worker) (err error) {
	if d.travels(w) && !w.Closed {
		err = d.repo.Drop(ctx, w.Remote, sharedBranch(w.Name))
	} else if d.travels(w) {
		err = d.repo.Forget(ctx, w.Remote, sharedBranch(w.Name))
	}
	if w.Elsewhere {
		return err
	}
	return errors.Join(err, d.repo.Remove(ctx, w.Dir), d.repo.Remove(ctx, w.Dir+scratchSuffix),
		d.repo.Delete(ctx, w.Branch), d.repo.VoidUnder(ctx, localTicket(w, "")))
}

// retire records a removal before any file goes, since half a worktree looks like unsaved work.
func (d *Dispatcher) retire(ctx context.Context, actor *identity.Actor, w *worker, force bool) error {
	if !force {
		if err := d.saved(ctx, w); err != nil {
			return err
		}
	}
	if !w.Elsewhere {
		d.syncFolder(ctx, w.Name, mirror.Folder(w.Dir))
	}
	return d.update(ctx, w, func(ctx context.Context, w *worker) error {
		w.State, w.Note, w.Litter = WorkerRemoved, "", true
		if err := d.log(ctx, actor, "worker.remove", w.Name, w.Tree, map[string]any{"force": force, "head": w.Head}); err != nil {
			return err
		}
		// Only an ancestor may revoke it. Without a task or a worktree it can do little.
		if err := d.cfg.Identity.Revoke(ctx, actor, w.Name); !errors.Is(err, identity.ErrDenied) {
			return err
		}
		return nil
	})
}

// saved returns [ErrUnsaved] if a worker has anything that exists nowhere else.
func (d *Dispatcher) saved(ctx context.Context, w *worker) error {
	const remedy = "merge or save that first, or use --force to lose it"
	if w.Elsewhere {
		return fail(ErrUnsaved, "the worktree of %s is on another machine; remove it there, or use --force to lose what it holds", w.Name)
	}
	heads := []string{"refs/heads/" + w.Branch}
	if tree, err := d.repo.Open(w.Dir); err == nil && w.CheckedOut {
		now, err := tree.Snapshot(ctx)
		if err != nil {
			return err
		}
		if files := slices.Concat(now.Modified, now.Untracked, now.Nested); len(files) > 0 {
			return fail(ErrUnsaved, "%s has uncommitted work in %s; %s", w.Name, text.List(files, 3), remedy)
		}
		if left, err := tree.Stranded(ctx); err != nil || left != "" {
			return cmp.Or(err, fail(ErrUnsaved, "%s left commits behind on a detached HEAD, up to %s; %s", w.Name, left, remedy))
		}
		heads = append(heads, cmp.Or(now.Head, heads[0]))
	} else if _, err := os.Lstat(w.Dir); err == nil && w.CheckedOut {
		return fail(ErrUnsaved, "%s is no longer a worktree, so git cannot tell what it holds; %s", w.Dir, remedy)
	}
	kept := []string{"--not", "refs/heads/" + w.Target}
	if w.Remote != "" {
		kept = append(kept, "refs/remotes/"+w.Remote+"/"+w.Target)
	}
	if w.State == WorkerMerged {
		kept = append(kept, w.Head) // It may have been squashed, or be an artifact.
	}
	if w.State == WorkerReplaced && w.Shared != "" {
		kept = append(kept, w.Shared)
	}
	unmerged, err := d.repo.Run(ctx, slices.Concat([]string{"rev-list", "--ignore-missing", "--max-count=1", "--abbrev-commit"}, heads, kept, []string{"--"})...)
	if err == nil && unmerged != "" {
		return fail(ErrUnsaved, "%s has commits that %s lacks, up to %s; %s", w.Name, w.Target, unmerged, remedy)
	}
	return err
}
