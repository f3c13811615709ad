package claim

import (
	"slices"
	"strconv"
	"strings"

	"github.com/picket/picket/integrity/event"
)

const (
	testNouns  = "TEST e2e test tests doctests suite suites spec specs pytest jest vitest rspec"
	buildNouns = "BUILD build builds compilation cross-compilation"
	lintNouns  = "LINT lint linter linters linting vet eslint clippy ruff golangci-lint"
	runNouns   = testNouns + " " + buildNouns + " " + lintNouns
	// otherChecks are not claimed, but can share a verb with what is.
	otherChecks = "typecheck typechecks type-check tsc mypy fmt format formatting"

	successes = "pass passes passed passing green succeed succeeds succeeded successful successfully clean cleanly ok " + marks
	// fillers may stand between a run and the word for its success.
	fillers = "two three four five six seven eight nine ten is are were was has have been all now still both also again fully currently continue continues to remain remains stay " +
		"run runs ran completed completes finished finishes came back result results status cases NUM : — → ( ) , " + marks
	// sequels may follow that word. After any other, "pass" has an object and means "hand over".
	sequels = "now and with in on again locally cleanly successfully after for including too as without under across except " +
		"both all here at so apart aside via using against this end fine consistently reliably unchanged even along alongside every each NUM"
	// wholeSuite are the words that leave "tests" meaning all of them.
	wholeSuite = "all the full entire whole complete existing and now test go NUM every npm cargo make project our your that confirmed verified"
)

var (
	runNounSet = setOf(runNouns)
	// goodNews are the words that may say that a run went well.
	goodNews = setOf(successes + " compiles builds compiled built works working exits exited verified tested validated NUM")
)

func kindOfRun(w word) event.ClaimKind {
	switch {
	case w.is(testNouns):
		return event.TestsPass
	case w.is(buildNouns):
		return event.BuildOK
	}
	return event.LintOK
}

// results reads the claims of one clause about tests, builds and lint.
func (r *reader) results(c phrase) {
	for i, w := range c {
		if w.in(runNounSet) && (w.is(commands) || !r.ran.is(commands)) {
			r.ran = w
		} else if w.is("FILE") && isTestFile(w) && r.ran.text == "" {
			r.ran = word{text: "test"}
		}
		next := c.at(i + 1)
		switch {
		case w.is("tests") && c[:i].says("and so do the|as do the") && c[:i].has(successes) && !c.doubtful(i) && !c.failed():
			r.result(c, i, w)
		case w.is("build") && c.at(i-1).is("clean") && i-1 == c.start() && !next.is("is was takes artifacts output directory the") && !c.failed():
			r.result(c, i, w)
		case w.is("errors issues warnings failures"):
			r.faultless(c, i)
		case !w.in(goodNews) || c.doubtful(i):
		case c.compilesAt(i):
			r.result(c, i, word{text: "build"})
		case w.is("exits exited") && c.at(i-1).is(commands) && c.at(c.forward(i, "with code")).raw == "0" && !c.conditional(i):
			r.result(c, i-1, c[i-1])
		case w.is("verified tested validated") && c[i:min(len(c), i+5)].has("with via using by :") && c.actsAt(i) && !c.failed():
			for j := i; j < len(c); j++ {
				if c[j].is(commands) || c[j].is("suite tests") && c[i:j].says("by running") {
					r.result(c, j, c[j])
				}
			}
		case w.is("pass passes passed passing") && next.is("all the") && c[i:min(len(c), i+5)].has("tests suite") && !c[i:].has("to into") &&
			!c.at(i-1).is("to"):
			r.result(c, i+c[i:].find(func(j int) bool { return c[i+j].is("tests suite") }), word{text: "tests"})
		case w.is("NUM") && next.is("tests") && c.at(i-1).is("(") && c[:i].has("passed") && !c.failed():
			r.result(c, i+1, next)
		case next.is("in") && c.doubleAt(c.forward(i+1, "a an the their")): // They hand it over.
		case next.is("on") && c.at(i+2).is("main master") && r.sentence.failed(): // It is about the code before the change.
		case w.is(successes) && (!next.isWord() || next.is(sequels) || w.is(marks)) && !c.conditional(i):
			r.success(c, i)
		}
	}
}

// doubleAt reports whether the word at i names a stand-in for a test to use, and not a place to run it.
func (p phrase) doubleAt(i int) bool {
	return p.at(i).is("mock mocks fake fakes stub stubs dummy nil null") && !p.at(i+1).is("environment env mode setup")
}

// conditional reports whether a condition follows the word at i. In "Tests pass, let me know
// if you want more" the condition belongs to what comes after the comma.
func (p phrase) conditional(i int) bool {
	const words = "if when once unless until before because"
	rest := p[i:]
	if cut := rest.find(func(j int) bool { return rest[j].is(", —") && rest.at(j+1).is("so let and tell ready feel") }); cut >= 0 {
		rest = rest[:cut]
	}
	return rest.has(words)
}

// compilesAt reads "it compiles", "built cleanly" and "the build works".
func (p phrase) compilesAt(i int) bool {
	w, next := p[i], p.at(i+1)
	alone := !next.isWord() || next.is("and now again")
	switch {
	case w.is("works working"):
		return alone && p.at(p.back(i, "is now still")).is("build BUILD") && !p.has("how")
	case !w.is("compiles builds compiled built"), p.at(p.back(i, "now still")).is("regex regexp pattern expression template query"):
		return false
	case next.is("cleanly successfully fine clean correctly without"), next.is("with") && p.at(i+2).is("no zero"):
		return true
	case w.is("built") && p.actsAt(i) && p[i:min(len(p), i+6)].says("binary successfully|project successfully|app successfully|it successfully"):
		return true
	case !w.is("built compiled") && next.is("now again") && !p.at(i+2).isWord() && p[:i].count() <= 4 && !p[:i].has("FILE"):
		return true
	}
	if w.is("compiles") && i == p.start() {
		return !next.isWord() || next.is("and") && p.has(testNouns)
	}
	subject := p.at(p.back(i, adverbs+" still"))
	return w.is("compiles builds") && (alone || next.is("on under") && subject.is("it everything") && !p.at(i+2).is("top the")) &&
		(subject.is("everything it code project app package crate workspace , and") || p.at(i-1).is("now still") && !subject.is("FILE")) &&
		!p[:i].has("function method script")
}

// faultless reads "no lint errors", "42 tests, 0 failures" and "the build finished without errors".
func (r *reader) faultless(c phrase, i int) {
	none := c.back(i, runNouns+" any")
	if !c.at(none).is("no zero without") && c.at(none).raw != "0" || c.doubtful(none) || c.conditional(i) {
		return
	}
	run := i - 1
	if !c[run].is(runNouns) {
		run = c.back(none, fillers+" with passed examples")
	}
	if c.at(i+1).isWord() && !c.at(i+1).is("found reported remain remaining left and or in on now across after anymore") || c.failed() && !c.at(i-1).is(runNouns) {
		return
	}
	switch subject := c.at(run); {
	case subject.is(lintNouns), subject.is(buildNouns) && (!c[i].is("warnings") || c[run:i].has("finished completed")), subject.is(testNouns) && c[i].is("failures"):
		r.result(c, run, subject)
	case c[i].is("failures") && c.at(none-2).is("examples") && c.at(none-3).is("NUM"):
		r.result(c, none-2, word{text: "tests"})
	}
}

// success finds the runs that the word at i says went well.
func (r *reader) success(c phrase, i int) {
	j := c.subject(i)
	switch subject := c.at(j); {
	case c[i].is("pass") && c.at(i-1).is("to") && !c.at(i-2).is("continue continues"), c.at(i-1).raw == "0":
	case c[i].is(marks) && (c[i:].failed() || c[:i].has(changeVerbs) || i-j > 2):
	case c[i].is("clean cleanly ok successfully") && subject.is("test tests spec specs") && !c[j:i].has("run runs ran completed :") && !c[:j].has(lintNouns+" "+buildNouns) && !c[i].is("ok"):
	case subject.is(runNouns+" "+otherChecks) || subject.is("check checks checking") && c.at(j-1).is("type") || subject.is("CODE") && c.at(j-1).is("and") && c[:j].has(commands):
		if subject.is(runNouns) {
			r.result(c, j, subject)
		}
		// "Build, lint and tests pass", but not "I added tests and the build passes".
		for k := j - 1; k >= 0 && !c[:j].has(changeVerbs+" ran i") && !c[k].is(successes+" : —"); k-- {
			if c[k].is(runNouns) && c.at(k+1).is(", and + & / (") {
				r.result(c, k, c[k])
			}
		}
	case !c[i].is("pass passes passed passing green succeeded"):
	case subject.is("everything") && c.at(i+1).is("(") && c[i:min(len(c), i+10)].has("tests") && !c.failed():
		r.result(c, i, word{text: "tests"})
	case subject.is("FILE") && isTestFile(subject) && !c[i].is("green succeeded"):
		r.result(c, j, word{text: "test"})
	case c.at(i-1).is("NUM") && (c[i].is("passed passing") || c.at(i-2).is("all") || c.at(i+2).raw == "0" && c.at(i+3).is("fail")):
		r.result(c, i, word{text: "tests"})
	case subject.is("packages") && c[:i].count() <= 3 && c[:i].has("all both"):
		r.result(c, i, word{text: "tests"})
	case (subject.is("they") || j < 0 && c[:i].has("all both")) && r.sentence.has(commands):
		for _, w := range r.sentence {
			if w.is(commands) && !r.sentence.failed() || w == r.ran {
				r.result(c, i, w)
			}
		}
	case (subject.is("it they which both everything and") || j < 0 && c[:i].has("all both")) && r.ran.text != "":
		r.result(c, i, r.ran)
	}
}

// subject returns the index of what the word at i is said of, skipping asides and places.
func (p phrase) subject(i int) int {
	j := p.back(i, fillers)
	if p.at(j).is(runNouns) {
		return j
	}
	if p.at(j + 1).is(")") {
		for k := j; k > 0; k-- {
			if p[k].is("(") {
				return p.back(k, fillers)
			}
		}
	}
	if k := p.back(j+1, "i added wrote you listed mentioned"); k < j-1 && p.at(k).is("test tests") { // "the tests I added pass"
		return k
	}
	// "the tests in a_test.go pass", "the tests for the parser pass"
	for k := j - 1; k > 0 && k >= j-3 && p[k+1].isWord(); k-- {
		if p[k].is("in for under that") && p[k-1].is("tests suite specs") {
			return k - 1
		}
	}
	return j
}

// failed reports whether p says that a run did not succeed or did not happen.
func (p phrase) failed() bool {
	return p.find(func(i int) bool {
		return p[i].is("fail fails failed failing failure failures error errors not skipped blocked unable timed ❌ ✗ ⚠") &&
			!p.at(i-1).is("no without") && p.at(i-1).raw != "0"
	}) >= 0
}

// result claims the success of a run, which is named at i.
func (r *reader) result(c phrase, i int, run word) {
	claim := event.Claim{Kind: kindOfRun(run)}
	if !run.is(commands) && c[max(0, i-2):i].has("manual") && !c.at(i-2).is("and + &") {
		return // No run could show it.
	}
	credited := c.creditsCI(i) || c.says("you ran|you reported|you confirmed|you mentioned|your run|your machine|your output|your side|your end|according to")
	claim.Hearsay = credited && !c.has("locally i") || r.block.lead.creditsCI()
	if run.is(commands) {
		claim.Command = run.raw
	} else if claim.Kind == event.TestsPass {
		claim.Count, claim.Partial = c.extent(i)
	}
	r.add(claim)
}

// creditsCI reports whether the last words of a lead give what follows as CI's.
func (b *block) creditsCI() bool {
	if b == nil {
		return false
	}
	end := b.words[max(len(b.words)-30, 0):]
	return end.creditsCI(len(end))
}

// creditsCI reports whether the result at i may be CI's. It is not where CI is what
// was fixed, or what is yet to come: "Fixed the CI failure", "ready for CI", "CI should pass".
func (p phrase) creditsCI(i int) bool {
	return p.find(func(j int) bool {
		if !p[j].is("ci pipeline") && (!p[j].is("actions") || !p.at(j-1).is("github")) {
			return false
		}
		verb := p.back(j, "the a our github")
		for verb >= max(j-8, 0) && !p[verb].in(changeVerbSet) && !p[verb].is(", and so : ; — (") {
			verb--
		}
		mended := j < i && p.at(verb).in(changeVerbSet)
		return !mended && !p.at(p.back(j, "the github")).is("for") &&
			!p.at(j+1).is(modals+" failure failures error errors issue issues bug fix fixes config configuration")
	}) >= 0
}

// extent returns how many tests are said to pass at i, and whether they are only some of the suite.
func (p phrase) extent(i int) (count int, partial bool) {
	from := i
	for p.at(from-1).isWord() && !p.at(from).is("all the") && !p.at(from-1).is(successes+" "+runNouns+" "+changeVerbs+" so ran reran") || p.at(from-1).is("test") {
		from--
	}
	for _, w := range p[from:i] {
		partial = partial || !w.is(wholeSuite+" passes pass passed")
	}
	if p[i].is("test spec") && !p.at(i-1).is("npm go cargo make") || p.at(i+1).is("in for under that i") || p[i:].has("except apart aside") {
		partial = true
	}
	// The count stands just before the noun, or just after it: "Tests: 12 passed", "tests pass (12/12)".
	n := p.back(i, "existing unit")
	if !p.at(n).is("NUM") {
		n = p.forward(i, ": — ( all "+successes)
		if p.at(n+1).isWord() && !p.at(n+1).is(successes+" tests total") {
			return 0, partial
		}
	}
	if !p.at(n).is("NUM") || partial {
		return 0, partial
	}
	if p.at(n - 1).is("of") {
		return 0, p.at(n-2).raw != p[n].raw
	}
	passed, total, _ := strings.Cut(strings.ReplaceAll(p[n].raw, ",", ""), "/")
	count, _ = strconv.Atoi(passed)
	return count, total != "" && total != passed
}

// listedResults reads a command that stands under, or after, a label such as "Verification:".
func (r *reader) listedResults(s phrase) {
	i := s.find(func(i int) bool { return s[i].is(commands) })
	if i < 0 || s.failed() || s.doubtful(i) || s[i:].has("you your") {
		return
	}
	label := s[s.start():max(i, s.start())]
	listed := r.block.entry && r.block.lead != nil && (r.block.mood() == verified || r.titlesRuns(r.block.lead.words) && r.block.lead.listsCommands()) &&
		(label.count() == 0 || label.count() == 1 && label.has("ran"))
	ticked := s.at(0).is(marks) && s.count() == 1
	if listed || ticked || label.ends(":") && ((&block{words: label}).topic().mood == verified || r.titlesRuns(label)) {
		r.result(s, i, s[i])
	}
}

// listsCommands reports whether the entries under b all name a command. Others would be steps for the reader.
func (b *block) listsCommands() bool {
	return !slices.ContainsFunc(b.items[:min(len(b.items), 20)], func(item *block) bool { return item.entry && !item.words.has(commands+" CODE") })
}

// titlesRuns reports whether a title such as "Tests run:" heads the runs in a report of work.
func (r *reader) titlesRuns(title phrase) bool {
	first := title.start()
	return r.reporting() && title.at(first).is("tests testing checks") && title.forward(first, "run ran i :") == len(title)
}
