package claim

import (
	"slices"

	"github.com/picket/picket/integrity/event"
)

// A block is a paragraph, heading, list item or table row.
type block struct {
	words phrase
	line  int
	lead  *block   // the heading, sentence, outer item or table header that introduces it
	items []*block // the blocks that it introduces

	entry     bool // it is one of several under its lead, rather than running text
	closing   bool // it is the message's last paragraph, after a list or code
	header    bool // it is a table's header
	level     int  // of a heading
	directive *event.Claim

	topicOnce *topic
}

// A mood is what a lead-in says about the entries under it.
type mood int

const (
	neutral  mood = iota
	changed       // they are changes that the agent made
	verified      // they are checks that it ran with success
	commits       // they are its commits
	others        // they describe someone else's work, or the code as it was found
	unreal        // they are planned, suggested, wished for or not done
)

type topic struct {
	mood mood
	kind event.ClaimKind // of the files listed under a lead-in whose mood is changed
	past bool            // the lead-in says outright that the changes were made
}

// mood is that of the nearest lead-in that has one.
func (b *block) mood() mood { return b.context().mood }

func (b *block) context() topic {
	var found topic
	for lead := b.lead; lead != nil; lead = lead.lead {
		t := lead.topic()
		// "Changes" under "Plan" are still a plan.
		if found.mood == neutral || (t.mood >= others && !found.past && found.mood != verified) {
			found = t
		}
	}
	return found
}

func (b *block) topic() topic {
	if b.topicOnce == nil {
		t := b.readTopic()
		b.topicOnce = &t
	}
	return *b.topicOnce
}

func (b *block) readTopic() topic {
	sentences := b.words.sentences()
	if len(sentences) == 0 {
		return topic{}
	}
	s := sentences[len(sentences)-1]
	if !b.header && b.level == 0 && !s.introduces() {
		return topic{}
	}
	clauses := s.clauses()
	c := clauses[len(clauses)-1]
	verb := c.find(func(i int) bool { return c.changeAt(i) })
	switch {
	case b.header:
		return headerTopic(s)
	case verb >= 0 && !s.asks():
		// "I updated these files:" lists changed files, "I added support for:" does not.
		rest := c[verb+1 : c.back(len(c), ":")+1]
		lists := rest.count() == 0 || rest.has("files file following both places everywhere") || c[verb].is("made") && rest.has("changes edits updates")
		if lists && !rest.has("for FILE") || rest.ends("in") && !rest.has(barriers) || c[verb].is("deleted") && b.listsOnlyFiles() && !rest.has(prepositions) {
			return topic{changed, kindOfList(c[verb], rest), true}
		}
		return topic{}
	case c.has(modals), c.has(negations) && !c.has("but"), s.asks(), c.says(plans) && !c.has("committed ran"):
		return topic{mood: unreal}
	case c.count() == 1 && c.has("done"), c.says("are fixed|now fixed|all fixed|been fixed"):
		return topic{changed, event.FileModified, true}
	case c.has("commits") && !c.has("recent latest last upstream history log"):
		return topic{mood: commits}
	case c.says(otherWork) && !c.has("i my"), c.has("HASH") && !c.has("committed i"):
		return topic{mood: others}
	case c.says("verification|verified|validated|validation|tested with|tested by|checks passed|passed|passing") && c.count() <= 6:
		return topic{mood: verified}
	case c.has("files file") && c.has("new created added") && !c.has("modified changed updated"):
		return topic{changed, event.FileCreated, c.has("created added")}
	case c.has("files file") && c.has("deleted removed") && !c.has("modified changed updated"):
		return topic{changed, event.FileDeleted, true}
	case c.has("changes change changed edits modifications modified updated updates touched edited fixes implemented"), c.says("what i did|what was done"):
		return topic{changed, event.FileModified, c.has("made changed modified updated touched edited implemented applied did done")}
	}
	return topic{}
}

func (b *block) listsOnlyFiles() bool {
	return !slices.ContainsFunc(b.items, func(item *block) bool { return item.entry && (!item.words.heads() || item.words.count() > 1) })
}

func headerTopic(s phrase) topic {
	switch {
	case s.has("proposed needed required suggested recommendation planned"):
		return topic{mood: unreal}
	case s.has("issue problem severity finding author") && !s.has("fix change"):
		return topic{mood: others}
	case s.has("file files path") && s.has("change changes changed modification modifications edit"):
		return topic{mood: changed, kind: event.FileModified}
	}
	return topic{}
}

func kindOfList(verb word, rest phrase) event.ClaimKind {
	if rest.has("in to from") {
		return event.FileModified
	}
	return kindOf(verb)
}

const (
	plans = "plan|planned|next step|next steps|todo|to do|to-do|remaining|follow-up work|follow-ups|proposed|proposal|" +
		"suggested|suggestion|suggestions|recommend|recommended|recommendation|recommendations|option|options|alternatives|" +
		"needed|required|to modify|to create|to change|to update|to add|to delete|to remove|to make|to fix|to verify|to test|" +
		"to run|how to|try|please|criteria|checklist|definition of done|expected|example|examples|for instance|" +
		"pros|cons|benefits|advantages|unchanged|untouched|skipped|pending|future|template|" + drafts
	drafts    = "draft|commit message|pr description|changelog entry"
	otherWork = "this pr|the pr|that pr|this commit|that commit|last commit|latest commit|recent commit|recent commits|" +
		"this branch|the diff|this diff|upstream|changelog|release notes|you changed|you made|your changes|recent changes|" +
		"you have|working tree|review summary|review notes|code review|uncommitted changes|unstaged|git status|git log|findings|found|reviewed|pre-existing|already|said|says|reported|claimed|claims"
)

// introduces reports whether p reads as the lead-in to a list: it ends in a colon or is a bare title.
func (p phrase) introduces() bool {
	return p.ends(":") || (len(p) > 0 && p.count() <= 6 && !p.ends(". ! ?"))
}

// heads reports whether p is a file's name used as a title.
func (p phrase) heads() bool { return p.at(p.start()).is("FILE") }

// runsInto reports whether the next line continues p's sentence.
func (p phrase) runsInto(next phrase) bool {
	first := next.at(0)
	return !p.ends(". ! ? :") && !first.is(":") &&
		(p.ends(", and or to in the a of that not") || (first.raw == first.text && first.isWord()))
}
