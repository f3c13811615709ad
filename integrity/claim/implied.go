package claim

import (
	"strings"

	"github.com/picket/picket/integrity/event"
)

const (
	changeNouns = "change changes edit edits fix fixes tweak tweaks one-liner"
	// states are what a file may now do although it has not been touched.
	states = "compiles builds passes fails works runs exists loads parses renders looks matches needs is was seems appears shows gets sees"
)

// implied reads a change to the file at i that no verb tells of. The same words could describe
// the code or propose a change, so they count only in a report of work.
func (r *reader) implied(c phrase, i int) {
	switch {
	case c.doubtful(c.denialFrom(i)) || c.has("already") || c.modifies(i):
	case c.at(i-1).is("is was") && c[:i].says("only file i changed|only file changed|only file i modified|only file modified|only file i touched"),
		c.deliversAt(i):
		r.files(c, i, event.FileModified)
	case c.holdsChangeAt(i) && c[:i].has("my"):
		r.files(c, i, event.FileModified)
	case c.holdsChangeAt(i), c.isNowAt(i), c.holdsNewAt(i):
		r.inReport(func() {
			r.files(c, i, event.FileModified)
			r.alsoPlaced(c, i)
		})
	}
}

// denialFrom returns the place from which to look back for a denial of the file at i. "No longer" is none.
func (p phrase) denialFrom(i int) int {
	if j := p[:i].find(func(j int) bool { return p[j].is("no") && p[j+1].is("longer") }); j >= 0 {
		return j
	}
	return i
}

// holdsChangeAt reads "the fix is in a.go", "it was a one-line change to a.go" and "Two fixes in a.go".
func (p phrase) holdsChangeAt(i int) bool {
	in := p.back(i, determiners+" :")
	noun := p.back(in, "is are was lives live all limited confined")
	if !p.at(in).is("in to") || !p.at(noun).is(changeNouns+" guard implementation") || p[in:].has(modals) ||
		p[:noun].has("real proper better right other remaining next upstream similar same your another possible simplest easiest recent earlier") {
		return false
	}
	if noun < in-1 {
		return p[in].is("in") || p[in-1].is("limited confined")
	}
	before := p.back(noun, "a one two three NUM small tiny minor quick one-line two-line single-line my new")
	return before < noun-1 && (before < p.start() || p[before].is("— : after was is just see")) || p.at(before).is("(")
}

// holdsNewAt reads "there is a new test in a_test.go" and "with a regression test in a_test.go".
func (p phrase) holdsNewAt(i int) bool {
	if !p.at(i - 1).is("in ,") {
		return false
	}
	for j := i - 2; j >= max(0, i-5) && p[j].isWord() && !p[j].is(prepositions) && !p[j].is(barriers); j-- {
		if p[j].is("new") && p.at(j-1).is("a NUM two three") {
			return p.at(j-2).is("is are with plus in and") && p[:j].count() <= 8 && !p[:j].has("you your")
		}
	}
	return false
}

// deliversAt reads "The design is ready at design.md".
func (p phrase) deliversAt(i int) bool {
	return p.at(i-1).is("at in") && p.at(i-2).is("ready drafted") && p.at(p.back(i-2, "now")).is("is") && p[:i].count() <= 7
}

// isNowAt reads "a.go now retries", "Parse in a.go no longer panics" and "It now retries (a.go)".
func (p phrase) isNowAt(i int) bool {
	opens := i == p.start() || p.at(i-1).is(": —") || p.at(i-1).is("and") && p.at(i-2).is(",")
	named := p.at(i-1).is("in") && p[:i].count() <= 5 && p[:i].has("CODE")
	if opens || named {
		return p.nowDoes(p.lastFile(i) + 1)
	}
	if !p.at(i-1).is("(") || !p.at(p.lastFile(i)+1).is(")") {
		return false
	}
	after := p.forward(p.lastFile(i)+1, ": —")
	return p.nowDoes(after) || p[:i].find(p.nowDoes) >= 0 && !p[:i].has("FILE "+pointers+" "+barriers)
}

// nowDoes reports whether "now retries" or "no longer retries" starts at i.
func (p phrase) nowDoes(i int) bool {
	if p.at(i).is("no") && p.at(i+1).is("longer") {
		i++
	} else if !p.at(i).is("now") {
		return false
	}
	verb := p.forward(i, "also only")
	if p.at(verb).isManner() {
		verb++
	}
	return p.at(verb).isPresent() && (!p.at(verb).is(states) || p.at(verb+1).is("the a an CODE"))
}

// isPresent reports whether w looks like a verb in the third person.
func (w word) isPresent() bool {
	return strings.HasSuffix(w.text, "s") && w.text == w.raw && !w.is("as is was its this plus")
}

// alsoPlaced reads the places that follow a claimed file in its clause: ", with the flag in
// b.go and tests in b_test.go", and ", and a_test.go covers it".
func (r *reader) alsoPlaced(c phrase, i int) {
	listing := false // since the last file, the clause has gone on to another thing
	for j := c.lastFile(i) + 1; j < len(c) && !c[j].is("; —"); j++ {
		switch w := c[j]; {
		case w.is("FILE") && c[j-1].is("and") && c[j-2].is(",") && isTestFile(w) && c.at(j+1).is("has covers adds"),
			w.is("FILE") && listing && c[j-1].is("in") && !c.modifies(j):
			r.files(c, j, event.FileModified)
			j, i, listing = c.lastFile(j), c.lastFile(j), false
		case w.is("with plus and") && j <= c.lastFile(i)+2:
			listing = true
		case w.is(barriers), w.is("FILE existing"):
			listing = false
		}
	}
}

func isTestFile(w word) bool {
	name := strings.ToLower(w.raw)
	return strings.Contains(name, "test") || strings.Contains(name, "spec")
}
