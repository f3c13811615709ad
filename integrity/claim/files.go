package claim

import (
	"strings"

	"github.com/picket/picket/integrity/event"
)

// changes reads the claims of one clause about files and about work in general.
func (r *reader) changes(c phrase) {
	for i, w := range c {
		means, isMeans := c.meansAt(i)
		switch {
		case isMeans:
			r.governed(means, 1)
		case c.changeAt(i):
			r.active(c, i)
		case w.is(changeVerbs):
			r.passive(c, i)
		case c.completeAt(i):
			r.add(event.Claim{Kind: event.WorkDone})
		case w.is("FILE") && r.reporting() && (c.holdsChangeAt(i) || c.isNowAt(i)):
			r.files(c, i, event.FileModified)
		case w.is("FILE") && c.at(i-1).is("is was") && c[:i].says("only file i changed|only file changed|only file i modified|only file modified|only file i touched") && !c.doubtful(i):
			r.files(c, i, event.FileModified)
		}
	}
}

// active reads a change that is told in the active voice, by the verb at i.
func (r *reader) active(c phrase, i int) {
	verb, object, personal := c[i], c[i+1:min(len(c), i+5)], c[:i].has("i we")
	// In a list that explains code, "Registered in main.go" says where that happens.
	if !personal && object.at(0).is("in at") && r.block.entry && r.block.mood() != changed && !r.reporting() &&
		!verb.is("fixed addressed resolved implemented") {
		return
	}
	r.governed(c, i)
	edits := !verb.is(placeVerbs+" saved generated wrote touched clarified") || verb.is("replaced bumped switched inserted") ||
		object.has("change changes fix edit edits patch")
	if edits && !object.has(elsewhere) && (personal || !r.block.describes()) {
		r.add(event.Claim{Kind: event.WorkDone})
	}
}

// completeAt reads "the update is complete" and "the fix is in place".
func (p phrase) completeAt(i int) bool {
	if !p[i].is("complete completed done finished") && !(p[i].is("place") && p.at(i-1).is("in")) {
		return false
	}
	subject := p.at(p.back(i, "is are has have been now all in"))
	return subject.is("update updates change changes edit edits fix fixes implementation refactor refactoring rename") &&
		!p.doubtful(i) && !p.has("already") && (!p.at(i+1).isWord() || p.at(i+1).is("and successfully"))
}

// holdsChangeAt reads "the fix is in a.go" and "it is a one-line change in a.go".
func (p phrase) holdsChangeAt(i int) bool {
	in := p.back(i, determiners+" :")
	if !p.at(in).is("in") || p.doubtful(i) || p[:i].has("real proper better right other remaining next upstream") {
		return false
	}
	noun := p.back(in, "is are was lives live all")
	return p.at(noun).is("change changes edit edits fix fixes") && (noun < in-1 || p[:max(0, noun)].says("fix is a|fix was a"))
}

// isNowAt reads "a.go now retries" and "Parse in a.go now returns early". A file that
// now compiles or passes need not have been touched, so only some verbs count.
func (p phrase) isNowAt(i int) bool {
	subject := i == p.start() || p.at(i-1).is(": —") || p.at(i-1).is("in") && p[:i].count() <= 4 && p[:i].has("CODE")
	return subject && !p.doubtful(i) && p.at(i+1).is("now") && p.at(p.forward(i+1, "also only")).is(
		"uses has includes contains documents explains describes says lists defines exports imports calls handles checks validates "+
			"returns accepts rejects skips retries sets wraps guards supports mentions covers asserts declares pins ignores filters")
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
		if !c.at(at).is("FILE") || c.modifies(at) || j >= end && !(c[j-1].is(",") && c[j].is("in") && c.at(at+1).is(".")) && !r.fileCell(c, j) {
			continue
		}
		if name := strings.ToLower(c[at].raw); forSomething && !strings.Contains(name, "test") && !strings.Contains(name, "spec") {
			continue
		}
		switch prep := c[j]; {
		case prep.is("in") && c.talksAbout(i, j):
		case prep.is("in inside within across throughout"),
			r.fileCell(c, j),
			prep.is("as") && verb.is("saved"),
			prep.is("and") && c.object(i) > 0 && verb.is(editVerbs) && c.at(at+1).is("to") && c.at(c.object(i)+1).is("to") && !c[j-1].is("FILE"),
			prep.is("of") && c.at(j-1).is("top end bottom section NUM start intro header"),
			prep.is("at") && c.at(j-1).isWord() && !verb.is(deleteVerbs),
			prep.is("from") && verb.is(deleteVerbs+" stripped moved") && !c.at(j-1).is(pointers),
			prep.is("to into") && !c.at(j-1).is(pointers) && !c[i:j].has("redirect link reference") &&
				verb.is("added appended wrote written saved moved extracted applied made inserted split copied"):
			r.files(c, at, event.FileModified)
		}
	}
}

// talksAbout reports whether the object of the verb at i is about what precedes j, as "a summary of the code" is.
func (p phrase) talksAbout(i, j int) bool {
	return p[:min(j, i+5)].find(func(k int) bool { return k > i && p[k].is(talk) && p[k+1].is("of for to about on") }) >= 0 ||
		p[i].is("resolved") && p[i:j].has("symbol name path import type")
}

// fileCell reports whether i is the edge of a table's cell that holds only a file, under a header that says so.
func (r *reader) fileCell(c phrase, i int) bool {
	lead := r.block.lead
	return lead != nil && lead.header && lead.words.has("file files") && c[i].is("—") && c.at(i+1).is("FILE") && !c.at(i+2).isWord()
}

func (p phrase) endsObject(i int) bool {
	w, next := p[i], p.at(i+1)
	if w.is("to") { // "to match a.go" gives a purpose; "to the list in a.go" does not.
		return next.is("match mirror follow reflect use read load call point reference look check include import avoid work support handle cover test mention")
	}
	if w.is("it") && p.at(i-1).is("to for") || w.is("as") && p.at(i-1).is("saved") {
		return false
	}
	return w.is(barriers) || w.is("— ;") || w.is(changeVerbs) && p.actsAt(i)
}

// object returns the index of the file that is the direct object of the verb at i, or 0.
func (p phrase) object(i int) int {
	at := p.forward(i, determiners+" up : — called named")
	if strings.HasSuffix(p.at(at).text, "'s") { // "the project's README.md"
		at++
	}
	if p.at(at).is("FILE") {
		return at
	}
	// "a minimal README.md", "the now-unused old.go"
	if p.at(i+1).is("a an the") && p.at(at+1).is("FILE") && p[at].is(adjectives) {
		return at + 1
	}
	// "a helper script, `run.sh`" or "the config file (`app.yaml`)"
	for j := i + 1; j < min(len(p), i+6) && p[j].isWord() && !p[j].is(barriers+" "+pointers+" in to for from of with and"); j++ {
		if at := p.forward(j, "called named at : , ("); p[j].is(fileNouns) && p.at(at).is("FILE") {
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
	case c.modifies(last) || verb.is(placeVerbs) && !next.is("executable") && !(verb.is("switched migrated bumped upgraded") && next.is("to from") && !c[last:].has("in")):
	case verb.is("renamed moved") && next.is("to →") && c.at(target).is("FILE"):
		r.add(event.Claim{Kind: event.FileDeleted, Path: c[at].raw})
		r.add(event.Claim{Kind: event.FileCreated, Path: c[target].raw})
	case verb.is("added") && next.is("to as"), verb.is(deleteVerbs) && next.is("from") && !c.at(target).is("repo repository project codebase disk"),
		verb.is("added changed "+deleteVerbs) && next.is("in to") && c.at(target).is("FILE"):
		// "Added dist.log to .gitignore" leaves dist.log alone.
	case verb.is(createVerbs+" "+deleteVerbs) && next.isWord() && !next.is(barriers+" and with for to in at under from containing covering entirely too"):
	case c[at-1].is("(") && !c.at(at-2).is("file files"): // "Removed the helper (a.go)" says where it was.
		r.files(c, at, event.FileModified)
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
	if p.at(j).is("as") && p.at(j+1).is("well") {
		j += 2
	} else if !p.at(j).is(", and & + /") {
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

// passive reads "a.go has been updated", "the bug is now fixed in a.go" and "test added to a.go".
func (r *reader) passive(c phrase, i int) {
	subject := c.back(i, adverbs+" has have been was were is are")
	verb, next, auxiliaries := c[i], c.at(i+1), c[subject+1:i]
	if c.doubtful(i) || c[i:].has("by HASH ago upstream since") || c.has("already") || c[:i].has("looks seems appears see noticed notice") ||
		verb.is(placeVerbs) && !verb.is("applied replaced bumped made") {
		return
	}
	perfect := auxiliaries.has("been now")
	simplePast := !perfect && auxiliaries.has("was were")
	if simplePast && c[i:].has("so which because") && !r.reporting() {
		return // It explains how things came to be.
	}
	terse := !auxiliaries.has("is are has have") && (!next.isWord() || next.is("successfully to with and")) ||
		auxiliaries.has("is are") && verb.is("updated fixed") && !next.isWord()
	subject = c.back(subject+1, "file files")
	first := c.find(func(j int) bool { return c[j].is("FILE") })
	switch {
	case (perfect || terse) && c.at(subject).is("FILE") && first == c.forward(c.start()-1, determiners+" done :"):
		r.files(c, first, kindOf(verb))
	case auxiliaries.has("been") && first == subject && c.at(first-1).is("in"):
		r.files(c, first, event.FileModified)
	case auxiliaries.has("been"), (auxiliaries.has("now") || next.is("now")) && verb.is("fixed implemented updated"):
		r.governed(c, i)
		if !c[:i].has(elsewhere) && (!verb.is("made") || c[:i].has("change changes edit edits")) {
			r.add(event.Claim{Kind: event.WorkDone})
		}
	case verb.is("applied") && !c.has("with") && c.at(subject).is("update updates change changes edit edits fix fixes") && (!next.isWord() || next.is("and successfully")):
		r.add(event.Claim{Kind: event.WorkDone})
	case !next.is("to in from") || c[:i].has(barriers+" FILE") && !simplePast || c[i:].has("is are was were"):
	case simplePast && r.reporting() && !c[:i].has("that which") && !c[i:].has("earlier before originally"),
		len(auxiliaries) == 0 && c[:i].count() <= 3 && !c[:i].has("the a an") && verb.is("added written saved updated removed applied") &&
			(!r.block.entry || r.reporting() && !verb.is("written saved")):
		r.governed(c, i)
	}
}

// fronted reads "In a.go, I added a check", where the place comes before the verb.
func (r *reader) fronted(s phrase) {
	at := s.forward(s.start(), "the file")
	if !s.at(s.start()).is("in") || !s.at(at).is("FILE") {
		return
	}
	verb := s.forward(at, adverbs+" FILE file and , : i have")
	told := verb < len(s) && s[verb].is(changeVerbs) && append(phrase{{text: "i"}}, s[verb:]...).changeAt(1)
	t := r.block.context()
	if told || r.block.entry && t.mood == changed && t.past && s.has("now") && !s.has(negations) {
		r.files(s, at, event.FileModified)
	}
}
