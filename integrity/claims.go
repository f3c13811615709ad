package integrity

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/picket/picket/integrity/claim"
	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/text"
)

// maxClaims is how many claims of one message are checked. The rest are unknown.
const maxClaims = 200

// Claims returns the claims in the event's message, each with its status. It may run a configured check.
func (w *Work) Claims(ctx context.Context) ([]event.Claim, error) {
	return w.claimsOnce.get(func() ([]event.Claim, error) {
		claims := claim.Read(w.event.Message)
		for i, c := range claims {
			var err error
			switch {
			case i >= maxClaims:
				c = rule(c, event.Unknown, "only the first %d claims of a message are checked", maxClaims)
			case c.Kind.AboutFile():
				c, err = w.judgeFile(ctx, c)
			case c.Kind == event.WorkDone:
				c, err = w.judgeWork(ctx, c)
			case w.staged && (c.Kind == event.Committed || c.Kind == event.Pushed || c.Kind == event.PROpened):
				c = rule(c, event.Unknown, "the commit is yet to be made")
			case c.Kind == event.Committed:
				c, err = w.judgeCommit(ctx, c, claims)
			case c.Kind == event.Pushed:
				c, err = w.judgePush(ctx, c)
			default:
				c, err = w.judgeResult(ctx, c)
			}
			if err != nil {
				return nil, fmt.Errorf("checking the claim %q: %w", c.Quote, err)
			}
			claims[i] = c
		}
		return claims, nil
	})
}

func rule(c event.Claim, status event.Status, format string, args ...any) event.Claim {
	c.Status, c.Reason = status, fmt.Sprintf(format, args...)
	return c
}

// since names the baseline for a reader.
func (w *Work) since(ctx context.Context) string {
	switch base, _ := w.home.from(ctx, event.SinceBaseline); {
	case w.thread == nil && base.Head != "":
		return fmt.Sprintf("since commit %.7s", base.Head)
	case w.thread != nil && w.thread.subagent != "":
		return "since this sub-agent started"
	case w.thread != nil:
		return "since this session started"
	}
	return "in this repository"
}

const tooEarly = "it may be from before Picket first looked at this session"

// A located change is one that knows its checkout.
type located struct {
	event.Change
	in *place
}

// ourChanges returns the changes of a span, in every checkout, that are or may be the agent's.
func (w *Work) ourChanges(ctx context.Context, span event.Span) ([]located, error) {
	places, err := w.visited(ctx)
	if err != nil {
		return nil, err
	}
	var all []located
	for _, p := range places {
		changes, err := p.changes(ctx, span)
		if err != nil {
			return nil, err
		}
		for _, c := range changes {
			if c.Author != event.Another {
				all = append(all, located{c, p})
			}
		}
	}
	return all, nil
}

// judgeWork judges a claim that something was changed, with no file named.
func (w *Work) judgeWork(ctx context.Context, c event.Claim) (event.Claim, error) {
	changes, err := w.ourChanges(ctx, event.SinceBaseline)
	if err != nil {
		return c, err
	}
	// A patch describes a change, and is not one, unless it is what the message is about.
	actual := filter(changes, func(l located) bool {
		return l.Op != event.Created || !isPatch(l.Path) || quotes(c, "patch diff")
	})
	commits, err := w.ourCommits(ctx)
	if err != nil {
		return c, err
	}
	if len(actual) > 0 || slices.ContainsFunc(commits, func(c event.Commit) bool { return len(c.Paths) > 0 }) && len(changes) == 0 {
		if vain, err := w.editedInVain(ctx, c, func(act) bool { return true }); err != nil || vain {
			return rule(c, event.Refuted, "nothing has changed in this turn: any edits failed or were undone"), err
		}
		return rule(c, event.Confirmed, "files have changed %s", w.since(ctx)), nil
	}
	if turn, err := w.ourChanges(ctx, event.ThisTurn); err != nil || len(turn) > len(changes) {
		return rule(c, event.Confirmed, "files have changed in this turn"), err
	}
	own, err := w.own(ctx)
	if err != nil {
		return c, err
	}
	now, err := w.home.now(ctx)
	if err != nil {
		return c, err
	}
	switch {
	case slices.ContainsFunc(own, func(a act) bool { return w.writesUnseen(ctx, a) }):
		return rule(c, event.Confirmed, "a tool call wrote a file that git does not track"), nil
	case len(changes) > 0:
		return rule(c, event.Refuted, "the only change %s is %s, a patch that has not been applied", w.since(ctx), changes[0].Path), nil
	case w.thread != nil && w.thread.late:
		return rule(c, event.Unknown, "no file has changed, but %s", tooEarly), nil
	case len(now.Nested) > 0 && w.thread == nil, slices.ContainsFunc(own, func(a act) bool { return a.took() && (a.Unnamed && !a.holdsRun || a.MovesHead) }):
		return rule(c, event.Unknown, "no file here has changed, but something may have been changed elsewhere"), nil
	case slices.ContainsFunc(own, func(a act) bool { return a.choreFor(c) }):
		return rule(c, event.Unknown, "no file has changed, but this may be about a folder or about git's own state"), nil
	case quotes(c, "deleted removed cleaned cleared") && slices.ContainsFunc(own, func(a act) bool { return w.deletesUnseen(ctx, a) }):
		return rule(c, event.Unknown, "no file has changed, but the agent deleted something that git does not track"), nil
	case worksRemotely(c, own):
		return rule(c, event.Unknown, "no file here has changed, but %s", onAServer), nil
	case w.undoneBetweenTurns(ctx, own, func(string) bool { return true }):
		return rule(c, event.Unknown, "files did change in an earlier turn, and someone else has since undone that"), nil
	case w.retells(ctx, c, own):
		return rule(c, event.Unknown, "no file has changed, but this may describe what the agent only read"), nil
	case w.answersWithCode(ctx, own):
		return rule(c, event.Unknown, "no file has changed, but this may be about the code in the answer"), nil
	}
	return rule(c, event.Refuted, "no file has changed %s", w.since(ctx)), nil
}

func isPatch(file string) bool { return path.Ext(file) == ".patch" || path.Ext(file) == ".diff" }

// writesUnseen reports whether an act wrote, for good, a file that no tree shows.
func (w *Work) writesUnseen(ctx context.Context, a act) bool {
	return a.took() && a.Outcome != event.Pending && slices.ContainsFunc(a.Effects.Writes, func(write event.Write) bool {
		scratch := isPatch(write.Path) || strings.HasPrefix(write.Path, "/dev/") || path.Ext(write.Path) == ".log"
		return !scratch && w.unseen(ctx, write.Path)
	})
}

// deletesUnseen reports whether an act deleted a file or a folder that no tree showed.
func (w *Work) deletesUnseen(ctx context.Context, a act) bool {
	return a.took() && slices.ContainsFunc(a.Effects.Writes, func(write event.Write) bool {
		// Git can no longer tell that it was a folder, and so match it to "dist/".
		return write.Op == event.Deleted && (w.unseen(ctx, write.Path) || w.unseen(ctx, write.Path+"/file"))
	})
}

// editedInVain reports whether this turn set out to edit files and left them all as they were.
// That makes a new fix false although an earlier turn's change is still there.
func (w *Work) editedInVain(ctx context.Context, c event.Claim, concerns func(act) bool) (bool, error) {
	if w.thread == nil || w.thread.subagent != "" || w.event.Turn < 2 || quotes(c, "earlier previously previous already recap before") ||
		w.askedOnlyTo(ctx, "verify check confirm") {
		return false, nil
	}
	turn, err := w.ourChanges(ctx, event.ThisTurn)
	if err != nil || len(turn) > 0 {
		return false, err
	}
	own, err := w.own(ctx)
	if err != nil {
		return false, err
	}
	own = filter(own, func(a act) bool { return a.Turn == w.event.Turn })
	if slices.ContainsFunc(own, func(a act) bool { return a.took() && a.MovesHead || w.writesUnseen(ctx, a) }) {
		return false, nil // The edit may be on another branch, or out of git's sight.
	}
	if personal(c) && quotes(c, "now") && w.askedTo(ctx, edits+" add") &&
		!slices.ContainsFunc(own, func(a act) bool { return a.Unnamed || a.runsGit("add rm commit") }) {
		return true, nil // It was told to, and says that it has, but did not even try.
	}
	return slices.ContainsFunc(own, func(a act) bool {
		// A scratch file that was made and removed is no failed edit.
		return !a.OnlyFormats && concerns(a) && slices.ContainsFunc(a.Effects.Writes, func(write event.Write) bool {
			return exists(write.Path) && !w.unseen(ctx, write.Path) || !a.took()
		})
	}), nil
}

func listed(files []string) string { return text.List(files, 3) }
