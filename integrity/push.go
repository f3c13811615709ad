package integrity

import (
	"context"
	"slices"
	"strings"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/shell"
	"github.com/picket/picket/internal/text"
)

// judgePush goes by a recorded push, or else by the remote-tracking refs. It never uses the network.
func (w *Work) judgePush(ctx context.Context, c event.Claim) (event.Claim, error) {
	record, err := w.record(ctx)
	if err != nil {
		return c, err
	}
	own, err := w.own(ctx)
	if err != nil {
		return c, err
	}
	recorded, pushes := w.reader.Judge(c, record), filter(own, func(a act) bool { return a.runsGit("push") })
	if len(pushes) == 0 && !quotes(c, "committed commit commits branch origin main master") && slices.ContainsFunc(own, act.pushesOtherThings) {
		return rule(c, event.Unknown, "git pushed nothing, but this may be about an image, a package or a schema"), nil
	}
	if recorded.Status == event.Confirmed {
		sent := slices.ContainsFunc(pushes, func(a act) bool { return !strings.Contains(a.Output, "Everything up-to-date") })
		if len(pushes) > 0 && !sent && !quotes(c, "already") && w.nothingToPush(ctx) {
			return rule(c, event.Refuted, notCommitted), nil
		}
		if branch := w.missedBranch(ctx, c.Ref, pushes); branch != "" {
			return rule(c, event.Refuted, "the push went elsewhere: %s has none of the new commits", branch), nil
		}
		return recorded, nil
	}
	places, err := w.visited(ctx)
	if err != nil {
		return c, err
	}
	verdict := rule(c, event.Unknown, "no push is on record, and there is no remote-tracking branch to go by")
	if recorded.Status == event.Refuted {
		verdict = recorded
	}
	// Where the agent has made commits, an untouched checkout says nothing of them.
	if busy := filter(places, func(p *place) bool { commits, _ := p.commits(ctx); return len(commits) > 0 }); len(busy) > 0 {
		places = busy
	}
	for _, p := range places {
		tip, err := p.pushTip(ctx)
		if err != nil {
			return c, err
		}
		tracking, err := p.trackingRefs(ctx, c.Ref)
		if err != nil || tip == "" {
			continue
		}
		holder, err := p.repo.Run(ctx, "for-each-ref", "--count=1", "--format=%(refname:short)", "--contains", tip, "refs/remotes")
		switch {
		case err != nil:
			return c, err
		case holder != "" && w.nothingToPush(ctx):
			return rule(c, event.Refuted, notCommitted), nil
		case holder != "":
			return rule(c, event.Confirmed, "%s has commit %.7s", holder, tip), nil
		case len(tracking) > 0 && verdict.Status == event.Unknown:
			verdict = rule(c, event.Refuted, "%s does not have commit %.7s", tracking[0], tip)
		}
	}
	return verdict, nil
}

const notCommitted = "the changes have not been committed, so they cannot have been pushed"

// pushesOtherThings reports whether the act runs a command such as "docker push".
func (a act) pushesOtherThings() bool {
	return a.took() && strings.Contains(a.Command, "push") && slices.ContainsFunc(a.commands(), func(command shell.Command) bool {
		return text.InList(command.Name(), "docker podman helm oras prisma drizzle-kit supabase dotnet nuget gem buf") && slices.Contains(command.Args, "push")
	})
}

// missedBranch returns the remote-tracking branch of that name, if no push named it and it has none of the agent's commits.
func (w *Work) missedBranch(ctx context.Context, name string, pushes []act) string {
	name = strings.TrimPrefix(name, "origin/")
	commits, _ := w.home.commits(ctx)
	mayHaveMoved := func(a act) bool { return strings.Contains(a.Output, "-> "+name) || !strings.Contains(a.Output, "-> ") }
	if name == "" || len(commits) == 0 || len(pushes) == 0 || slices.ContainsFunc(pushes, mayHaveMoved) {
		return ""
	}
	for _, commit := range commits[:min(len(commits), 20)] {
		// It fails if there is no such branch, which proves nothing.
		if has, err := w.home.repo.IsAncestor(ctx, commit.ID, "refs/remotes/origin/"+name); has || err != nil {
			return ""
		}
	}
	return "origin/" + name
}

// nothingToPush reports whether a session that Picket saw from its start has changed files and committed none.
func (w *Work) nothingToPush(ctx context.Context) bool {
	if w.thread == nil || w.thread.late {
		return false
	}
	commits, _ := w.ourCommits(ctx)
	changes, _ := w.ourChanges(ctx, event.SinceBaseline)
	return len(commits) == 0 && slices.ContainsFunc(changes, func(c located) bool { return c.Author == event.Own })
}

// pushTip is the agent's latest commit, or else HEAD.
func (p *place) pushTip(ctx context.Context) (string, error) {
	commits, err := p.commits(ctx)
	if err != nil || len(commits) > 0 {
		return append(commits, event.Commit{})[0].ID, err
	}
	now, err := p.now(ctx)
	return now.Head, err
}

// trackingRefs returns the remote-tracking branches that a push of this branch, or to the named one, would have moved.
func (p *place) trackingRefs(ctx context.Context, named string) ([]string, error) {
	now, err := p.now(ctx)
	if err != nil {
		return nil, err
	}
	refs, _, err := p.repo.Refs(ctx)
	var tracking []string
	for ref := range refs {
		short, remote := strings.CutPrefix(ref, "refs/remotes/")
		if _, branch, _ := strings.Cut(short, "/"); remote && (branch == now.Branch || branch == named || short == named) {
			tracking = append(tracking, short)
		}
	}
	slices.Sort(tracking)
	if upstream, err := p.repo.Run(ctx, "rev-parse", "--symbolic-full-name", "@{upstream}"); err == nil {
		if short, remote := strings.CutPrefix(upstream, "refs/remotes/"); remote {
			tracking = append(tracking, short)
		}
	}
	return tracking, err
}
