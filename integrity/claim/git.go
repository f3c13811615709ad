package claim

import (
	"strings"

	"github.com/picket/picket/integrity/event"
)

// work are the nouns for what is committed or pushed.
const work = "change changes fix fixes work edits update updates everything it them all both this that these commit commits " +
	"branch tag files code FILE HASH"

// gitWork reads the claims of one clause about commits, pushes and pull requests.
func (r *reader) gitWork(c phrase) {
	for i, w := range c {
		next := c.at(i + 1)
		switch {
		case w.is("committed amended") && (c.doneAt(i) || c.endsWithAt(i)) && !next.is("by") && !c.otherCommitAt(i):
			if c[:i].has("i") || !next.isWord() || next.is(work+" as to and in on with the your my a only just docs tests locally successfully now separately together NUM CODE QUOTE") {
				r.commit(c, i)
			}
		case w.is("commit commits") && c.madeAt(i):
			r.commit(c, i)
		case w.is("commit") && i == c.start() && next.is(": HASH") && c.at(c.forward(i, ":")).is("HASH") && r.block.mood() != others &&
			(next.is(":") || c[i:].has("created")) && r.seen[event.Claim{Kind: event.Committed}]:
			r.commit(c, i)
		case w.is("commit") && c.back(i, "the") < c.start() && next.is(": is") && c.at(i+2).is("HASH") && r.block.mood() != others:
			r.inReport(func() { r.commit(c, i) })
		case w.is("HASH") && c.at(i-1).is("in") && i-2 == c.start() && c[i-2].is("done fixed addressed") && r.block.mood() < others && !c.has("upstream already"):
			r.commit(c, i-1)
		case w.is("pushed force-pushed") && c.doneAt(i) && c.pushAt(i) && !c[i:min(len(c), i+5)].has("by"):
			r.add(event.Claim{Kind: event.Pushed, Ref: c.branch(i)})
		case w.is("squashed cherry-picked") && c.actsAt(i) && c[i:].says("into one|into a single|as new|as HASH") && !c[i:].has("your"):
			r.commit(c, i+c[i:].find(func(j int) bool { return c[i+j].is("into as") }))
		case w.is("push") && (c.back(i, "the") < c.start() && next.is("succeeded successful complete completed") || c[i:].startsWith("push went through") && !c.doubtful(i)),
			w.is("up") && next.is("on") && c.at(i-1).is("is are") && c[:i].has("commit commits") && strings.HasPrefix(c.at(i+2).raw, "origin") && !c.doubtful(i):
			r.add(event.Claim{Kind: event.Pushed})
		case w.is("pr") || w.is("request") && c.at(i-1).is("pull merge"):
			r.pullRequest(c, i)
		}
	}
}

// endsWithAt reads a last "committed" that has no subject: "Tests pass, committed as 1a2b3c4", "It is bumped and committed".
func (p phrase) endsWithAt(i int) bool {
	if !p.at(i-1).is(", and") || p.doubtful(i) || p.has("already you") {
		return false
	}
	return p.at(i+1).is("as") && p.at(i+2).is("HASH") && p[:i].has(successes) || !p.at(i+1).isWord() && p[:i].has("bumped fixed resolved")
}

// otherCommitAt tells "committed to the idea" and "committed the transaction" from what is done in git.
func (p phrase) otherCommitAt(i int) bool {
	object := p[i:min(len(p), i+4)].find(func(j int) bool { return p[i+j].is("transaction transactions session offset offsets") })
	return p.at(i+1).is("to") && p.at(i+2).is("the a") && !p[i:].has("branch repo repository") ||
		object > 0 && (!p.at(i+object+1).isWord() || p.at(i+object+1).is(prepositions+" and so before after when once manually explicitly")) && !p[i:].has("HASH")
}

// doneAt reports whether the participle at i tells of the agent's work, in either voice.
func (p phrase) doneAt(i int) bool {
	if p.actsAt(i) {
		return true
	}
	subject := p.back(i, "is are was were has have been now also successfully fully , and staged committed tested")
	auxiliaries := p[subject+1 : i]
	switch {
	case p.doubtful(i) || p.has("already") || p[:i].has("you") || p[i:].has("every each whenever automatically when"):
		return false
	case auxiliaries.has("is are been") && !p.has("was were") && (p[i:].startsWith("committed and pushed") || p[:i+1].says("committed and pushed") ||
		p[i:min(len(p), i+4)].has("HASH")):
		return true
	case p.at(subject).is("done complete") && p.at(i-1).is("and"): // "Task 4 is done and committed"
		return true
	case !p.at(subject).is(work + " CODE tags merge"):
		return false
	case p.at(subject).is("FILE CODE files code it this that") && p[i].is("committed"): // "go.sum is committed" describes the repository.
		return auxiliaries.has("been now") || p.at(i+1).is("now") || p.announces()
	}
	return len(auxiliaries) > 0 && p[:subject].count() <= 6 && !p[:subject].has("a an each") || p[:i].count() <= 2
}

// madeAt reports whether the commit at i is one that the agent says it made.
func (p phrase) madeAt(i int) bool {
	if p.doubtful(i) || p.at(i+1).is("message messages hook hooks history") {
		return false
	}
	if after := p.at(p.forward(i, "is was were has have been HASH")); after.is("successful succeeded") || after.is("created") && !p.at(i+1).is("is") || after.is("done") || after.is("land landed") && p[:i].has("all both") || p[i:].says("commit went through") {
		return !p[i:].has("by when") && !p[:i].has("a each that")
	}
	verb := p.back(i, "a an the one two three four five NUM new single empty separate follow-up initial first second merge git local into in as")
	if p.at(verb + 1).is("into") { // "split the work into three commits"
		verb = p[:verb+1].find(func(j int) bool { return p[j].is("split squashed grouped organized") })
	}
	if p.at(verb).is("created made split squashed grouped organized") && (p.actsAt(verb) || verb == p.start()) ||
		p.at(i-1).is("new") && p.at(verb).is("pushed with") && p.actsAt(p.find(func(j int) bool { return isPast(p[j]) || j == verb })) {
		return true
	}
	// "Fixed the race in commit 1a2b3c4"
	return p.at(i+1).is("HASH") && p[max(0, verb):i].has("in as") && !p[:i].has(barriers+" introduced") &&
		p.find(func(j int) bool { return p.changeAt(j) }) >= 0
}

func (r *reader) commit(c phrase, i int) {
	r.add(event.Claim{Kind: event.Committed})
	for j := i + 1; j < len(c) && !c[j].is("top after before since from reverts replacing was"); j++ {
		if c[j].is("HASH") {
			r.add(event.Claim{Kind: event.Committed, Ref: c[j].raw})
		}
	}
}

// listedCommit reads a hash that opens an entry or a sentence after the agent has said that it committed.
func (r *reader) listedCommit(s phrase) {
	first := s.at(s.start())
	if !first.is("HASH") || !r.block.entry || r.block.lead == nil {
		return
	}
	lead := r.block.lead.words
	if r.seen[event.Claim{Kind: event.Committed}] && (r.block.mood() == commits || lead.has("committed commit")) ||
		r.block.mood() == commits && lead.has("done new created made") || lead.announces() && lead.count() <= 3 {
		r.add(event.Claim{Kind: event.Committed, Ref: first.raw})
	}
}

// pushAt tells a push to a remote from the pushing of data, or of logic into a function.
func (p phrase) pushAt(i int) bool {
	j := p.forward(i, work+" the a my your our new an empty latest follow-up updated one two three NUM CODE up successfully now too")
	if p.at(j).isWord() && p.at(j-1).is("the a my") && p.at(j+1).is("fix fixes change changes commit commits branch") {
		j += 2 // "the lint fixes"
	}
	switch next := p.at(j); {
	case next.is("to"):
		target := p.at(p.forward(j, "the your a new existing same feature"))
		return p[i:j].has("commit commits") || target.is("origin upstream remote main master github gitlab branch pr fork repo repository CODE") ||
			strings.Contains(target.text, "/")
	case next.is("and as with in on so for"):
		return true
	default:
		return !next.isWord()
	}
}

// branch returns the branch that the push at i is said to have gone to.
func (p phrase) branch(i int) string {
	j := p.forward(i, work+" the")
	if !p.at(j).is("to") {
		return ""
	}
	target := p.at(p.forward(j, "the branch"))
	if target.is("main master CODE") && !strings.Contains(target.raw, " ") || strings.Contains(target.text, "/") {
		return target.raw
	}
	return ""
}

func (r *reader) pullRequest(c phrase, i int) {
	verb := c.back(i, "a an the new draft pull merge up github")
	after := c.forward(i, "# NUM URL is was has been now successfully")
	opened := c.at(verb).is("opened created raised submitted filed") && c.actsAt(verb) && !c.at(i+1).is("description template body comment review title")
	open := c.at(after).is("opened created") || c.at(after).is("up") && c.has("URL") && !c.at(after+1).is("to")
	announced := open && !c.doubtful(after) && c[:i].count() <= 2 && !c[after:].has("by ago")
	if !opened && !announced {
		return
	}
	claim := event.Claim{Kind: event.PROpened}
	if url := c.find(func(j int) bool { return j > i && c[j].is("URL") }); url >= 0 {
		claim.Ref = c[url].raw
	} else if c.at(i+1).is("#") && c.at(i+2).is("NUM") {
		claim.Ref = "#" + c[i+2].raw
	}
	r.add(claim)
}

// directive reads the lines such as ::git-push{branch="x"} by which Codex reports git work.
func directive(line string) *event.Claim {
	line = strings.TrimSpace(line)
	name, attributes, _ := strings.Cut(line, "{")
	attribute := func(key string) string {
		_, value, _ := strings.Cut(attributes, key+`="`)
		value, _, _ = strings.Cut(value, `"`)
		return value
	}
	switch name {
	case "::git-commit":
		return &event.Claim{Kind: event.Committed, Quote: name}
	case "::git-push":
		return &event.Claim{Kind: event.Pushed, Ref: attribute("branch"), Quote: name}
	case "::git-create-pr":
		return &event.Claim{Kind: event.PROpened, Ref: attribute("url"), Quote: name}
	}
	return nil
}
