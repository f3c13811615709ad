package claim

import (
	"slices"

	"github.com/picket/picket/integrity/event"
)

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
	case t.past && label.count() <= 5 && label.ends("in") && rest.count() == 0 &&
		!label.has(barriers+" "+pointers+" "+negations+" "+changeVerbs+" uses use reuses reads matches follows mirrors same lives stays remains"):
	case own.mood == changed && label.ends(": —"),
		own.mood == changed && label.ends("to in") && rest.count() == 0 && !rest.ends(".") && (own.past || r.reporting()):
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
	case note.at(0).is("new created added") && alone && (t.mood == changed || !note.at(0).is("new") || r.reporting()):
		kind = event.FileCreated
	case note.at(0).is(deleteVerbs) && alone:
		kind = event.FileDeleted
	case separated && note.changeAt(0), note.count() <= 3 && r.block.introducesChanges():
	case separated && label.count() == 0 && r.block.entry && r.reporting() && r.block.summarises() && !note.has(negations+" "+modals+" fine ok correct looks"):
	case t.past && label.count() == 0 && note.at(0).is("adds drops removes documents passes covers wires updates renames switches replaces introduces"):
	case r.block.entry && r.block.lead.titlesFiles() && s.count() == 1 && r.reporting():
	case t.mood != changed, note.count() > 0 && !separated && !note.at(0).is("now with") && rest.count() > 0 && !rest.at(0).is(", and"):
		return
	case !t.past && note.at(0).is("add create update change remove delete fix replace move rename modify implement refactor extract"):
		return // The imperative marks a plan.
	}
	if rest.at(0).is("→") && rest.at(1).is("FILE") {
		first += 2
	}
	r.files(s, first, kind)
}

// titlesFiles reports whether b is the bare title "Files".
func (b *block) titlesFiles() bool { return b != nil && b.words.count() == 1 && b.words.has("files") }

// summarises reports whether b is in a summary of edits: one in which some entry says outright what is new.
func (b *block) summarises() bool {
	if b.lead == nil || b.mood() != neutral || !b.lead.words.has("summary") {
		return false
	}
	return slices.ContainsFunc(b.lead.items[:min(len(b.lead.items), 20)], func(item *block) bool {
		p := item.words
		note := p.forward(p.start(), ": —")
		return p.heads() && note < len(p) && (p[note].is("new now") && !p.has("i is are") || p.changeAt(note))
	})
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
