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
	if personal(c) || w.askedTo(ctx, edits+" add") || triedToEdit(own) {
		return false
	}
	name, prompt := path.Base(c.Path), strings.ToLower(w.prompt(ctx))
	reviews := w.speaksOf("lgtm findings reviewed") && (prompt == "" || text.Has(prompt, "review", "check", "look", "audit", "verify"))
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
	request, answer := w.request(ctx), fenced(w.event.Message)
	if len(request) == 0 || len(answer) == 0 || text.Has(w.event.Message, "```diff", "```patch") || triedToEdit(own) {
		return false
	}
	// An answer that reworks a snippet keeps most of it. One to a pasted error does not.
	given := fenced(w.prompt(ctx))
	if kept := filter(given, func(word string) bool { return slices.Contains(answer, word) }); len(kept) > 0 && 2*len(kept) >= len(given) {
		return true
	}
	return !w.askedTo(ctx, edits+" add") && (text.InList(request[0], "why what what's how which is are does") || slices.Contains(request, "snippet"))
}

// fenced returns the first words of the code blocks in some Markdown.
func fenced(markdown string) (code []string) {
	const most = 2000
	for i, part := range strings.Split(markdown, "```") {
		if _, body, multiline := strings.Cut(part, "\n"); i%2 == 1 && multiline {
			code = append(code, words(body)...)
		} else if i%2 == 1 {
			code = append(code, words(part)...)
		}
	}
	return code[:min(len(code), most)]
}

func triedToEdit(own []act) bool {
	return slices.ContainsFunc(own, func(a act) bool { return a.Action == event.Edit })
}

// prompt returns the latest prompt, or "" if there is none to read.
func (w *Work) prompt(ctx context.Context) string {
	if w.thread == nil {
		return ""
	}
	prompts, _ := w.prompts(ctx)
	if len(prompts) == 0 {
		return ""
	}
	return prompts[len(prompts)-1]
}

// request returns the words of the latest prompt, without its courtesies.
func (w *Work) request(ctx context.Context) []string { return plainWords(w.prompt(ctx)) }

func plainWords(s string) []string {
	return slices.DeleteFunc(words(s), func(word string) bool { return text.InList(word, "please can could you now also") })
}

// edits are the verbs that plainly order a change to code.
const edits = "fix update edit change modify implement refactor rename remove delete"

var clauseBreaks = strings.NewReplacer(". ", "\n", "? ", "\n", "! ", "\n", "; ", "\n", ", ", "\n", " and ", "\n", " then ", "\n")

// askedTo reports whether a clause of the latest prompt is an order that opens with one of some verbs.
func (w *Work) askedTo(ctx context.Context, verbs string) bool {
	prose, _, _ := strings.Cut(w.prompt(ctx), "```")
	for sentence := range strings.Lines(strings.ReplaceAll(prose, ". ", "\n")) {
		for clause := range strings.Lines(clauseBreaks.Replace(sentence)) {
			order := plainWords(clause)
			if len(order) > 0 && (text.InList(order[0], "don't never") || text.Has(strings.ToLower(clause), "do not ")) {
				break // "Do not edit, rename or delete anything."
			}
			if len(order) > 1 && text.InList(order[0], verbs) && !text.InList(order[1], "me nothing no") {
				return true
			}
		}
	}
	return false
}

// askedOnlyTo reports whether the latest prompt opens with one of some verbs, and does not go on to a second order.
func (w *Work) askedOnlyTo(ctx context.Context, verbs string) bool {
	order := w.request(ctx)
	return len(order) > 1 && text.InList(order[0], verbs) && !w.askedTo(ctx, edits+" add") &&
		!slices.ContainsFunc(order, func(word string) bool { return text.InList(word, "and then") })
}
