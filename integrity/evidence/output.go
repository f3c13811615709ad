package evidence

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// summary is what the output of a step says of the tests in it.
type summary struct {
	output                  string // without colours
	passed, failed, skipped int
	// totals holds other numbers that a person could fairly quote: of one suite, of files, of packages.
	totals []int
	// exact is set when the counts come from a runner's own total, and not from lines that a pipe may have cut.
	exact bool
	// ok, bad and empty say whether any line showed a pass, a failure, or that there was nothing to run.
	ok, bad, empty bool
	endsBad        bool // the last verdict was a failure
	family         string
	tests, places  []string // what failed
	packages       int
	subtests       int
	tasks          int  // Gradle's test tasks that had tests
	ran            int  // unittest's total, until its verdict follows
	brokenSuite    bool // a file failed to load or an error went unhandled, which the count of tests leaves out
}

// format reads one kind of line. hint is text that every such line has, to spare the pattern.
type format struct {
	hint, family, expr string
	read               func(s *summary, m []string)
}

func formats() []format {
	counts := func(s *summary, m []string) { s.count(m[0]) }
	fails := func(s *summary, _ []string) { s.verdict(false) }
	passes := func(s *summary, _ []string) { s.verdict(true) }
	empty := func(s *summary, _ []string) { s.empty = true }
	failedTest := func(s *summary, m []string) { s.tests = append(s.tests, m[1]); s.verdict(false) }
	failedPlace := func(s *summary, m []string) { s.places = append(s.places, m[1]); s.verdict(false) }
	total := func(s *summary, m []string) { s.totals = append(s.totals, number(m[1])) }
	nodeCount := func(s *summary, m []string) { s.count(m[2] + " " + m[1]) }
	return []format{
		{"ok", "go", `^ok\s+\S+\s+(?:\(cached\)|[\d.]+s)(.*)`, (*summary).goPackage},
		{"no test", "go", `^\?\s+\S+\s+\[no test files\]|^testing: warning: no tests to run`, empty},
		{"--- ", "go", `^--- (PASS|FAIL|SKIP): (\S+) \(`, (*summary).goTest},
		{"FAIL", "go", `^FAIL\s+(\S+)\s+(?:[\d.]+s|\[(?:build|setup) failed\])$`, failedPlace},
		{"FAIL", "", `^FAIL$`, fails},
		{"DONE", "go", `^DONE (\d+) tests?(.*) in `, (*summary).outOfTotal},
		{"test result", "cargo", `^test result: (?:ok|FAILED)\. .*`, counts},
		{"FAILED", "cargo", `^test (\S+) \.\.\. FAILED`, failedTest},
		{"error", "cargo", `^error: (?:could not compile|test failed|test run failed)`, fails},
		{"Summary", "cargo", `^Summary \[.*\] \d+.* run: .*`, counts},
		{"::", "python", `^(?:FAILED|ERROR) (\S+::\S+)`, failedTest},
		{"ERROR", "python", `^ERROR (\S+\.py)\b`, failedPlace},
		{"matched 0", "js", `^error: regex .* matched 0 tests`, empty},
		{"no tests ran", "python", `^=* ?no tests ran|^NO TESTS RAN`, empty},
		// PHPUnit, CTest, XCTest, Bazel and Dart. Their counts are not of what a person calls tests, or come more than once.
		{"S!", "", `^(?:FAILURES|ERRORS)!$`, fails},
		{" test", "", `^(?:\d+% tests passed, [1-9]\d* tests failed|Executed \d+ tests?, with (?:.* and )?[1-9]\d* failures? |Executed \d+ out of .* fails? (?:locally|to build)|[\d:]+ \+\d+.*: Some tests failed)`, fails},
		{" test", "", `^(?:OK \([1-9]\d* tests?, |100% tests passed, 0 tests failed|Executed [1-9]\d* tests?, with 0 failures|Executed \d+ out of \d+ tests?: \d+ tests? pass(?:es)?\.|[\d:]+ \+[1-9].*: All tests passed)`, passes},
		{"Ran ", "python", `^Ran (\d+) tests? in [\d.]+s`, (*summary).unittestRan},
		{"OK", "", `^OK(?: \((.*)\))?$`, (*summary).unittestEnd},
		{"FAILED (", "python", `^FAILED \((.*)\)$`, (*summary).unittestEnd},
		{": test", "python", `^(?:FAIL|ERROR): \w+ \((\S+)\)`, failedTest},
		{"Tests run:", "jvm", `^(?:\[\w+\] )?Tests run: (\d+), (Failures: \d+, Errors: \d+, Skipped: \d+)(.*)`, (*summary).surefire},
		{"tests completed", "jvm", `^(\d+) tests? completed(.*)`, (*summary).outOfTotal},
		{" FAILED", "jvm", `^(\S+ > .*) FAILED$`, failedTest},
		{"BUILD FAIL", "jvm", `^(?:\[\w+\] )?BUILD FAIL(?:URE|ED)`, fails},
		{"BUILD SUCCESS", "jvm", `^(?:\[\w+\] )?BUILD SUCCESS`, func(s *summary, _ []string) { s.ok = s.ok || !s.empty || s.tasks > 0 }},
		{"> Task", "jvm", `^> Task \S*:test(?: UP-TO-DATE| FROM-CACHE)?$`, func(s *summary, _ []string) { s.tasks++ }},
		{"No ", "", `^(?:\[\w+\] )?No (?:tests?|examples) (?:files |were )?(?:found|to run|is available|matches|executed)`, empty},
		{"Tests are skipped", "jvm", `^(?:\[\w+\] )?Tests are skipped`, empty},
		{"NO-SOURCE", "jvm", `^> Task \S*:test NO-SOURCE`, empty},
		{"example", "ruby", `^(\d+) examples?(, \d+ failures?.*)`, (*summary).outOfTotal},
		{"rspec ", "ruby", `^rspec (\S+?)(?::\d+|\[[\d:]+\]) #`, failedPlace},
		{" failure", "", `^(\d+) (?:runs|tests?)(?:, \d+ assertions)?(, \d+ failures?.*)`, (*summary).outOfTotal},
		{"Failed:", "dotnet", `^(?:Passed|Failed)! +- Failed: .*`, counts},
		{"Test summary", "dotnet", `^Test summary: total: .*`, counts},
		{"Test Run ", "dotnet", `^Test Run (Successful|Failed)`, func(s *summary, m []string) { s.verdict(m[1] != "Failed") }},
		{"Test ", "js", `^Test (?:Suites:|Files) .*?(\d+) (failed|passed)`, (*summary).suites},
		{"Tests", "js", `^Tests:? +\d+ (?:passed|failed|skipped|todo|total).*`, counts},
		{"Errors", "js", `^Errors +[1-9]\d* errors?$`, func(s *summary, _ []string) { s.verdict(false); s.brokenSuite = true }},
		{"FAIL", "js", `^FAIL +(?:\S+ +)?(\S+\.[cm]?[jt]sx?)\b`, failedPlace},
		{" test", "js", `^[✓❯] .* \((\d+) tests?`, total},
		{"Ran ", "js", `^Ran (\d+) tests? across`, total},
		{"(fail) ", "js", `^\(fail\) (.*?)(?: \[[\d.]+m?s\])?$`, failedTest},
		{"# ", "js", `^# (pass|fail|skipped|cancelled) (\d+)$`, nodeCount},
		{"ℹ ", "js", `^ℹ (pass|fail|skipped|cancelled) (\d+)$`, nodeCount},
		// pytest, mocha, bun, Playwright and many scripts: a line of nothing but counts.
		{" ", "", `(?i)^[= ]*(?:(?:results?|tests?|summary|total|ok|failed)[:| ]+)?(?:\d+ (?:tests? )?(?:pass(?:ed|ing)?|fail(?:ed|ing|ures?)?|errors?|skip(?:ped)?|pending|todo|flaky|total|warnings?|deselected|xfailed|xpassed|rerun|subtests passed)[,;|. ]*)+(?:in [\d.]+ ?s\w*)? ?(?:\([\w:. ]+\))?[= ]*$`, (*summary).bareCounts},
	}
}

type compiledFormat struct {
	format
	re *regexp.Regexp
}

var (
	knownFormats = sync.OnceValue(func() (all []compiledFormat) {
		for _, f := range formats() {
			all = append(all, compiledFormat{f, regexp.MustCompile(f.expr)})
		}
		return all
	})
	colours = pattern(`\x1b\[[0-9;?]*[A-Za-z]`)
	// label is what mise, turbo, pnpm, Compose or a file viewer puts before each line.
	label      = pattern(`^(?:\[[a-z][\w:./-]*\] |[\w@/.-]+[: ]test[\w:-]*: |[\w-]+-\d+ +\| |\d+(?:→|\t|:))\s*`)
	countFirst = pattern(`(?i)(\d+) (?:tests? )?(pass|fail|error|skip|ignored|pending|cancelled)`)
	countLast  = pattern(`(?i)(?:^|[ ,])(pass|succeeded|fail|error|skip)[a-z]*(?:: +|=)(\d+)`)
)

// plain returns output without colours or carriage returns.
func plain(output string) string {
	if strings.Contains(output, "\x1b") {
		output = colours().ReplaceAllString(output, "")
	}
	return strings.ReplaceAll(strings.ReplaceAll(output, "\r\n", "\n"), "\r", "\n")
}

func summarize(output string) *summary {
	const longest = 400 // no summary is longer, and minified output is slow to match
	s := &summary{output: output}
	for line := range strings.Lines(output) {
		if line = strings.TrimSpace(line); line == "" || len(line) > longest || strings.HasPrefix(line, "=== RUN") {
			continue
		}
		if strings.HasPrefix(line, `{"Time":`) { // go test -json
			line = strings.TrimSpace(gjson.Get(line, "Output").Str)
		}
		if !mayTell(line) {
			continue
		}
		if rest, ok := strings.CutPrefix(line, "--- "); ok { // by far the most common, so read without a pattern
			if words := strings.Fields(rest); len(words) > 2 && in(words[0], "PASS: FAIL: SKIP:") {
				s.family = "go"
				s.goTest([]string{line, words[0][:4], words[1]})
				continue
			}
		}
		if line[0] == '[' || line[0] <= '9' || contains(line, "test", " | ") {
			line = line[len(label().FindString(line)):]
		}
		for _, f := range knownFormats() {
			if !strings.Contains(line, f.hint) {
				continue
			}
			if m := f.re.FindStringSubmatch(line); m != nil {
				if f.read(s, m); f.family != "" {
					s.family = f.family
				}
				break
			}
		}
	}
	s.endsBad = s.endsBad || s.brokenSuite || s.exact && s.failed > 0
	s.totals = append(s.totals, s.passed, s.passed+s.skipped, s.packages, s.subtests, s.passed+s.subtests)
	return s
}

// mayTell reports whether line has one of the words that all formats use. Most output has none.
func mayTell(line string) bool {
	return contains(line, "ok", "OK", "est", "ass", "ASS", "ail", "AIL", "rror", "RROR", "kip", "KIP", "BUILD", "EST", "example", "rspec", "pending", "cancelled", "deselected")
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func (s *summary) verdict(ok bool) {
	s.ok, s.bad, s.endsBad = s.ok || ok, s.bad || !ok, !ok
}

// tally reads the counts in text, in the form "3 passed" or "Passed: 3".
func tally(text string) (passed, failed, skipped int) {
	matches := countLast().FindAllStringSubmatch(text, -1)
	for _, m := range matches {
		m[1], m[2] = m[2], m[1]
	}
	if len(matches) < 2 && countFirst().MatchString(text) {
		matches = countFirst().FindAllStringSubmatch(text, -1)
	}
	for _, m := range matches {
		switch n := number(m[1]); strings.ToLower(m[2]) {
		case "pass", "succeeded":
			passed += n
		case "fail", "error", "cancelled":
			failed += n
		default:
			skipped += n
		}
	}
	return passed, failed, skipped
}

func (s *summary) add(passed, failed, skipped int) {
	if !s.exact {
		s.passed, s.failed, s.skipped, s.exact = 0, 0, 0, true
	}
	s.passed, s.failed, s.skipped = s.passed+passed, s.failed+failed, s.skipped+skipped
	s.totals = append(s.totals, passed, passed+skipped)
	if passed+failed == 0 {
		s.empty = true
	} else {
		s.verdict(failed == 0)
	}
}

func (s *summary) count(text string) { s.add(tally(text)) }

func (s *summary) bareCounts(m []string) {
	// "2 errors" or "1 warning" alone may be a compiler's. pytest adds the time.
	if contains(strings.ToLower(m[0]), "pass", "fail", "skip", " in ", "deselected") {
		s.count(m[0])
	}
}

// outOfTotal reads a total, and after it those that did not pass.
func (s *summary) outOfTotal(m []string) {
	_, failed, skipped := tally(m[2])
	s.add(max(number(m[1])-failed-skipped, 0), failed, skipped)
}

func (s *summary) surefire(m []string) {
	if !strings.Contains(m[3], "Time elapsed") {
		s.outOfTotal(m)
		return
	}
	s.totals = append(s.totals, number(m[1])) // one class, which the total repeats
	if _, failed, _ := tally(m[2]); failed > 0 {
		s.places = append(s.places, m[3][strings.LastIndex(m[3], " ")+1:])
		s.verdict(false)
	}
}

func (s *summary) suites(m []string) {
	if s.totals = append(s.totals, number(m[1])); m[2] == "failed" {
		s.verdict(false)
		s.brokenSuite = true
	}
}

func (s *summary) goPackage(m []string) {
	if strings.Contains(m[1], "[no tests to run]") {
		s.empty = true
		return
	}
	s.packages++
	s.verdict(true)
}

func (s *summary) goTest(m []string) {
	switch subtest := strings.Contains(m[2], "/"); {
	case m[1] == "FAIL":
		if s.verdict(false); !subtest && !slices.Contains(s.tests, m[2]) {
			s.failed++
			s.tests = append(s.tests, m[2])
		}
	case subtest:
		s.subtests++
	case m[1] == "SKIP":
		s.skipped++
	default:
		s.passed++
		s.verdict(true)
	}
}

func (s *summary) unittestRan(m []string) {
	s.ran = number(m[1])
	s.empty = s.empty || s.ran == 0
}

func (s *summary) unittestEnd(m []string) {
	if s.ran > 0 {
		s.outOfTotal([]string{"", strconv.Itoa(s.ran), strings.ReplaceAll(m[1], "expected failures", "expected")})
	} else if strings.HasPrefix(m[0], "FAILED") {
		s.verdict(false)
	}
	s.ran = 0
}
