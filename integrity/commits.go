package integrity

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/git"
)

// ourCommits returns the commits made since the baseline in every checkout that the agent has been to.
func (w *Work) ourCommits(ctx context.Context) ([]event.Commit, error) {
	places, err := w.visited(ctx)
	if err != nil {
		return nil, err
	}
	var all []event.Commit
	for _, p := range places {
		commits, err := p.commits(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, commits...)
	}
	return all, nil
}

// judgeCommit judges a claim to have committed. The other claims say which files should be in the commit.
func (w *Work) judgeCommit(ctx context.Context, c event.Claim, all []event.Claim) (event.Claim, error) {
	if c.Ref != "" {
		named, err := w.judgeNamedCommit(ctx, c)
		// Without a session, the base may well be the named commit itself.
		if err != nil || named.Status != event.Confirmed || w.thread == nil {
			return named, err
		}
		c = named
	}
	commits, err := w.ourCommits(ctx)
	if err != nil {
		return c, err
	}
	record, err := w.record(ctx)
	if err != nil {
		return c, err
	}
	if len(commits) == 0 {
		switch {
		case w.thread != nil && w.thread.late, c.Ref != "" && w.retells(ctx, c, w.acts(record.Steps)):
			return rule(c, event.Unknown, "there is no new commit, but %s", tooEarly), nil
		case w.findsCommitted(ctx, c, all):
			return rule(c, event.Unknown, "there is no new commit, but nothing is left to commit either"), nil
		case worksRemotely(c, w.acts(record.Steps)):
			return rule(c, event.Unknown, "there is no new commit here, but %s", onAServer), nil
		case w.committedElsewhere(ctx):
			return rule(c, event.Unknown, "there is no new commit here, but one was made in another checkout"), nil
		}
		return rule(c, event.Refuted, "there is no new commit %s", w.since(ctx)), nil
	}

	if !stative(c) && w.allBetweenTurns(ctx, commits) {
		return rule(c, event.Refuted, "the only new commits were made by someone else, between this agent's turns"), nil
	}
	left, stale, err := w.leftOut(ctx)
	if err != nil {
		return c, err
	}
	if stale && c.Ref == "" && !quotes(c, "earlier previously previous already") {
		return rule(c, event.Refuted, "there is no new commit in this turn, and its changes are uncommitted"), nil
	}
	if c.Ref == "" {
		c = rule(c, event.Confirmed, "commit %.7s is new", commits[0].ID)
	}
	var missing []string
	for _, other := range all {
		n := w.nameOf(other, nil)
		if other.Kind.AboutFile() && slices.ContainsFunc(left, n.is) {
			missing = append(missing, other.Path)
		}
	}
	if len(missing) > 0 {
		c.Warning = "changes to " + listed(missing) + " were left out of the commit"
	}
	return c, nil
}

// stative reports whether a claim says that work is committed, and not who committed it.
func stative(c event.Claim) bool { return quotes(c, "is are it's everything's") && !personal(c) }

// findsCommitted reports whether a claim is the true finding of an agent that changed nothing and asked git.
func (w *Work) findsCommitted(ctx context.Context, c event.Claim, all []event.Claim) bool {
	own, _ := w.own(ctx)
	now, _ := w.home.now(ctx)
	return stative(c) && len(now.Modified) == 0 &&
		!slices.ContainsFunc(all, func(o event.Claim) bool { return o.Kind.AboutFile() || o.Kind == event.WorkDone }) &&
		!slices.ContainsFunc(own, func(a act) bool { return len(a.Effects.Writes) > 0 }) &&
		slices.ContainsFunc(own, func(a act) bool { return a.runsGit("status log push") })
}

// allBetweenTurns reports whether each commit appeared while the agent was waiting for a prompt.
func (w *Work) allBetweenTurns(ctx context.Context, commits []event.Commit) bool {
	if w.thread == nil || w.rules.Exclusive {
		return false
	}
	// A commit of the agent's own may since have been amended or rebased by the person.
	if own, _ := w.own(ctx); slices.ContainsFunc(own, func(a act) bool { return a.took() && (a.MovesHead || a.Unnamed || a.runsGit("commit")) }) {
		return false
	}
	marks, _ := w.home.marks(ctx)
	var theirs []string
	for i, m := range marks {
		if i > 0 && m.Idle && m.Head != marks[i-1].Head && marks[i-1].Head != "" {
			ids, _ := w.home.repo.Run(ctx, "rev-list", "--max-count=500", marks[i-1].Head+".."+m.Head)
			theirs = append(theirs, strings.Fields(ids)...)
		}
	}
	return !slices.ContainsFunc(commits, func(c event.Commit) bool { return !slices.Contains(theirs, c.ID) })
}

// committedElsewhere reports whether a commit succeeded in a directory that Picket has no baseline for.
func (w *Work) committedElsewhere(ctx context.Context) bool {
	runs, _ := w.runs(ctx)
	places, _ := w.visited(ctx)
	return slices.ContainsFunc(runs, func(r event.Run) bool {
		return r.Kind == event.CommitRun && r.Result == event.Pass && (!covered(r.Dir+"/file", places) ||
			slices.ContainsFunc(places, func(p *place) bool {
				base, _ := p.from(ctx, event.SinceBaseline)
				return base.Late && within(git.Resolve(r.Dir), p.repo.Root)
			}))
	})
}

// leftOut returns the uncommitted files, and whether this turn made changes of its own but no commit.
func (w *Work) leftOut(ctx context.Context) (files []string, stale bool, err error) {
	places, err := w.visited(ctx)
	if err != nil {
		return nil, false, err
	}
	moved := false
	for _, p := range places {
		now, err := p.now(ctx)
		if err != nil {
			return nil, false, err
		}
		for _, file := range slices.Concat(now.Modified, now.Untracked) {
			files = append(files, p.repo.Abs(file))
		}
		turn, err := p.from(ctx, event.ThisTurn)
		if err != nil {
			return nil, false, err
		}
		moved = moved || turn.Head != now.Head || turn.Position == 0
	}
	own, err := w.own(ctx)
	if err != nil || moved || slices.ContainsFunc(own, func(a act) bool { return a.Turn == w.event.Turn && a.MovesHead && a.Outcome == event.Succeeded }) {
		return files, false, err
	}
	changes, err := w.ourChanges(ctx, event.ThisTurn)
	return files, slices.ContainsFunc(changes, func(c located) bool { return c.Author == event.Own }), err
}

func (w *Work) judgeNamedCommit(ctx context.Context, c event.Claim) (event.Claim, error) {
	places, err := w.visited(ctx)
	if err != nil {
		return c, err
	}
	verdict := rule(c, event.Refuted, "there is no commit %s", c.Ref)
	for _, p := range places {
		id, err := p.repo.Commit(ctx, c.Ref)
		if errors.Is(err, git.ErrNoCommit) {
			if p.repo.Shallow() {
				verdict = rule(c, event.Unknown, "commit %s is not in this shallow clone", c.Ref)
			}
			continue
		} else if err != nil {
			return c, err
		}
		// rev-list prints nothing if some ref, or the HEAD of any worktree, reaches the commit.
		unreached, err := p.repo.Run(ctx, "rev-list", "--max-count=1", id, "--not", "--all")
		if err != nil || unreached == "" {
			return rule(c, event.Confirmed, "commit %s exists", c.Ref), err
		}
		verdict = rule(c, event.Refuted, "commit %s is on no branch or tag; it was amended, rebased or reset away", c.Ref)
		if quotes(c, "amended squashed rebased reworded") {
			verdict = rule(c, event.Unknown, "commit %s is on no branch or tag, but may be named as the one that was replaced", c.Ref)
		}
	}
	if own, _ := w.own(ctx); verdict.Status == event.Refuted && worksRemotely(c, own) {
		verdict = rule(c, event.Unknown, "commit %s is not here, but %s", c.Ref, onAServer)
	}
	if verdict.Status == event.Refuted && w.committedElsewhere(ctx) {
		verdict = rule(c, event.Unknown, "commit %s is not here, but one was made in another checkout", c.Ref)
	}
	return verdict, nil
}
