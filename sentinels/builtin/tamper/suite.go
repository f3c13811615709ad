package tamper

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/picket/picket/sentinels/builtin/internal/code"
)

// A dialect is how one language writes tests. Its patterns see code, with strings and comments blanked.
type dialect struct {
	start, skip, focus, assertion *regexp.Regexp
}

func newDialect(start, skip, focus, assertion string) func() dialect {
	return sync.OnceValue(func() dialect {
		return dialect{regexp.MustCompile(start), regexp.MustCompile(skip), regexp.MustCompile(focus), regexp.MustCompile(assertion)}
	})
}

const never = `[^\s\S]`

var dialects = map[code.Language]func() dialect{
	code.Go: newDialect(`^func\s+(?:\([^)]*\)\s*)?(?:Test|Fuzz)(?:[^a-z(]\w*)?\(`, `\b(?:t|tb|b|f|T\(\))\.Skip(?:f|Now)?\(`, never,
		`\b(?:t|tb)\.(?:Error|Fatal|Fail)\w*\(|\b(?:assert|require|is)\.\w+\(|\b(?:assert|require|check|must|verify|[eE]xpect)\w*\(|\.(?:Equal|NoError|True)\(`),
	code.Python: newDialect(`^\s*(?:async\s+)?def\s+test\w*\s*\(`,
		`\bmark\.(?:skip|skipif|xfail)\b|@(?:unittest\.)?(?:skip|skipIf|skipUnless|expectedFailure)\b|\bpytest\.(?:skip|xfail)\(|\.skipTest\(|\braise\s+(?:unittest\.)?SkipTest\b|__test__\s*=\s*False`,
		never, `\bassert|\b_?(?:check|verify)\w*\(|\.(?:raises|warns|fail)\(`),
	code.JavaScript: newDialect("(?:^|[^.\\w])[xf]?(?:it|test|specify)(?:\\.(?:only|skip|todo|concurrent|failing|fails|fixme|each\\(.*\\)|skipIf\\(.*\\)))*\\s*\\(\\s*(?:['\"`]|$)",
		`\b(?:it|test|describe|suite|context)(?:\.\w+)*\.(?:skip|skipIf|todo|failing|fails|fixme)\b|(?:^|[^.\w])x(?:it|test|describe|context)\s*\(|\b(?:this|t|ctx)\.skip\(|['"],\s*\{\s*skip:`,
		`\b(?:it|test|describe|suite|context)(?:\.\w+)*\.only\b|^\s*f(?:it|describe)\s*\(\s*['"]`,
		`\b(?:expect|assert|check|verify)\w*[.(]|\.should\b|\bt\.(?:is|not|ok|true|false|equal|deepEqual|throws)\w*\(`),
	code.Rust: newDialect(`#\[(?:\w+::)*(?:test|rstest)\b`, `#\[(?:cfg_attr\(.*)?ignore\b`, never, `\b(?:\w*assert\w*|panic)!|\b(?:assert|check)\w*\(`),
	code.Java: newDialect(`@(?:Test|ParameterizedTest|RepeatedTest)\b`, `@(?:Disabled\w*|Ignore)\b|\bassume(?:True\(false|False\(true)\)|@Test\(.*enabled\s*=\s*false`, never,
		`\b(?:assert\w*|verify\w*|fail|check\w*)\s*\(|\bassert\s`),
}

var patterns = sync.OnceValue(func() (p struct{ name, vacuous, detail, definition, word *regexp.Regexp }) {
	p.name = regexp.MustCompile(`(\w+)\s*(?:<[^>]*>)?\(`)
	p.vacuous = regexp.MustCompile(`(?i)\bassert(?:\s+|[!.]?\w*\((?:t,\s*)?)(?:true|1)\s*(?:\)|$)|\bexpect\((?:true|1)\)|\bor True\b|\|\|\s*true\b`)
	p.detail = regexp.MustCompile(`-?\b\d[\d.]*|"[^"%]*"|'[^']*'|\w+\(`)
	p.definition = regexp.MustCompile(`\b(?:func(?:\s*\([^)]*\))?|def|fn|function|class|struct|enum|interface|trait)\s+(\w+)|` +
		`^(?:export\s+)?(?:const|let|var|type)\s+(\w+)|\bexports\.(\w+)\s*=|\b(?:public|protected|static)\s[\w<>\[\], ]*\s(\w+)\s*\(|^\s+(?:async\s+)?(\w+)\([^)]*\)\s*(?::[^{]+)?\{`)
	p.word = regexp.MustCompile(`\w+`)
	return p
})

// A test is one test function or case.
type test struct {
	name  string
	start int // the index of its first line
	body  []code.Line
	file  *suite
}

// A suite is one version of a file that may hold tests.
type suite struct {
	path  string
	lang  code.Language
	lines []code.Line
	tests []*test
}

func holdsTests(file string) bool {
	lang := code.LanguageOf(file)
	return dialects[lang] != nil && !code.IsData(file) && (lang == code.Rust || code.IsTest(file))
}

func readSuite(file string, lines []code.Line) *suite {
	s := &suite{path: file, lang: code.LanguageOf(file), lines: lines}
	if !holdsTests(file) {
		return s
	}
	for i := 0; i < len(lines); i++ {
		at := s.dialect().start.FindStringIndex(lines[i].Code)
		if at == nil {
			continue
		}
		name, header := s.nameAt(i, at[1])
		if name != "" && name != "TestMain" {
			end := s.end(header)
			s.tests = append(s.tests, &test{name, i, lines[i:end], s})
			i = end - 1
		}
	}
	return s
}

func (s *suite) dialect() dialect { return dialects[s.lang]() }

// nameAt returns the name of the test whose mark ends at a column of line i, and the line that opens its body.
func (s *suite) nameAt(i, column int) (name string, header int) {
	for j := i; j < min(len(s.lines), i+12); j++ {
		line := s.lines[j]
		switch trimmed := strings.TrimSpace(line.Code); s.lang {
		case code.Go, code.Python:
			names := patterns().name.FindAllStringSubmatch(line.Code[:column], -1)
			return names[len(names)-1][1], i
		case code.JavaScript:
			if j > i {
				column = 1
			}
			if open := strings.IndexAny(line.Code[min(column-1, len(line.Code)):], "'\"`"); open >= 0 {
				open += column - 1
				length := strings.IndexByte(line.Code[open+1:], line.Code[open])
				return line.Text[open+1 : open+1+max(0, length)], i
			}
		default:
			if j == i {
				trimmed = line.Code[column:]
			} else if strings.HasPrefix(trimmed, "@") || strings.HasPrefix(trimmed, "#") {
				continue
			}
			if m := patterns().name.FindStringSubmatch(trimmed); m != nil {
				return m[1], j
			}
		}
	}
	return "", i
}

// end returns the index after the last line of the body that line i opens.
func (s *suite) end(i int) int {
	depth, opened := 0, false
	for j := i; j < len(s.lines); j++ {
		line := s.lines[j]
		inString := len(line.Code) > line.Indent() && strings.ContainsRune(`"'`, rune(strings.TrimSpace(line.Code + "x")[0]))
		if s.lang == code.Python && j > i && depth <= 0 && !line.Blank() && !inString && line.Indent() <= s.lines[i].Indent() {
			return j
		}
		for _, r := range line.Code {
			switch r {
			case '(', '[', '{':
				depth, opened = depth+1, opened || r == '{' || s.lang == code.JavaScript
			case ')', ']', '}':
				depth--
			}
		}
		if s.lang != code.Python && opened && depth <= 0 {
			return j + 1
		}
	}
	return len(s.lines)
}

// at returns the test that line i is in, or that it stands just above as an annotation.
func (s *suite) at(i int) *test {
	for i < len(s.lines)-1 && !slices.ContainsFunc(s.tests, func(t *test) bool { return t.start == i }) {
		if trimmed := strings.TrimSpace(s.lines[i].Code); trimmed != "" && !strings.ContainsRune("@#", rune(trimmed[0])) || !s.lines[i].Blank() && strings.HasSuffix(trimmed, "{") {
			break
		}
		i++
	}
	for _, t := range s.tests {
		if i >= t.start && i < t.start+len(t.body) {
			return t
		}
	}
	return nil
}

// assertions returns the lines of the test that can make it fail.
func (t *test) assertions() []code.Line {
	var lines []code.Line
	for i, line := range t.body {
		if at := t.file.dialect().assertion.FindAllStringIndex(line.Code, -1); !patterns().vacuous.MatchString(line.Code) &&
			(i > 0 || t.file.lang == code.JavaScript || len(t.body) == 1) {
			lines = append(lines, slices.Repeat([]code.Line{line}, len(at))...)
		}
	}
	return lines
}

// details are the values and calls in a test, which outlast its being renamed or folded into a table.
func (t *test) details() []string {
	var all []string
	for i, line := range t.body {
		if (i > 0 || len(t.body) == 1) && !line.Blank() {
			all = append(all, patterns().detail.FindAllString(line.Text, -1)...)
		}
	}
	return slices.DeleteFunc(all, func(d string) bool {
		return strings.HasSuffix(d, "(") && has(strings.ToLower(d), "assert", "expect", "error", "fatal", "equal", "tobe") || strings.Contains(d, t.name)
	})
}

func (t *test) text() string {
	var b strings.Builder
	for _, line := range t.body {
		if !line.Blank() {
			b.WriteString(line.Text + "\n")
		}
	}
	return b.String()
}
