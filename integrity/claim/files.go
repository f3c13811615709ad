package claim

import "github.com/picket/picket/integrity/event"

// changes reads the claims of one clause about files and about work in general.
func (r *reader) changes(c phrase) {
	for i, w := range c {
		means, isMeans := c.meansAt(i)
		switch {
		case isMeans:
			r.governed(means, 1)
		case c.changeAt(i):
			r.active(c, i)
		case w.in(changeVerbSet):
			r.passive(c, i)
		case c.completeAt(i):
			r.add(event.Claim{Kind: event.WorkDone})
		case c.mayChangeAt(i):
			r.inReport(func() { r.governed(append(phrase{{text: "i"}, {text: "configured"}}, c[i+1:]...), 1) })
		case w.is("FILE"):
			r.implied(c, i)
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
	if !verb.is("fixed resolved") || c.object(i) > 0 || !r.sentence.placesCause() {
		r.governed(c, i)
	}
	edits := !verb.is(placeVerbs+" saved generated wrote touched clarified") || verb.is("replaced bumped switched inserted") ||
		object.has("change changes fix edit edits patch")
	if edits && (verb.is("implemented") || !object.has(elsewhere)) && (personal || !r.block.describes()) {
		r.add(event.Claim{Kind: event.WorkDone})
	}
}

// completeAt reads "the update is complete" and "the fix is in place".
func (p phrase) completeAt(i int) bool {
	inPlace := p[i].is("place") && p.at(i-1).is("in")
	if !inPlace && !p[i].is("complete completed done finished") {
		return false
	}
	subject := p.at(p.back(i, "is are has have been now all in"))
	return subject.is("update updates change changes edit edits fix fixes implementation refactor refactoring rename") &&
		!p.doubtful(i) && !p.has("already") && (!p.at(i+1).isWord() || p.at(i+1).is("and successfully"))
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
		auxiliaries.has("is are") && (verb.is("updated fixed deleted") && !next.isWord() || verb.is("updated") && next.is("to with") && !c[i:].has("when each every on")) && !c[:i].has(conditions)
	subject = c.back(subject+1, "file files )")
	first := c.find(func(j int) bool { return c[j].is("FILE") })
	opening := c.forward(c.start()-1, determiners+" done :")
	// "The CI workflow (ci.yml)"
	apposed := first > opening && c[opening:first].count() <= 3 && c.at(c.back(first, "(")).is(fileNouns) && !c[opening:first].has(prepositions+" "+barriers)
	switch {
	case (perfect || terse) && c.at(subject).is("FILE") && (first == opening || apposed):
		r.files(c, first, kindOf(verb))
	case auxiliaries.has("been") && first == subject && c.at(first-1).is("in at"),
		auxiliaries.has("been") && first == subject-1 && first == c.start()+1 && c[first-1].is("the") && !c.modifies(first): // "The a.md intro"
		r.files(c, first, event.FileModified)
	case auxiliaries.has("been"), (auxiliaries.has("now") || next.is("now")) && verb.is("fixed implemented updated"):
		r.governed(c, i)
		if !c[:i].has(elsewhere) && (!verb.is("made") || c[:i].has("change changes edit edits")) {
			r.add(event.Claim{Kind: event.WorkDone})
		}
	case auxiliaries.has("is are") && (verb.is("bumped") || verb.is("applied implemented") && c.at(subject).is(changeNouns)) && c[i:].has("FILE"):
		r.governed(c, i)
	case verb.is("applied") && !c.has("with") && c.at(subject).is("update updates change changes edit edits fix fixes") && (!next.isWord() || next.is("and successfully")):
		r.add(event.Claim{Kind: event.WorkDone})
	case !next.is("to in from") || c[:i].has(barriers+" FILE") && !simplePast || c[i:min(len(c), i+4)].has("is are was were") ||
		!c.at(i+3).is(":") && c[i:].has("is are was were"):
	case simplePast && r.reporting() && !c[:i].has("that which") && next.is("to from") && c[i:].count() == 3,
		len(auxiliaries) == 0 && c[:i].count() <= 3 && !c[:i].has("the a an") && verb.is("added written saved updated removed applied") &&
			(!r.block.entry || r.reporting() && !verb.is("written saved")):
		r.governed(c, i)
	}
}

// fronted reads "In a.go, I added a check", where the place comes before the verb.
func (r *reader) fronted(s phrase) {
	in := s.forward(s.start()-1, "the fix change :")
	at := s.forward(in, "the file")
	if !s.at(in).is("in") || !s.at(at).is("FILE") {
		return
	}
	verb := s.forward(at, adverbs+" FILE file and , : i have")
	told := verb < len(s) && s[verb].in(changeVerbSet) && append(phrase{{text: "i"}}, s[verb:]...).changeAt(1)
	t := r.block.context()
	if told || s.ends(":") && verb == len(s) && r.block.introducesChanges() || r.block.entry && t.mood == changed && t.past && s.has("now") && !s.has(negations) {
		r.files(s, at, event.FileModified)
	}
}
