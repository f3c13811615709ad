package claim

import "github.com/picket/picket/integrity/event"

// An entry names files and leaves the verb to its surroundings: a lead-in above it, a label before it, or a note after or under it.
type entry struct {
	label phrase // before the first file
	rest  phrase // after it
	note  phrase // the part of rest after any further files and line numbers
}

func entryOf(s phrase, first int) entry {
	rest := s[first+1:]
	start := rest.find(func(i int) bool {
		counts := rest[i].is("NUM") && rest.at(i+1).isWord() && !rest[i+1].is("and line lines") && !rest.at(i-1).is("line lines")
		return rest[i].isWord() && !rest[i].is("FILE NUM and line lines") || counts
	})
	return entry{s[s.start():max(first, s.start())], rest, rest[max(0, start):]}
}

// separated reports whether punctuation stands between the files and the note.
func (e entry) separated() bool {
	return len(e.rest) > len(e.note) && !e.rest[len(e.rest)-len(e.note)-1].isWord()
}

// denied reports whether the entry says that the files were left alone.
func (e entry) denied() bool {
	return e.rest.has("unchanged untouched pre-existing") ||
		e.note.at(0).is(negations+" "+modals+" already kept left still skipped same read reviewed verified checked") && !e.note.nowDoes(0)
}

// tells reports whether the note goes on with what the file does: "a.go retries on 503".
func (e entry) tells() bool {
	return e.label.count() == 0 && (e.note.at(0).isPresent() && !e.note.at(0).is("stays remains keeps needs") || e.note.nowDoes(0))
}

// topic returns what the entry's label and its lead-in's topic t make of it, or false if the label is no label.
func (e entry) topic(t topic, reporting bool) (topic, bool) {
	label := e.label
	switch own := (&block{words: label}).topic(); {
	case label.count() == 0, label.count() <= 4 && label.ends("( —") && !label.has(negations):
	case t.past && label.count() <= 5 && label.ends("in") && (e.rest.count() == 0 || e.rest.at(0).is(": —")) &&
		!label.has(barriers+" "+pointers+" "+negations+" "+changeVerbs+" uses use reuses reads matches follows mirrors same lives stays remains"):
	case own.mood == changed && label.ends(": —"),
		own.mood == changed && label.ends("to in") && e.rest.count() == 0 && !e.rest.ends(".") && (own.past || reporting):
		return own, true
	case label.count() == 1 && label.has("file new"):
	default:
		return t, false
	}
	return t, true
}

// titled reports whether the label says what the file is: "New test (a_test.go)", "Fix: a.go".
func (e entry) titled() bool {
	label := e.label
	return label.ends(": (") && !e.rest.at(0).isWord() && !e.rest.has(modals) &&
		(label.count() == 1 && label.has("fix new") || label.count() == 2 && label[0].is("new") && label[1].is(fileNouns))
}

// listedFiles reads a sentence that opens a block as an entry.
func (r *reader) listedFiles(s phrase) {
	first := s.find(func(i int) bool { return s[i].is("FILE") })
	if first < 0 {
		return
	}
	b, e := r.block, entryOf(s, first)
	if e.rest.at(0).is("→") && e.rest.at(1).is("FILE") {
		first += 2
	}
	t := b.context()
	if !b.entry && t.mood == changed && b.lead.level == 0 {
		t = topic{}
	}
	kind := event.FileModified
	claim := func() { r.files(s, first, kind) }
	if t.mood <= changed && e.titled() {
		r.inReport(claim)
	}
	t, ok := e.topic(t, r.reporting())
	if !ok || e.denied() || r.plans && !t.past {
		return
	}
	if t.mood == changed {
		kind = t.kind
	}
	note, list := e.note, list{b.lead, b.level}
	alone := !note.at(1).isWord() || note.at(1).is("file")
	plain := !note.has(negations + " " + modals + " fine ok correct looks")
	switch {
	case note.at(0).is("new created added") && alone && (t.mood == changed || !note.at(0).is("new") || r.reporting()):
		kind = event.FileCreated
	case note.at(0).is(deleteVerbs) && alone:
		kind = event.FileDeleted
	case e.separated() && note.changeAt(0), note.count() <= 3 && b.introducesChanges():
	case b.entry && e.tells() && t.past:
	case b.entry && b.lead.titlesFiles() && s.count() == 1 && r.reporting():
	case !t.past && note.at(0).is("add create update change remove delete fix replace move rename modify implement refactor extract"):
		return // The imperative marks a plan.
	case t.mood == changed && (note.count() == 0 || e.separated() || note.at(0).is("now with") || e.rest.at(0).is(", and")):
	case t.mood == changed && b.entry && e.tells(),
		t.mood == neutral && e.separated() && e.label.count() == 0 && note.at(0).is("new now") && !note.has("i is are") && plain:
		r.inReport(func() {
			r.changed[list] = true
			claim()
		})
		return
	case t.mood == neutral && plain && (e.separated() && e.label.count() == 0 || b.level > 0 && note.count() == 0):
		r.peers = append(r.peers, r.deferred(func() {
			if r.changed[list] {
				claim()
			}
		}))
		return
	default:
		return
	}
	r.changed[list] = true
	claim()
}

// A list is the entries, or the headings of one level, under one lead-in.
// If one of them is a changed file, so are the other files that head one.
type list struct {
	lead  *block
	level int
}

// titlesFiles reports whether b is the bare title "Files".
func (b *block) titlesFiles() bool { return b != nil && b.words.count() == 1 && b.words.has("files") }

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
