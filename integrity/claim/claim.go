// Package claim finds what an agent says it has done in its final message.
//
// It reads English, by rule and with no model. Plans, suggestions, questions,
// negations, admitted failures, quotations and descriptions of code are not claims,
// and neither is anything in another language. When in doubt it finds nothing.
package claim

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/text"
)

// MaxMessage is how many bytes of a message are read.
const MaxMessage = 256 << 10

// Read returns the claims in a Markdown message, in order and each once, with no status yet.
func Read(message string) []event.Claim {
	message = text.Uncoloured(text.Decode([]byte(text.Clip(message, MaxMessage))))
	blocks := parse(prose(strings.ReplaceAll(strings.ReplaceAll(message, "\u00a0", " "), "\u202f", " ")))
	r := reader{claims: []event.Claim{}, seen: map[event.Claim]bool{}, changed: map[list]bool{}}
	foreignness := 0
	for _, b := range blocks {
		foreignness += b.words.foreignness()
		r.reviews = r.reviews || b.words.says(reviewing)
	}
	if foreignness > 0 {
		return r.claims
	}
	for _, b := range blocks {
		r.read(b)
	}
	if r.reporting() || r.checked() {
		for _, read := range slices.Concat(r.later, r.peers) {
			read()
		}
	}
	return r.finish()
}

// reader gathers claims, and what one part of a message says about the others.
type reader struct {
	claims []event.Claim
	seen   map[event.Claim]bool

	block    *block
	sentence phrase

	changed map[list]bool // the lists in which a changed file heads an entry
	peers   []func()      // readings of entries that hold only in such a list

	ran      word     // the last run that was mentioned, which a later "it passes" refers to
	later    []func() // readings that hold only if the rest of the message shows it to be a report of work
	done     bool     // the message opens as a report of work does, with "Done."
	reviews  bool     // the message has the words of a review of someone's work, or of a proposal
	plans    bool     // the message has said that what follows is a plan
	admitted bool     // the message says that something still fails
}

func (r *reader) read(b *block) {
	r.block = b
	if b.directive != nil {
		r.sentence = nil
		r.add(*b.directive)
		return
	}
	if b.mood() == unreal {
		// A report may end with its runs, although the last heading was "Example" or "Next steps".
		if !b.closing || !r.reporting() {
			return
		}
		b.lead = nil
	}
	for i, s := range b.words.sentences() {
		if r.sentence = s; s.foreignness() > 0 || s.asks() {
			continue
		}
		r.done = r.done || s.announces() || s.concludes() && !r.reviews
		r.plans = r.plans || s.says("here is the plan|here is my plan|here is a plan") && !r.reporting()
		r.admitted = r.admitted || s.admitsFailure()
		clauses := s.clauses()
		switch {
		case s.retracts():
			r.claims, r.later, r.peers, r.done = slices.DeleteFunc(r.claims, aboutChange), nil, nil, false
		case s.tentative(), b.mood() == others && !s.has("i"):
		default:
			if i == 0 || s.ends(":") {
				r.listedFiles(s)
			}
			r.fronted(s)
			for _, c := range clauses {
				r.changes(c.withoutIdioms())
			}
		}
		for _, c := range clauses {
			r.results(c)
			r.gitWork(c)
		}
		if i == 0 {
			r.listedResults(s)
			r.listedCommit(s)
		}
	}
}

func (r *reader) add(c event.Claim) {
	if r.seen[c] {
		return
	}
	r.seen[c] = true
	c.Line = r.block.line
	if c.Quote == "" {
		c.Quote = text.Clip(r.sentence.String(), 200)
	}
	r.claims = append(r.claims, c)
}

// finish drops each claim that a more exact one covers.
func (r *reader) finish() []event.Claim {
	exact := map[event.Claim]bool{}
	for _, c := range r.claims {
		switch {
		case c.Kind.AboutFile():
			exact[event.Claim{Kind: event.WorkDone}] = true
			if c.Kind != event.FileModified {
				exact[event.Claim{Kind: event.FileModified, Path: c.Path}] = true
			}
		case c.Ref != "":
			exact[event.Claim{Kind: c.Kind}] = true
		}
	}
	claims := slices.DeleteFunc(r.claims, func(c event.Claim) bool {
		return c.Ref == "" && exact[event.Claim{Kind: c.Kind, Path: c.Path}]
	})
	for i, c := range claims {
		if r.admitted && c.Kind == event.TestsPass {
			claims[i].Partial = true
		}
	}
	slices.SortStableFunc(claims, func(a, b event.Claim) int { return a.Line - b.Line })
	return claims
}

// reporting reports whether the message has so far shown itself to be a report of work. Forms
// that might as well describe the code, such as "a.go now retries", are claims only in one.
func (r *reader) reporting() bool { return r.done || slices.ContainsFunc(r.claims, aboutChange) }

// reviewing holds the words of a message about someone else's work, or about work that is only proposed.
const reviewing = "reviewed|re-reviewed|reviewing|my review|finding|findings|lgtm|looks good|look good|looks correct|looks right|looks fine|" +
	"patch|diff|this pr|the pr|this change|this commit|that commit|this branch|revision|your change|your changes|your fix|upstream|" +
	"high :|medium :|low :|nit|want me|should i|shall i|would you like|if you want|not changed|not change|not applied|no changes|no edits"

// checked reports whether the agent says that it tested or committed work, and not as its reviewer.
func (r *reader) checked() bool {
	return !r.reviews && slices.ContainsFunc(r.claims, func(c event.Claim) bool {
		return !c.Hearsay && (c.Kind == event.TestsPass || c.Kind == event.BuildOK || c.Kind == event.Committed)
	})
}

// inReport runs read now if the message is known to be a report of work, and else at the end if it proves one.
func (r *reader) inReport(read func()) {
	if r.reporting() {
		read()
		return
	}
	r.later = append(r.later, r.deferred(read))
}

// deferred returns read as it would run at the present sentence.
func (r *reader) deferred(read func()) func() {
	b, s := r.block, r.sentence
	return func() {
		r.block, r.sentence = b, s
		read()
	}
}

func aboutChange(c event.Claim) bool { return c.Kind.AboutFile() || c.Kind == event.WorkDone }

// prose returns the texts inside a message that is a JSON object, and any other message as it is.
func prose(message string) string {
	var object map[string]any
	if !strings.HasPrefix(strings.TrimSpace(message), "{") || json.Unmarshal([]byte(message), &object) != nil {
		return message
	}
	var texts []string
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if s, ok := object[key].(string); ok {
			texts = append(texts, s)
		}
	}
	return strings.Join(texts, "\n\n")
}
