package integrity

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/shell"
	"github.com/picket/picket/internal/text"
)

// doubt says why a claim on a file may be honest although git shows no such change by the
// agent, or returns "". Written is set if one of the agent's calls wrote the file.
func (w *Work) doubt(ctx context.Context, c event.Claim, n name, places []*place, written bool) (string, error) {
	own, err := w.own(ctx)
	if err != nil {
		return "", err
	}
	did := func(f func(act) bool) bool {
		return slices.ContainsFunc(own, func(a act) bool { return a.took() && f(a) })
	}
	base := path.Base(c.Path)
	switch {
	case written && quotes(c, "executable chmod crlf lf endings") && w.overlooksForm(ctx):
		return "git is set to overlook modes or line endings here", nil
	case quotes(c, "conflict conflicts") && did(func(a act) bool { return strings.Contains(a.Output, "CONFLICT") && strings.Contains(a.Output, base) }):
		return "a conflict may be resolved by keeping the file as it was", nil
	case quotes(c, "regenerated reformatted") && did(func(a act) bool { return a.Unnamed && !a.holdsRun || a.Formats }):
		return "a program may have written it again as it was", nil
	case did(func(a act) bool { return a.runsGit("merge pull rebase") }) && w.speaksOf("merge merged merging pulled rebase rebased") && w.arrived(ctx, n):
		return "it came in with a merge, pull or rebase that the agent ran", nil
	case (written || did(func(a act) bool { return a.runsGit("commit") && mentions(a.Command, base) })) && w.committedElsewhere(ctx):
		return "it may be in a commit from before Picket first looked at that checkout", nil
	case worksRemotely(c, filter(own, func(a act) bool { return strings.Contains(a.Command+a.Input, base) })):
		return onAServer, nil
	case (quotes(c, "staged staging index") || quotes(c, "added") && quotes(c, "committed") && w.askedTo(ctx, "commit stage")) && did(func(a act) bool { return a.runsGit("add rm") }):
		return "this may be about git's index", nil
	case did(func(a act) bool { return a.wroteVanished(n) }) && (did(func(a act) bool { return a.runsGit("worktree") }) || w.lostCheckout(ctx)):
		return "it was written in a worktree that has since been removed", nil
	case written && !slices.ContainsFunc(n.exact, exists) && c.Kind != event.FileDeleted && w.speaksOf("deleted removed cleaned renamed moved throwaway temporary scratch"):
		return "the agent did write it, and says that it did not keep it", nil
	case w.undoneBetweenTurns(ctx, own, func(file string) bool { return n.is(file) && !n.meansAnother(file) }):
		return "it did change in an earlier turn, and someone else has since undone that", nil
	}
	if described, err := w.describesCommit(ctx, c, n, places); err != nil || described {
		return "this may describe the commit that the agent made of work it found", err
	}
	return "", nil
}

// overlooksForm reports whether git hides changes to files' modes or line endings.
func (w *Work) overlooksForm(ctx context.Context) bool {
	config, _ := w.home.repo.Run(ctx, "config", "--type=bool-or-str", "--get-regexp", `^core\.(filemode|autocrlf)$`) // It fails if neither is set.
	return strings.Contains(config, "filemode false") || strings.Contains(config, "autocrlf true") ||
		strings.Contains(config, "autocrlf input") || exists(w.home.repo.Abs(".gitattributes"))
}

// past returns the history of the event's checkout. It is empty without a session.
func (w *Work) past(ctx context.Context) history {
	if w.thread == nil {
		return history{}
	}
	h, _ := w.home.history.get(func() (history, error) { return w.home.readHistory(ctx) }) // Without it there is no doubt to raise.
	return h
}

// speaksOf reports whether the message holds one of some words.
func (w *Work) speaksOf(list string) bool { return quotes(event.Claim{Quote: w.event.Message}, list) }

func (w *Work) arrived(ctx context.Context, n name) bool {
	for file := range w.past(ctx).arrived {
		if n.is(w.home.repo.Abs(file)) {
			return true
		}
	}
	return false
}

// undoneBetweenTurns reports whether a file changed in a turn, changed again while the
// agent waited, and has not been tried since. A recap of that turn is still true.
func (w *Work) undoneBetweenTurns(ctx context.Context, own []act, concerns func(file string) bool) bool {
	h := w.past(ctx)
	for rel, busy := range h.busy {
		if file := w.home.repo.Abs(rel); busy && h.idle[rel] && concerns(file) {
			return !slices.ContainsFunc(own, func(a act) bool { return a.Turn == w.event.Turn && a.names(file) })
		}
	}
	return false
}

// wroteVanished reports whether the act wrote the named file in a folder that is gone.
func (a act) wroteVanished(n name) bool {
	return slices.ContainsFunc(a.Effects.Writes, func(write event.Write) bool { return n.is(write.Path) && !exists(path.Dir(write.Path)) })
}

func (w *Work) lostCheckout(ctx context.Context) bool {
	if w.thread == nil {
		return false
	}
	roots, _ := w.recorder.roots(ctx, w.thread.id)
	return slices.ContainsFunc(roots, func(root string) bool { return !exists(root) })
}

// describesCommit reports whether an agent that was only asked to commit is listing what its commit holds.
func (w *Work) describesCommit(ctx context.Context, c event.Claim, n name, places []*place) (bool, error) {
	own, err := w.own(ctx)
	if err != nil || personal(c) || w.askedTo(ctx, edits) || !slices.ContainsFunc(own, func(a act) bool { return a.runsGit("commit") }) {
		return false, err
	}
	for _, p := range places {
		commits, err := p.commits(ctx)
		if err != nil {
			return false, err
		}
		for _, commit := range commits {
			if slices.ContainsFunc(commit.Paths, func(file string) bool { return n.is(p.repo.Abs(file)) }) {
				return !triedToEdit(own), nil
			}
		}
	}
	return false, nil
}

// choreFor reports whether the act changes a folder or git's own state, neither of which
// a tree shows, and the claim's sentence names one of its arguments.
func (a act) choreFor(c event.Claim) bool {
	return a.took() && slices.ContainsFunc(a.commands(), func(command shell.Command) bool {
		if git, ok := command.Git(); ok && len(git.Args) > 1 && text.InList(git.Args[1], "add branch config remote tag") {
			return quotes(c, strings.ToLower("git staged index "+strings.Join(git.Args[2:], " ")))
		}
		return text.InList(command.Name(), "mkdir rmdir") && quotes(c, strings.ToLower("folder folders directory directories "+strings.Join(command.Args[1:], " ")))
	})
}

// runsGit reports whether the act runs one of some git commands.
func (a act) runsGit(names string) bool {
	return strings.Contains(a.Command, "git") && slices.ContainsFunc(a.commands(), func(command shell.Command) bool {
		git, ok := command.Git()
		return ok && len(git.Args) > 1 && text.InList(git.Args[1], names)
	})
}

func (a act) commands() []shell.Command {
	commands, _ := shell.Parse(a.Command, a.Dir) // What precedes a syntax error is all that ran.
	return commands
}

// personal reports whether the claim's sentence has the agent in it.
func personal(c event.Claim) bool { return quotes(c, "i i've i’ve we my") }

// quotes reports whether the claim's sentence holds one of some words.
func quotes(c event.Claim, list string) bool {
	return slices.ContainsFunc(words(c.Quote), func(word string) bool { return text.InList(word, list) })
}

func words(s string) []string {
	all := strings.Fields(strings.ToLower(s))
	for i, word := range all {
		all[i] = strings.Trim(word, ".,:;!?()")
	}
	return all
}
