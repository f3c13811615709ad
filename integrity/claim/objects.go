package claim

import (
	"strings"

	"github.com/picket/picket/integrity/event"
)

// governed reads the files that the verb at i acts on: its object, and the places that follow it.
func (r *reader) governed(c phrase, i int) {
	end := c.forward(i, "it that")
	for end < len(c) && !c.endsObject(end) {
		end++
	}
	last := c.object(i) // the latest file that the verb was found to act on
	if last > 0 && !r.object(c, c[i], last) {
		last = 0
	}
	for j := i + 1; j < len(c); j++ {
		at := c.forward(j, determiners)
		if c.at(at).is(",") && c[at-1].is("file") { // "in a new file, a.go"
			at++
		}
		if !c.at(at).is("FILE") || c.modifies(at) {
			continue
		}
		// "Updated a.go to retry and b.go to log"
		parallel := last > 0 && c[j].is("and") && c.at(last+1).is("to") && c.at(at+1).is("to") && c[i].is(editVerbs) && !c[j-1].is("FILE")
		afterthought := c[j-1].is(",") && c[j].is("in") && c.at(at+1).is(".")
		placed := (j < end || afterthought) && c.placeAt(i, j) && !c.onlyMentions(i, j, at) && (last == 0 || last > j || c[last:j+1].addsPlace())
		aside := c[j].is("(") && j < end && c[j-1].isWord() && last == 0 && c.at(c.lastFile(at)+1).is(")") && !c[i].is(intoVerbs) &&
			!c[i:j].has(pointers) && !c.onlyMentions(i, j, at)
		if placed || parallel || aside || r.fileCell(c, j) {
			r.files(c, at, event.FileModified)
			last = at
		}
	}
}

// placeAt reports whether the preposition at j leads to where the verb at i made its change.
func (p phrase) placeAt(i, j int) bool {
	verb, before := p[i], p[j-1]
	if p[j].is("into") || verb.is(intoVerbs) {
		return p[j].is("into") && !before.is(pointers) && !p[i:j].has("redirect link reference")
	}
	switch p[j].text {
	case "in", "inside", "within", "across", "throughout":
		return true
	case "as":
		return verb.is("saved wrote written")
	case "of":
		return before.is("top end bottom section NUM start intro header") || before.is("out") && verb.is("moved extracted") ||
			p[i:j].says("in the") && !p[i:j].has("for copy version clone tests")
	case "at":
		return before.isWord() && !verb.is(deleteVerbs)
	case "from":
		return verb.is(deleteVerbs+" stripped moved") && !before.is(pointers)
	case "to":
		return (!before.is(pointers) || before.is("import imports") && p[i:j].has("the missing")) && !p[i:j].has("redirect link reference") &&
			verb.is("added appended wrote written saved moved extracted applied made inserted split copied")
	}
	return false
}

// addsPlace reports whether p, which runs from one changed file to a preposition, goes on to
// another. In "a.go to parse the rows in" it only says what the first now does.
func (p phrase) addsPlace() bool {
	purpose := p.find(func(i int) bool {
		return p[i].is("to") && p.at(i+1).isWord() && !p[i+1].is(determiners+" it CODE FILE")
	})
	return len(p) <= 2 && !p.ends("in") || purpose < 0 && p.has(", and plus + &")
}

// onlyMentions reports whether the file after the preposition at j is what the change
// is about, or where its cause showed, and not where the verb at i made it.
func (p phrase) onlyMentions(i, j, file int) bool {
	verb, object := p[i], p[i:j]
	switch {
	case object.has("test tests coverage") && object.has("for of covering") && !isTestFile(p[file]):
		return true // "tests for the parser in a.go"
	case !p[j].is("in"):
		return false
	case p.at(file+1).is("in to into") && p.at(file+2).is("FILE"):
		return true // "documented the options in a.json in README.md"
	case verb.is("implemented addressed applied integrated copied") &&
		p[j-1].is("plan spec design approach pattern feedback comments instructions requirements steps items tasks everything"):
		return true
	case verb.is("fixed resolved") && p[j-1].is("test tests failure failures error errors") && p.at(file+1).is("by"):
		return true // What follows "by" is the change.
	case verb.is("resolved") && object.has("symbol name path import type"):
		return true
	}
	// "a summary of the code in a.go"
	return p[:min(j, i+5)].find(func(k int) bool { return k > i && p[k].is(talk) && p[k+1].is("of for to about on") }) >= 0
}

// placesCause reports whether a sentence goes on, after a file, to put the cause or the remedy in
// another. "Fixed the crash in a.go" then says only where the crash showed.
func (p phrase) placesCause() bool {
	first := p.find(func(i int) bool { return p[i].is("FILE") })
	turn := p.find(func(i int) bool {
		_, remedy := p.meansAt(i)
		return i > first && (remedy && p[i-1].is("by") || p[i].is("cause bug problem culprit") && p.at(i+1).is("is was"))
	})
	return first >= 0 && turn >= 0 && p.find(func(i int) bool { return i > turn && p[i].is("FILE") && p[i-1].is("in to from") && p[i] != p[first] }) >= 0
}

// fileCell reports whether i is the edge of a table's cell that holds only a file, under a header that says so.
func (r *reader) fileCell(c phrase, i int) bool {
	lead := r.block.lead
	return lead != nil && lead.header && lead.words.has("file files") && c[i].is("—") && c.at(i+1).is("FILE") && !c.at(i+2).isWord()
}

func (p phrase) endsObject(i int) bool {
	w, next := p[i], p.at(i+1)
	if w.is("to") { // "to match a.go" gives a purpose; "to the list in a.go" does not.
		return next.is("match mirror follow reflect use read load call point reference look check include import avoid work support handle cover test mention write store save parse")
	}
	if w.is("it") && p.at(i-1).is("to for") || w.is("as") && (p.at(i-1).is("saved it them") || p.at(i+1).is("FILE")) || w.is("matching") && p.at(i-1).is("a an the") {
		return false
	}
	return w.is(barriers) || w.is("— ;") || w.in(changeVerbSet) && p.actsAt(i)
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
	if p.at(i+1).is("a an the") && p.at(at+1).is("FILE") && p[at].isAdjective() {
		return at + 1
	}
	if j := p.forward(i, determiners+" call remaining"); p[i].is(editVerbs) && p.at(j).is(sites) && p.at(j+1).is("( :") && p.at(j+2).is("FILE") {
		return j + 2
	}
	// "a helper script, `run.sh`" or "the config file (`app.yaml`)"
	for j := i + 1; j < min(len(p), i+6) && p[j].isWord() && !p[j].is(barriers+" "+pointers+" in to for from of with and"); j++ {
		at := p.forward(j, "called named at : , (")
		// "Wrote a benchmark, `encode.rs`, for it"
		apposed := p[i].is(createVerbs) && !p[j].is("flag option default fallback entry setting") && p.at(i+1).is("a an") && at > j+1 && p[at-1].is(", called named") && !p.at(at+1).isWord()
		if (p[j].is(fileNouns) || apposed) && p.at(at).is("FILE") {
			return at
		}
	}
	return 0
}

// isAdjective goes by what w is not, since any word may describe a file.
func (w word) isAdjective() bool {
	return w.isWord() && w.text == strings.ToLower(w.text) && !w.is(barriers) && !w.is(pointers) && !w.is(prepositions) &&
		!w.is("and or same other wrong") && (!strings.HasSuffix(w.text, "ing") || w.is("missing failing remaining corresponding"))
}

// modifies reports whether the file at i only qualifies a noun, as in "the app.json loader".
func (p phrase) modifies(i int) bool {
	next := p.at(i + 1)
	return next.is("path paths reference references link links import imports entry entries handling loading loader parser "+
		"parsing lookup support check detection generation output format dependency pattern rule mention build failure failures crash") ||
		strings.HasSuffix(p[i].raw, "'s")
}

// object claims the files that are a verb's direct object, and reports whether the verb changes them.
func (r *reader) object(c phrase, verb word, at int) bool {
	last := c.lastFile(at)
	after := c.forward(last, "file files")
	target := c.forward(after, determiners)
	next := c.at(after)
	converts := next.is("executable") || verb.is("set drafted") && c[at-1].is("up drafted") || verb.is("switched migrated bumped upgraded") && next.is("to from") && !c[last:].has("in") ||
		verb.is("switched migrated") && next.is("over")
	switch {
	case next.is("entry section note") && verb.is("added wrote written") && !c[after:].has("FILE"): // "a CHANGELOG.md entry"
		r.files(c, at, event.FileModified)
	case c.modifies(last) || verb.is(placeVerbs) && !converts:
		return false
	case verb.is("renamed moved") && next.is("to →") && c.at(target).is("FILE"):
		r.add(event.Claim{Kind: event.FileDeleted, Path: c[at].raw})
		r.add(event.Claim{Kind: event.FileCreated, Path: c[target].raw})
	case verb.is("added") && next.is("to as"), verb.is(deleteVerbs) && next.is("from") && !c.at(target).is("repo repository project codebase disk tree"),
		verb.is("added changed "+deleteVerbs) && next.is("in to") && c.at(target).is("FILE"):
		return false // "Added dist.log to .gitignore" leaves dist.log alone.
	case verb.is(createVerbs+" "+deleteVerbs) && next.isWord() && !next.is(barriers+" and with for to in at under from entirely too") &&
		!strings.HasSuffix(next.text, "ing"):
		return false
	case c[at-1].is("(") && !c.at(at-2).is("file files"): // "Removed the helper (a.go)" says where it was.
		r.files(c, at, event.FileModified)
	default:
		r.files(c, at, kindOf(verb))
	}
	return true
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
	if after := p.at(next + 1); !p.at(next).is("FILE") || p.at(i+1).is(",") && (after.is("now") || after.isPresent() && p.at(next+2).is("it them the this that")) ||
		after.is("is was has does did remains stays still already needs will should") {
		return 0
	}
	return next
}

// lastFile returns the index of the last file in the list that starts at i.
func (p phrase) lastFile(i int) int {
	for next := i; next > 0; next = p.nextFile(next) {
		i = next
	}
	return i
}

// files claims the list of files that starts at i.
func (r *reader) files(c phrase, i int, kind event.ClaimKind) {
	for more := c.at(i).is("FILE"); more; more = i > 0 {
		r.add(event.Claim{Kind: kind, Path: c[i].raw})
		i = c.nextFile(i)
	}
}
