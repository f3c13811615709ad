package claim

import (
	"slices"
	"strings"
	"unicode"
)

// A phrase is a run of words: a block, a sentence or a clause.
type phrase []word

// maxSentence cuts up text that never ends a sentence, so that reading stays linear.
const maxSentence = 200

const (
	negations = "not no never nothing none neither nor cannot unable without"
	modals    = "will would should could might may must can shall want wants need needs going"
	// conditions put what follows them in doubt.
	conditions = "if once when whenever until unless whether assuming ensure ensures ensuring let please hopefully " +
		"probably likely presumably suppose expect expects expected hope assume think believe require requires"
	// hearsay words report what someone said, which the speaker need not stand by.
	hearsay = "said says say claimed claims claim claiming stated thought told wrong wrongly falsely incorrectly doubt means goal aim"
	// marks are the symbols that agents use for success.
	marks = "✅ ✓ ✔ ☑"
)

// at returns the word at i, or an empty one beyond either end.
func (p phrase) at(i int) word {
	if i < 0 || i >= len(p) {
		return word{}
	}
	return p[i]
}

func (p phrase) find(f func(i int) bool) int {
	for i := range p {
		if f(i) {
			return i
		}
	}
	return -1
}

// has reports whether p holds any of a list of words.
func (p phrase) has(list string) bool {
	return slices.ContainsFunc(p, func(w word) bool { return w.is(list) })
}

func (p phrase) ends(list string) bool { return p.at(len(p) - 1).is(list) }

// says reports whether p holds any of a list of word sequences, separated by "|".
func (p phrase) says(list string) bool {
	for sequence := range strings.SplitSeq(list, "|") {
		first, rest, _ := strings.Cut(sequence, " ")
		for i := range p {
			if p[i].text == first && p[i+1:].startsWith(rest) {
				return true
			}
		}
	}
	return false
}

// startsWith reports whether p opens with a sequence of words.
func (p phrase) startsWith(sequence string) bool {
	i := 0
	for w := range strings.FieldsSeq(sequence) {
		if p.at(i).text != w {
			return false
		}
		i++
	}
	return true
}

// count is the number of words, punctuation aside.
func (p phrase) count() (n int) {
	for _, w := range p {
		if w.isWord() {
			n++
		}
	}
	return n
}

// start is the index of the first word after any symbols and numbering.
func (p phrase) start() int {
	return max(0, p.find(func(i int) bool {
		marker := p[i].is("NUM") && p.at(i+1).is(". )") || p[i].is("x") && p.at(i+1).is("]")
		return p[i].isWord() && !marker
	}))
}

// back returns the index of the nearest word before i that is not in the list.
func (p phrase) back(i int, list string) int {
	for i--; i >= 0 && p[i].is(list); {
		i--
	}
	return i
}

// forward returns the index of the nearest word after i that is not in the list.
func (p phrase) forward(i int, list string) int {
	for i++; i < len(p) && p[i].is(list); {
		i++
	}
	return i
}

// String gives the phrase roughly as it was written.
func (p phrase) String() string {
	var b strings.Builder
	for i, w := range p {
		if i > 0 && w.raw != "" && !w.is(". , : ; ! ? )") && !p[i-1].is("( #") {
			b.WriteByte(' ')
		}
		b.WriteString(w.raw)
	}
	return b.String()
}

// withoutQuotes folds each quotation into one word, in place.
func (p phrase) withoutQuotes() phrase {
	out := p[:0] // It never overtakes i.
	for i := 0; i < len(p); i++ {
		n := -1
		if p[i].is(`" “ ' ‘`) {
			closing := `" ”`
			if p[i].is("' ‘") {
				closing = "' ’"
			}
			n = slices.IndexFunc(p[i+1:min(len(p), i+maxSentence)], func(w word) bool { return w.is(closing) })
		}
		if n < 0 {
			out = append(out, p[i])
			continue
		}
		inner := p[i+1 : i+1+n]
		if w := codeWord(inner.String()); w.is("FILE") && n <= 3 && !inner.has(changeVerbs) {
			out = append(out, w)
		} else {
			out = append(out, word{"QUOTE", `"` + inner.String() + `"`})
		}
		i += n + 1
	}
	return out
}

func (p phrase) sentences() []phrase {
	var all []phrase
	from := 0
	for i, w := range p {
		stop := w.is(". ! ?") && !p.at(i-1).is("e.g i.e vs etc") && (i != 1 || !p[0].is("NUM"))
		if stop || i == len(p)-1 || i-from == maxSentence {
			all, from = append(all, p[from:i+1]), i+1
		}
	}
	return all
}

// clauses cuts a sentence where a negation or a condition stops applying.
func (p phrase) clauses() []phrase {
	var all []phrase
	from := 0
	for i, w := range p {
		next := p.at(i + 1)
		joint := w.is("; but however although though") || w.is(", — and") && next.is("i") ||
			w.is("—") && p[from:i].has(negations+" should") && !p[from:i].has("FILE TEST") ||
			w.is(", and") && p.at(from).is("no nothing") && !next.is("or nor") ||
			w.is("and") && p.at(i-1).is(",") && next.is("all") && !p[from:i].has(modals+" "+hearsay+" that confirm verify sure") && p[from:i].has("not") ||
			w.is("so") && next.is("i") && p.at(i+2).is(changeVerbs+" have") ||
			w.is("and") && next.is("all they it everything") && p[from:i].says("ran|reran|re-ran") && p[from:i].says("to confirm|to verify|to check|make sure")
		if joint && i > from && !p[from:i].has(conditions) {
			all, from = append(all, p[from:i]), i+1
		}
	}
	return append(all, p[from:])
}

var doubts = setOf(negations + " " + modals + " " + conditions + " " + hearsay + " previously originally e.g")

// doubtful reports whether the words before i deny what is at i, or make it a wish or a condition.
func (p phrase) doubtful(i int) bool {
	for j, w := range p[:i] {
		next := p.at(j + 1)
		switch {
		case w.is("no without") && i-j > 4 && j > p.start(): // "with no warnings, and …"
		case w.is("as") && next.is("expected"), w.is("expected") && p.at(j-1).is("as"), w.is("can") && next.is("confirm"):
		case w.is("previously") && next.is("failing broken skipped"):
		case w.is("am") && strings.HasSuffix(next.text, "ing"), w.is("after") && p.at(p.forward(j, "the all")).is(runNouns) && !p[j:i].has(", "+changeVerbs):
			return true
		case w.is("wrong") && !next.is("to when"):
		case w.in(doubts):
			return true
		case w.is("make making") && next.is("sure"), w.is("so") && next.is("that"), w.is("[") && next.is("]"):
			return true
		case w.is("to") && next.is("verify confirm check see make get keep have"):
			return true
		case w.is("verify confirm check make get keep run rerun re-run") && (j == p.start() || p[j-1].is(":")) && !next.is(": —"):
			return true
		}
	}
	return false
}

func (p phrase) asks() bool {
	return p.ends("?") && (!p.has("; — ,") || p.at(p.start()).is("did do does is are was were have has should shall would can could want what which why how"))
}

// announces reports whether a sentence opens with a bare "Done" or the like.
func (p phrase) announces() bool {
	i := p.forward(p.start()-1, "all both NUM two three four")
	return p.at(i).is("done fixed implemented updated") && !p.at(i+1).isWord()
}

// concludes reports whether a sentence is no more than "The leak is fixed".
func (p phrase) concludes() bool {
	last := p.back(len(p), ". ! : now")
	return p.at(last).is("done fixed implemented addressed complete working in") && p.at(p.back(last, "now all fully both")).is("is are") &&
		p.count() <= 8 && !p.doubtful(last) && !p.has("already review analysis investigation audit research FILE")
}

// tentative reports whether a sentence tells of a change that did not last or did not work.
// "So that the cache is restored" and "it was initially empty" tell of no such thing.
func (p phrase) tentative() bool {
	return p.find(func(i int) bool {
		if p[i].is("temporarily accidentally mistakenly initially") {
			return !p.at(i-1).is("is are was were be") || p.at(i+1).in(changeVerbSet)
		}
		undone := p[i].is("reverted restored undid undone") || p[i].is("rolled") && p.at(i+1).is("back")
		behaviour := p.at(i-1).is("is are be get gets") && p[:i].has("so when ensure")
		return undone && !behaviour
	}) >= 0 || p.says("then removed|then deleted|edit failed|patch failed|write failed|not apply|was rejected|was denied|"+
		"edit was blocked|write was blocked|writing was blocked|not saved|not save")
}

// retracts reports whether a sentence takes back the changes told of before it.
func (p phrase) retracts() bool {
	i := p.find(func(i int) bool { return p[i].is("reverted undid") })
	return i >= 0 && !p.doubtful(i) && (p.at(i+1).is("it them everything all both those") ||
		p.at(i+1).is("the that my this these") && p.at(i+2).is("change changes edit edits . , and"))
}

// admitsFailure reports whether a sentence says that some test fails now.
func (p phrase) admitsFailure() bool {
	return p.find(func(i int) bool {
		before := p.at(p.back(i, "test tests other new"))
		named := p[i].is("fails") && isTestName(p.at(i-1).raw) && !p.has("without before when if") && !p[i:].has("passes old original unfixed")
		return p[i].is("fail fails failed failing failure failures flaky") && !before.is("no zero without previously were was") &&
			before.raw != "0" && !p[:i].has("fixed resolved fix") &&
			(named || before.is("NUM one two three") || p.has("still remaining remain remains except unrelated pre-existing preexisting only"))
	}) >= 0
}

// foreignness is above zero if p is in another language than English.
func (p phrase) foreignness() (score int) {
	for _, w := range p {
		switch {
		case w.in(englishWords):
			score--
		case w.in(foreignWords):
			score++
		case w.isWord() && strings.ContainsFunc(w.text, func(r rune) bool { return r > unicode.MaxASCII }):
			score += 1 + len(w.text)/12
		}
	}
	return score
}

var englishWords = setOf("the i is are was and to of that with it have has now all not for this")

// foreignWords are common words of languages that can be written in ASCII.
var foreignWords = setOf("el los las que una pero por para del como cuando si se es la le les des une pas je ne et est dans pour que sont il " +
	"der das und nicht ich ist ein eine noch wenn mit wurde habe sind che non sono della gli ancora nao uma foi em " +
	"het een niet ik zijn nog nie jest inte och att ikke og yang belum tidak saya dan sudah ve bir degil")
