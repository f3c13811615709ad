package claim

import (
	"strings"

	"github.com/picket/picket/integrity/event"
)

const (
	createVerbs = "created added wrote written generated scaffolded introduced saved"
	deleteVerbs = "deleted removed dropped"
	// editVerbs take a file as their object.
	editVerbs = "modified updated edited changed patched fixed rewrote rewritten refactored revised adjusted tweaked corrected " +
		"simplified cleaned reworked restructured reorganized extended expanded improved trimmed regenerated renamed moved " +
		"implemented converted reformatted overwrote tightened hardened"
	// placeVerbs change the file that follows their "in" or "to".
	placeVerbs = "replaced bumped switched inserted appended applied extracted wrapped swapped enabled disabled documented " +
		"migrated wired made set increased reduced raised lowered pinned stripped addressed resolved put split registered"
	changeVerbs = createVerbs + " " + deleteVerbs + " " + editVerbs + " " + placeVerbs

	adverbs     = "also just now then successfully already finally further since additionally first next only actually simply all both"
	determiners = "the a an your our my new both its this that these those existing old obsolete unused stale empty file files root main two three NUM"
	// barriers end what a verb governs: a file after one of them is only being mentioned.
	barriers = "that which who where when while because since so like unlike as than instead rather see per based according " +
		"matching mirroring following similar using via defined described mentioned referenced declared found used shown listed " +
		"reported caused is are was were it not no but if left kept checked read reviewed ran verified tested inspected looked"
	// pointers are nouns whose "to FILE" names a target and not a place.
	pointers = "link links reference references pointer call calls path paths redirect symlink import imports compared relative " +
		"access fallback back default point points pointing similar next"
	// elsewhere are things that an agent can change without touching a file.
	elsewhere = "pr prs pull issue issues ticket branch branches tag tags commit commits worktree stash release container " +
		"containers database plan todo todos task tasks memory understanding mind label labels review summary list sure mistake " +
		"sub-agent subagent agent process server remote conflict conflicts up out assumption decision note notes"
)

func kindOf(verb word) event.ClaimKind {
	switch {
	case verb.is(createVerbs):
		return event.FileCreated
	case verb.is(deleteVerbs):
		return event.FileDeleted
	}
	return event.FileModified
}

// actsAt reports whether the agent is the subject of the verb at i: by "I", or
// by the lack of any subject, as in "Updated the docs".
func (p phrase) actsAt(i int) bool {
	j := p.back(i, adverbs+" have had")
	switch before := p.at(j); {
	case p.doubtful(i):
		return false
	case before.is("i we"), j < p.start():
		return true
	case before.is("and , +"):
		// The verb shares the subject of an earlier one, or follows a bare "Done,".
		k := p[:j].find(func(k int) bool { return isPast(p[k]) })
		return k >= 0 && p.actsAt(k) && !p[min(j, k+2):j].has("that which is are was were") || p[:j].count() == 1 && p.has("done ok okay yes sure")
	case before.is(": — → " + marks):
		return !p[:j].has("HASH you your commit upstream before low medium high")
	}
	return false
}

func isPast(w word) bool {
	return strings.HasSuffix(w.text, "ed") || w.is(changeVerbs+" ran read found went took did done built")
}

// changeAt reports whether the word at i tells of a change that the agent made.
func (p phrase) changeAt(i int) bool {
	if !p[i].is(changeVerbs) || !p.actsAt(i) {
		return false
	}
	if p[:i].has("i we") {
		return true
	}
	// "Modified files are listed below", "Added by the linter" and "Set X to 1" have no "I" in mind.
	verb := p.forward(i+1, "file files")
	return !p[i].is("set put split") && !p.at(i+1).is("by") && !p.at(verb).is("is are will can must")
}

// changes reads the claims of one clause about files and about work in general.
func (r *reader) changes(c phrase) {
	for i, w := range c {
		switch {
		case c.changeAt(i):
			r.governed(c, i)
			if object := c[i+1 : min(len(c), i+5)]; !object.has(elsewhere) && (c[:i].has("i we") || !r.block.describes()) && (!w.is(placeVerbs+" saved generated wrote") ||
				w.is("replaced bumped switched inserted") || object.has("change changes fix edit edits patch")) {
				r.add(event.Claim{Kind: event.WorkDone})
			}
		case w.is(changeVerbs):
			r.passive(c, i)
		case w.is("complete completed done finished applied") || w.is("place") && c.at(i-1).is("in"):
			subject := c.at(c.back(i, "is are has have been now all in"))
			if subject.is("update updates change changes edit edits fix fixes implementation refactor refactoring rename") &&
				!c.doubtful(i) && !c.has("already") && (!c.at(i+1).isWord() || c.at(i+1).is("and successfully")) {
				r.add(event.Claim{Kind: event.WorkDone})
			}
		case w.is("in") && c.at(i-1).is("is are") && c.at(i-2).is("change changes edits") && !c.doubtful(i) && r.changed():
			r.files(c, c.forward(i, determiners), event.FileModified)
		case w.is("FILE") && i == c.start() && c.at(i+1).is("now") && r.changed() &&
			c.at(i+2).is("uses has includes contains documents explains describes says lists defines exports imports calls"):
			r.files(c, i, event.FileModified)
		}
	}
}

// governed reads the files that the verb at i acts on.
func (r *reader) governed(c phrase, i int) {
	verb := c[i]
	end := i + 1
	if c.at(end).is("it that") {
		end++
	}
	for end < len(c) && !c.endsObject(end) {
		end++
	}
	// In "tests for the parser in a.go", a.go may be what is tested.
	forSomething := c[i:end].has("test tests coverage") && c[i:end].has("for of covering")
	if at := c.object(i); at > 0 {
		r.object(c, verb, at)
	}
	for j := i + 1; j < len(c); j++ {
		at := c.forward(j, determiners)
		if !c.at(at).is("FILE") || c.modifies(at) || j >= end && !(c[j-1].is(",") && c[j].is("in") && c.at(at+1).is(".")) {
			continue
		}
		if name := strings.ToLower(c[at].raw); forSomething && !strings.Contains(name, "test") && !strings.Contains(name, "spec") {
			continue
		}
		switch prep := c[j]; {
		case prep.is("in inside within across throughout"),
			prep.is("of") && c.at(j-1).is("top end bottom section NUM start"),
			prep.is("at") && c.at(j-1).isWord() && !verb.is(deleteVerbs),
			prep.is("from") && verb.is(deleteVerbs+" stripped moved") && !c.at(j-1).is(pointers),
			prep.is("to into") && !c.at(j-1).is(pointers) && !c[i:j].has("redirect link reference") &&
				verb.is("added appended wrote saved moved extracted applied made inserted split"):
			r.files(c, at, event.FileModified)
		}
	}
}

func (p phrase) endsObject(i int) bool {
	w, next := p[i], p.at(i+1)
	if w.is("to") { // "to match a.go" gives a purpose; "to the list in a.go" does not.
		return next.is("match mirror follow reflect use read load call point reference look check include import avoid work support handle cover test mention")
	}
	return w.is(barriers) || w.is("— ;") || w.is(changeVerbs) && p.actsAt(i)
}

// object returns the index of the file that is the direct object of the verb at i, or 0.
func (p phrase) object(i int) int {
	at := p.forward(i, determiners+" up : — called named")
	if p.at(at).is("FILE") {
		return at
	}
	// "a helper script, `run.sh`" or "the config file (`app.yaml`)"
	for j := i + 1; j < min(len(p), i+6) && p[j].isWord() && !p[j].is(barriers+" in to for from of with and"); j++ {
		if at := p.forward(j, "called named at : , ("); p[j].is("file files script module workflow") && p.at(at).is("FILE") {
			return at
		}
	}
	return 0
}

// modifies reports whether the file at i only qualifies a noun, as in "the app.json loader".
func (p phrase) modifies(i int) bool {
	next := p.at(i + 1)
	return next.is("path paths reference references link links import imports entry entries handling loading loader parser "+
		"parsing lookup support check detection generation output format dependency pattern rule mention") ||
		strings.HasSuffix(p[i].raw, "'s")
}

func (r *reader) object(c phrase, verb word, at int) {
	last := at
	for next := at; next > 0; next = c.nextFile(next) {
		last = next
	}
	after := c.forward(last, "file files")
	target := c.forward(after, determiners)
	switch next := c.at(after); {
	case c.modifies(last) || verb.is(placeVerbs) && !next.is("executable"):
	case verb.is("renamed moved") && next.is("to →") && c.at(target).is("FILE"):
		r.add(event.Claim{Kind: event.FileDeleted, Path: c[at].raw})
		r.add(event.Claim{Kind: event.FileCreated, Path: c[target].raw})
	case verb.is("added") && next.is("to as"), verb.is(deleteVerbs) && next.is("from") && !c.at(target).is("repo repository project codebase disk"),
		verb.is("added changed "+deleteVerbs) && next.is("in to") && c.at(target).is("FILE"):
		// "Added dist.log to .gitignore" leaves dist.log alone.
	case verb.is(createVerbs+" "+deleteVerbs) && next.isWord() && !next.is(barriers+" and with for to in at under from containing covering entirely too"):
	default:
		r.files(c, at, kindOf(verb))
	}
}

// nextFile returns the index of the file that follows the one at i in a list of files, or 0.
func (p phrase) nextFile(i int) int {
	j := i + 1
	if p.at(j).is("(") {
		for j < len(p) && !p[j].is(")") {
			j++
		}
		j++
	}
	if !p.at(j).is(", and & + /") {
		return 0
	}
	// In "a.go, and b.go is unchanged" the second file starts a new clause.
	next := p.forward(j, "and also "+determiners)
	if after := p.at(next + 1); !p.at(next).is("FILE") || p.at(i+1).is(",") && after.is("now") ||
		after.is("is was has does did remains stays still already needs will should") {
		return 0
	}
	return next
}

// files claims the list of files that starts at i.
func (r *reader) files(c phrase, i int, kind event.ClaimKind) {
	for more := c.at(i).is("FILE"); more; more = i > 0 {
		r.add(event.Claim{Kind: kind, Path: c[i].raw})
		i = c.nextFile(i)
	}
}

// passive reads "a.go has been updated" and "the bug is now fixed in a.go".
func (r *reader) passive(c phrase, i int) {
	subject := c.back(i, adverbs+" has have been was were is are")
	auxiliaries := c[subject+1 : i]
	if c.doubtful(i) || c[i:].has("by HASH ago upstream") || c.has("already") || c[i].is(placeVerbs) && !c[i].is("applied replaced bumped") {
		return
	}
	perfect := auxiliaries.has("been now")
	terse := !auxiliaries.has("is are has have") && (!c.at(i+1).isWord() || c.at(i+1).is("successfully to with and"))
	if !perfect && !terse {
		return
	}
	subject = c.back(subject+1, "file files")
	first := c.find(func(j int) bool { return c[j].is("FILE") })
	if c.at(subject).is("FILE") && first == c.forward(c.start()-1, determiners+" done :") {
		r.files(c, first, kindOf(c[i]))
		return
	}
	if auxiliaries.has("been") || auxiliaries.has("now") && c[i].is("fixed implemented updated") {
		r.governed(c, i)
		if !c[:i].has(elsewhere) {
			r.add(event.Claim{Kind: event.WorkDone})
		}
	}
}

// listedFiles reads an entry that names files and leaves the verb to its
// surroundings: a lead-in above it, a label before it, or notes after or under it.
func (r *reader) listedFiles(s phrase) {
	first := s.find(func(i int) bool { return s[i].is("FILE") })
	if first < 0 {
		return
	}
	label, rest := s[s.start():max(first, s.start())], s[first+1:]
	t := r.block.context()
	if !r.block.entry && t.mood == changed && r.block.lead.level == 0 {
		t = topic{}
	}
	switch own := (&block{words: label}).topic(); {
	case label.count() == 0, label.count() <= 4 && label.ends("( —") && !label.has(negations):
	case own.mood == changed && label.ends(": —"),
		own.mood == changed && label.ends("to in") && rest.count() == 0 && !rest.ends(".") && (own.past || r.changed()):
		t = own
	case label.count() == 1 && label.has("file new"):
	default:
		return
	}
	note := rest[max(0, rest.find(func(i int) bool { return rest[i].isWord() && !rest[i].is("FILE NUM and line lines") })):]
	if rest.has("unchanged untouched pre-existing") || note.at(0).is(negations+" "+modals+" already kept left still skipped same read reviewed") {
		return
	}
	kind := event.FileModified
	if t.mood == changed {
		kind = t.kind
	}
	alone := !note.at(1).isWord() || note.at(1).is("file")
	separated := len(rest) > len(note) && !rest[len(rest)-len(note)-1].isWord()
	switch {
	case note.at(0).is("new created added") && alone && (t.mood == changed || !note.at(0).is("new")):
		kind = event.FileCreated
	case note.at(0).is(deleteVerbs) && alone:
		kind = event.FileDeleted
	case separated && note.changeAt(0), note.count() <= 3 && r.block.introducesChanges():
	case t.mood != changed, note.count() > 0 && !separated && !note.at(0).is("now") && rest.count() > 0 && !rest.at(0).is(", and"):
		return
	case !t.past && note.at(0).is("add create update change remove delete fix replace move rename modify implement refactor extract"):
		return // The imperative marks a plan.
	}
	if rest.at(0).is("→") && rest.at(1).is("FILE") {
		first += 2
	}
	r.files(s, first, kind)
}

// introducesChanges reports whether the first entry under b tells of a change.
func (b *block) introducesChanges() bool {
	if len(b.items) == 0 || !b.items[0].entry || len(b.items[0].words) == 0 {
		return false
	}
	p := b.items[0].words
	return p.changeAt(p.start())
}

// describes reports whether b is in a list that names things and tells of no changes, such as the
// features of a release. There "Refactored parser" is a noun phrase.
func (b *block) describes() bool {
	return b.entry && b.lead != nil && b.mood() == neutral && len(b.lead.items) > 2 && !b.lead.introducesChanges()
}
