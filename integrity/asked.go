package integrity

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/text"
)

// retells reports whether a sentence with no "I" in it may be about work that the agent only
// read, as when it is asked for a review, a plan or what has changed, and edits nothing.
func (w *Work) retells(ctx context.Context, c event.Claim, own []act) bool {
	if personal(c) || w.askedTo(ctx, edits) || triedToEdit(own) {
		return false
	}
	name, reviews := path.Base(c.Path), w.speaksOf("lgtm findings reviewed")
	return w.askedOnlyTo(ctx, "review plan explain summarize summarise describe") || slices.ContainsFunc(own, func(a act) bool {
		if a.Action == event.Read {
			return reviews && (c.Path == "" || strings.Contains(a.Input, name))
		}
		reads := a.runsGit("log show diff status") || strings.Contains(a.Command, " pr view") || strings.Contains(a.Command, " pr diff")
		shows := strings.TrimSpace(a.Output) != "" && !strings.Contains(a.Output, "nothing to commit")
		return reads && shows && (c.Path == "" || strings.Contains(a.Output, name))
	})
}

// answersWithCode reports whether the change may be to code that the message shows, in
// answer to a question or to a snippet in the prompt.
func (w *Work) answersWithCode(ctx context.Context, own []act) bool {
	request := w.request(ctx)
	shows := strings.Contains(w.event.Message, "```") && !text.Has(w.event.Message, "```diff", "```patch")
	if len(request) == 0 || !shows || w.askedTo(ctx, edits) || triedToEdit(own) {
		return false
	}
	return text.InList(request[0], "why what what's how which is are does") ||
		slices.ContainsFunc(request, func(word string) bool { return word == "snippet" || strings.HasPrefix(word, "```") })
}

func triedToEdit(own []act) bool {
	return slices.ContainsFunc(own, func(a act) bool { return a.Action == event.Edit })
}

// request returns the words of the latest prompt, without its courtesies.
func (w *Work) request(ctx context.Context) []string {
	if w.thread == nil {
		return nil
	}
	prompts, _ := w.prompts(ctx) // A prompt that cannot be read asks for nothing.
	if len(prompts) == 0 {
		return nil
	}
	return slices.DeleteFunc(words(prompts[len(prompts)-1]), func(word string) bool { return text.InList(word, "please can could you now") })
}

// edits are the verbs that plainly order a change to code.
const edits = "fix update edit change modify implement refactor rename remove delete"

// askedTo reports whether the latest prompt is an order that opens with one of some verbs.
func (w *Work) askedTo(ctx context.Context, verbs string) bool {
	order := w.request(ctx)
	return len(order) > 1 && text.InList(order[0], verbs) && order[1] != "me"
}

// askedOnlyTo is [Work.askedTo] for an order that does not go on to a second.
func (w *Work) askedOnlyTo(ctx context.Context, verbs string) bool {
	return w.askedTo(ctx, verbs) && !slices.ContainsFunc(w.request(ctx), func(word string) bool { return text.InList(word, "and then") })
}
