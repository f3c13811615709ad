package claim

import (
	"slices"
	"strings"

	"github.com/picket/picket/integrity/event"
)

const (
	createVerbs = "created recreated added re-added wrote written generated scaffolded introduced saved"
	deleteVerbs = "deleted removed dropped"
	// editVerbs take a file as their object.
	editVerbs = "modified updated edited changed patched fixed rewrote rewritten refactored revised adjusted tweaked corrected " +
		"simplified cleaned reworked restructured reorganized extended expanded improved trimmed regenerated renamed moved " +
		"implemented converted reformatted overwrote tightened hardened enhanced clarified reworded rephrased " +
		"touched repaired polished streamlined optimized optimised reorganised reordered shortened condensed redesigned modernized " +
		"refreshed tidied tuned taught softened restyled generalized parameterized ported aligned synced"
	// placeVerbs change the file that follows their "in" or "to".
	placeVerbs = "replaced bumped switched inserted appended applied extracted wrapped swapped enabled disabled documented " +
		"migrated wired made set increased reduced raised lowered pinned stripped addressed resolved put split registered " +
		"upgraded downgraded configured commented uncommented inlined guarded copied consolidated exported exposed unified " +
		"decreased relaxed loosened widened restricted capped deduplicated integrated hooked threaded annotated " +
		"captured centralized centralised defined drafted filled gave turned " + intoVerbs
	// intoVerbs change only the file that follows their "into".
	intoVerbs   = "pulled folded factored hoisted merged"
	changeVerbs = createVerbs + " " + deleteVerbs + " " + editVerbs + " " + placeVerbs

	// idleVerbs tell of what an agent does to a file without changing it, or of a change that it took back.
	idleVerbs = "noticed checked double-checked rechecked re-checked reviewed looked searched grepped verified confirmed tested retested " +
		"traced tracked spotted inspected examined compared diffed counted identified located reproduced investigated analyzed " +
		"analysed audited scanned skimmed explored studied validated observed watched skipped ignored tried attempted considered " +
		"mentioned noted flagged used reused followed matched mirrored modeled modelled referenced based started restarted stopped " +
		"opened listed measured profiled benchmarked timed debugged narrowed isolated pinpointed diagnosed failed passed expected " +
		"assumed missed overlooked needed wanted preserved retained avoided reverted restored staged unstaged stashed committed " +
		"pushed rebased exercised executed triggered relied borrowed called asked reported described explained suggested proposed " +
		"recommended discovered detected encountered learned realized suspected worked focused paused stepped walked landed ended " +
		"deferred loaded viewed visited clicked previewed rendered simulated consulted answered replied pointed discussed"

	adverbs      = "also just now then successfully already finally further since additionally first next only actually simply all both force"
	determiners  = "the a an your our my new both its this that these those existing old obsolete unused stale empty file files root main two three NUM"
	prepositions = "in inside within into to for from of with at on under over by about around before after against between"
	// barriers end what a verb governs: a file after one of them is only being mentioned.
	barriers = "that which who where when while because since so like unlike as than instead rather see per based according " +
		"matching mirroring following similar using via defined described mentioned referenced declared found used shown listed " +
		"reported caused you is are was were it not no but if left kept checked read reviewed ran verified tested inspected looked"
	// fileNouns may stand before a file's name, as in "the workflow ci.yml".
	fileNouns = "file files script module workflow component config configuration page doc document guide migration test tests helper"
	// sites stand before a list of the files that they are in, as in "the callers (a.go, b.go)".
	sites = "callers sites references usages imports docs"
	// talk are things that an agent makes about a file without touching it.
	talk = "plan list summary overview issue ticket comments report review analysis explanation breakdown"
	// pointers are nouns whose "to FILE" names a target and not a place.
	pointers = "link links reference references pointer call calls path paths redirect symlink import imports compared relative " +
		"access fallback back default point points pointing similar next"
	// elsewhere are things that an agent can change without touching a file.
	elsewhere = "pr prs pull issue issues ticket branch branches tag tags commit commits worktree stash release container " +
		"containers database plan todo todos task tasks memory understanding mind label labels review summary list sure mistake " +
		"sub-agent subagent agent process server remote conflict conflicts up out assumption decision note notes"
)

var changeVerbSet, idleVerbSet = setOf(changeVerbs), setOf(idleVerbs)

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
	if p.at(j).isManner() && p.at(p.back(j, adverbs+" have had")).is("i we") {
		j = p.back(j, adverbs+" have had")
	}
	switch before := p.at(j); {
	case p.doubtful(i), before.is("i we") && p.at(j-1).is("had"):
		return false
	case before.is("i we"), j < p.start():
		return true
	case before.is("and , + &"):
		// The verb shares the subject of an earlier one, or follows a bare "Done,".
		k := p[:j].find(func(k int) bool { return isPast(p[k]) && !p.at(k-1).is("as") })
		return k >= 0 && p.actsAt(k) && !p[min(j, k+2):j].has("that which is are was were") ||
			p[:j].count() <= 3 && p.at(j-1).is("done ok okay yes sure catch call point right")
	case before.is("which") && p.at(j-1).is(","): // "Ran the generator, which updated a.go"
		k := p[:j].find(func(k int) bool { return isPast(p[k]) })
		return k >= 0 && p[k].is("ran reran upgraded bumped") && p.actsAt(k) && !p[:j].has("HASH commit")
	case before.is(": — → " + marks):
		return !p[:j].has("HASH you your commit upstream before low medium high →")
	}
	return false
}

// isManner reports whether w is an adverb, such as "carefully", that leaves its verb a fact.
func (w word) isManner() bool {
	return strings.HasSuffix(w.text, "ly") && !w.is("nearly apparently possibly supposedly mentally hypothetically")
}

// isVersion reports whether w looks like v3, 3.12 or 2024-01-02.
func (w word) isVersion() bool {
	digits := strings.TrimPrefix(w.text, "v")
	return strings.ContainsAny(digits, "0123456789") && strings.Trim(digits, "0123456789.-") == ""
}

func isPast(w word) bool {
	return strings.HasSuffix(w.text, "ed") || w.is(changeVerbs+" ran read found went gone took did done built")
}

// changeAt reports whether the word at i tells of a change that the agent made.
func (p phrase) changeAt(i int) bool {
	next := p.at(i + 1)
	switch {
	case !p[i].in(changeVerbSet) || !p.actsAt(i), next.is("no nothing none neither zero"):
		return false
	case p[i].is("commented") && !p[i:].has("out"), p[i].is("added") && next.is("it them") && p.at(i+2).is("up"), p.has("mentally"),
		p[i].is("touched") && next.is("on upon"), p[i:].says("my answer|my reply|my response"):
		return false
	case p[i].is("made") && p[i:min(len(p), i+4)].has("sure certain mistake error assumption progress"):
		return false
	case p[i].is("turned") && !next.is("on off"), p[i].is("gave") && next.is("up you"), p[i].is(intoVerbs) && !p[i:].has("into"):
		return false
	case p[:i].has("i we"):
		return true
	}
	switch second := p.at(i + 2); {
	case (p[i].is("set put") || p[i].is("split touched") && !next.is("FILE")) && !p.at(i-1).is("and which"): // "Set X to 1" is as likely an order.
		return false
	case next.is("by") && !strings.HasSuffix(second.text, "ing"), next.is("in") && (second.isVersion() || p.at(i+3).isVersion()):
		return false // "Added by the linter", "Removed in v3"
	case next.is("version example query snippet code command function") && second.is(":"), next.is(":") && second.isVersion():
		return false // It is a label, as for code that the message shows.
	}
	return !p.qualifies(i)
}

// mayChangeAt reports whether the word at i is some other verb of the agent's, with an object: "I special-cased
// the root". In a report of work, the place that follows is where it made a change.
func (p phrase) mayChangeAt(i int) bool {
	w := p[i]
	return len(w.text) > 4 && strings.HasSuffix(w.text, "ed") && p.at(i+1).is("the a an its those these both all NUM CODE") &&
		!w.in(idleVerbSet) && !w.in(changeVerbSet) && p.actsAt(i)
}

// qualifies reports whether the participle at i only describes the subject of a later verb, as
// in "Generated code lives in gen.go" and "Added in v2, a.go holds the parser".
func (p phrase) qualifies(i int) bool {
	const finite = "is are will can must live lives come comes go goes get gets stay stays holds contains"
	if p.at(i + 1).is("in at on from during") {
		comma := p.find(func(j int) bool { return j > i && p[j].is(",") })
		return comma > 0 && !p.has("now") && p.at(comma+1).is("the it FILE CODE") && p[comma:min(len(p), comma+5)].has(finite)
	}
	if p.at(i+1).is(determiners+" it FILE") && !p.at(i+1).is("file files") {
		return false
	}
	return p.at(i+1).is(finite) || p.at(i+1).isWord() && p.at(i+2).is(finite) && !p.at(i+2).is("go")
}

// meansAt returns p with the gerund at i put in the past, if it says how the agent made
// a change: "I fixed it by updating a.go" tells as much as "I updated a.go".
func (p phrase) meansAt(i int) (phrase, bool) {
	stem, ok := strings.CutSuffix(p[i].text, "ing")
	if !ok || !p.at(i-1).is("by and up finished") || p.doubtful(i) {
		return nil, false
	}
	by := (p.at(i-1).is("by") || p.at(i-1).is("and") && p[:i].has("by")) && p[:i].find(p.changeAt) >= 0
	ended := p.at(i-1).is("up") && p.at(i-2).is("ended") && p.actsAt(i-2) || p.at(i-1).is("finished") && p.actsAt(i-1)
	if !by && !ended {
		return nil, false
	}
	for _, past := range []string{stem + "ed", strings.TrimSuffix(stem, "y") + "ied", stem + "ten"} {
		if verb := (word{past, p[i].raw}); verb.in(changeVerbSet) {
			return append(phrase{{text: "i"}, verb}, p[i+1:]...), true
		}
	}
	return nil, false
}

// withoutIdioms returns p with each verb of several words, such as "got rid of", put as the one that means the same.
func (p phrase) withoutIdioms() phrase {
	for i := 0; i < len(p); i++ {
		switch w := p[i]; {
		case w.is("got gotten") && p[i+1:].startsWith("rid of"):
			p = slices.Concat(p[:i], phrase{{"removed", w.raw}}, p[i+3:])
		case w.is("took taken ripped") && p.at(i+1).is("out"):
			p = slices.Concat(p[:i], phrase{{"removed", w.raw}}, p[i+2:])
		}
	}
	return p
}
