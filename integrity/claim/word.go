package claim

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/picket/picket/internal/text"
)

// A word is one token of a message. Its text is lower case, or else one of the
// upper-case classes FILE, CODE, HASH, NUM, URL, QUOTE, TEST, BUILD and LINT, so
// that nothing inside a code span or a quotation is ever read as English.
type word struct {
	text string
	raw  string // as written; for a FILE, its path
}

const commands = "TEST BUILD LINT"

// is reports whether w is one of a list of words separated by spaces.
func (w word) is(list string) bool { return text.InList(w.text, list) }

// A wordSet is a list that is too long to go through for every word of a message.
type wordSet func() map[string]bool

func setOf(list string) wordSet {
	return sync.OnceValue(func() map[string]bool {
		set := map[string]bool{}
		for w := range strings.FieldsSeq(list) {
			set[w] = true
		}
		return set
	})
}

func (w word) in(set wordSet) bool { return set()[w.text] }

// isWord tells words and classes from punctuation and symbols.
func (w word) isWord() bool {
	r, _ := utf8.DecodeRuneInString(w.text)
	return unicode.IsLetter(r) || unicode.IsDigit(r)
}

var token = sync.OnceValue(func() *regexp.Regexp {
	const c = `[\pL\pM\pN_]`
	return regexp.MustCompile(`https?://[^\s<>]*[^\s<>.,;:!?)*]|\d{1,3}(?:,\d{3})+\b|->|` +
		`(?:[~@]?/|\.{1,2}/|\.)?` + c + `+(?:(?:[-.'’/@+\\]|/[.@+]|/\[|\]/?|\]\.)` + c + `+)*/?(?::\d+(?:[-:]\d+)*|#L\d+(?:-L?\d+)?)?|\S`)
})

// tokens returns where the matches of token are in s. Most are plain words, which need no pattern.
func tokens(s string) [][2]int {
	found := make([][2]int, 0, len(s)/5)
	for start := 0; start < len(s); start++ {
		end := start
		for end < len(s) && 'a' <= s[end]|0x20 && s[end]|0x20 <= 'z' {
			end++
		}
		letters := end
		for end < len(s) && s[end] != ' ' {
			end++
		}
		if letters == end || letters == end-1 && (s[letters] == ',' || s[letters] == '.' || s[letters] == ':') {
			for _, at := range [][2]int{{start, letters}, {letters, end}} {
				if at[0] < at[1] {
					found = append(found, at)
				}
			}
		} else {
			for _, at := range token().FindAllStringIndex(s[start:end], -1) {
				found = append(found, [2]int{start + at[0], start + at[1]})
			}
		}
		start = end
	}
	return found
}

// split cuts running text into words, and appends them to p.
func split(p phrase, s string) phrase {
	s = strings.ReplaceAll(s, " ./...", "") // Go's pattern for all packages would end the sentence.
	found := tokens(s)
	p = slices.Grow(p, len(found))
	for _, at := range found {
		raw := s[at[0]:at[1]]
		if isPlain(raw) {
			p = append(p, word{raw, raw})
			continue
		}
		if trimmed := strings.Trim(raw, "_"); len(trimmed) <= len(raw)-2 && strings.HasSuffix(raw, "_") {
			raw = trimmed // emphasis
		}
		lower := strings.ToLower(strings.ReplaceAll(raw, "’", "'"))
		name, isFile := fileName(raw)
		switch {
		case raw == "*" || raw == "" || raw == "_" || raw == `\` || raw == "\ufe0f":
		case strings.HasPrefix(lower, "http://") || strings.HasPrefix(lower, "https://"):
			p = append(p, word{"URL", raw})
		case isFile && !isProduct(raw) && (raw[0] != '.' || !strings.HasSuffix(s[:at[0]], " *")):
			p = append(p, word{"FILE", name})
		case isHash(raw) && strings.ContainsAny(raw, "abcdef"):
			p = append(p, word{"HASH", raw})
		case strings.Trim(raw, "0123456789,/") == "" && unicode.IsDigit(rune(raw[0])):
			p = append(p, word{"NUM", raw})
		case lower == "-" || lower == "–":
			p = append(p, word{"—", raw})
		case lower == "->":
			p = append(p, word{"→", raw})
		default:
			p = expand(p, lower, raw)
		}
	}
	return p
}

// isPlain reports whether s is an ordinary word in lower case, as most are.
func isPlain(s string) bool {
	for i := range len(s) {
		if s[i] < 'a' || s[i] > 'z' {
			return false
		}
	}
	return !(word{text: s}).in(bareNameSet)
}

// expand appends a word to p with any contraction spelt out, so that the rules need know only one form.
func expand(p phrase, lower, raw string) phrase {
	for _, c := range [][2]string{{"n't", "not"}, {"'ve", "have"}, {"'ll", "will"}, {"'d", "would"}, {"'re", "are"}, {"'m", "am"}, {"'s", "is"}} {
		if stem, ok := strings.CutSuffix(lower, c[0]); ok && (c[1] != "is" || (word{text: stem}).is("it that here there what everything let")) {
			return append(p, word{stem, raw}, word{c[1], ""})
		}
	}
	return append(p, word{lower, raw})
}

// codeWord classifies the content of a code span.
func codeWord(s string) word {
	s = strings.TrimSpace(s)
	fields := strings.Fields(s)
	switch {
	case len(fields) == 0:
		return word{"CODE", s}
	case isHash(fields[0]):
		return word{"HASH", fields[0]}
	case isTestName(s):
		return word{"test", s}
	case len(fields) == 1 || couldBeSpacedName(fields):
		if name, ok := fileName(s); ok && !isProduct(s) {
			return word{"FILE", name}
		}
	}
	return word{commandClass(fields), s}
}

// isTestName reports whether s is a test function's name, such as TestParse or test_parse.
func isTestName(s string) bool {
	rest, isGo := strings.CutPrefix(s, "Test")
	first, _ := utf8.DecodeRuneInString(rest)
	return (isGo && unicode.IsUpper(first) || strings.HasPrefix(s, "test_")) && !strings.ContainsAny(s, " ./")
}

func couldBeSpacedName(fields []string) bool {
	return len(fields) <= 6 && !(word{text: fields[0]}).is(programs) && !strings.HasPrefix(fields[0], "./") &&
		!slices.ContainsFunc(fields, func(f string) bool { return len(f) > 1 && f[0] == '-' })
}

const programs = "go git npm npx pnpm yarn bun deno node python python3 pip uv uvx poetry ruby bundle rake cargo make just mise task " +
	"mvn ./mvnw gradle ./gradlew dotnet swift mix sh bash zsh env cd cat rm cp mv ls sed grep touch chmod source docker " +
	"next vite webpack import from require include pytest jest vitest mocha rspec tox tsc eslint ruff mypy flake8 golangci-lint gofmt prettier biome"

// commandClass says what a command runs. Of a chain, the tests count most.
func commandClass(fields []string) string {
	if i := slices.Index(fields, "&&"); i > 0 && i < len(fields)-1 && len(fields) < 50 && commandClass(fields[i+1:]) == "TEST" {
		return "TEST"
	}
	program := word{text: fields[0]}
	if !program.is(programs) && !strings.Contains(fields[0], "=") && !strings.HasPrefix(fields[0], "./") ||
		program.is("git cat rm cp mv ls sed grep touch chmod import from require include") {
		return "CODE"
	}
	for _, f := range fields {
		name, _, _ := strings.Cut(strings.TrimSuffix(path.Base(f), ".sh"), ":")
		switch w := (word{text: name}); {
		case w.is("install add"):
			return "CODE"
		case w.is("test tests --test pytest unittest jest vitest mocha rspec tox nextest"):
			return "TEST"
		case w.is("build compile"):
			return "BUILD"
		case w.is("lint vet clippy eslint ruff flake8 golangci-lint"):
			return "LINT"
		}
	}
	return "CODE"
}

// linkWords reads a link as the file that its text names, or else as its text.
func linkWords(label, target string) phrase {
	label = strings.Trim(label, "* ")
	if w := codeWord(label); w.is("FILE HASH") {
		return phrase{w}
	}
	if strings.Contains(target, "://") {
		return append(split(nil, label), word{"URL", target})
	}
	if unescaped, err := url.PathUnescape(target); err == nil {
		if name, ok := fileName(unescaped); ok {
			return phrase{{"FILE", name}}
		}
	}
	return split(nil, label)
}

func isHash(s string) bool {
	return len(s) >= 7 && len(s) <= 40 && strings.Trim(s, "0123456789abcdef") == "" && strings.ContainsAny(s, "0123456789")
}

// fileName returns the path in s, without its line numbers, if s names a file.
func fileName(s string) (string, bool) {
	if !strings.Contains(s, ".") && !strings.ContainsFunc(s, unicode.IsUpper) && !(word{text: path.Base(s)}).in(bareNameSet) {
		return "", false // an ordinary word
	}
	s = strings.ReplaceAll(s, `\_`, "_")
	if i := strings.IndexAny(s, ":#"); i > 0 {
		if rest := strings.Trim(s[i:], ":#L0123456789-–,C~+ "); rest != "" && !strings.HasPrefix(s[i:], "::") {
			return "", false
		}
		s = s[:i]
	}
	if s == "" || len(s) > 400 || strings.ContainsAny(s, "*?<>{}|=\"$;,`\n") || strings.Contains(s, "...") || strings.HasSuffix(s, "/") {
		return "", false
	}
	dir, base := path.Split(s)
	if first, _, _ := strings.Cut(dir, "/"); (word{text: path.Ext(first)}).is(".com .org .io .net .dev .in") {
		return "", false // an address or an import path
	}
	ext := word{text: strings.ToLower(strings.TrimPrefix(path.Ext(base), "."))}
	stem := word{text: strings.TrimSuffix(base, path.Ext(base))}
	switch {
	case stem.is(bareNames) && (ext.text == "" || stem.is("Dockerfile Makefile")):
		return s, true
	case strings.HasPrefix(base, ".env."):
		return s, true
	case stem.text == "":
		return s, ext.is(dotNames) || len(ext.text) > 3 && (strings.HasSuffix(ext.text, "rc") || strings.HasSuffix(ext.text, "ignore"))
	case dir == "" && (stem.is(receivers) && !ext.is("go py js ts md txt") || path.Ext(base) != "."+ext.text && stem.text != strings.ToUpper(stem.text)):
		return "", false // res.json or fmt.Log, which are code
	}
	return s, ext.is(extensions) || dir != "" && ext.is(rareExtensions)
}

// isProduct reports whether s is a name such as Node.js.
func isProduct(s string) bool {
	stem, ok := strings.CutSuffix(strings.ToLower(s), ".js")
	return ok && (word{text: stem}).is("node next nuxt vue react express three d3 chart angular ember nest solid alpine moment highlight")
}

var bareNameSet = setOf(bareNames)

const (
	bareNames  = "Makefile Dockerfile Containerfile Justfile justfile Gemfile Rakefile Procfile Jenkinsfile Vagrantfile Brewfile Caddyfile CODEOWNERS LICENSE"
	dotNames   = "env gitattributes gitmodules gitkeep editorconfig htaccess tool-versions python-version node-version ruby-version flake8"
	receivers  = "console process res resp response req request this self os err ctx math logger"
	extensions = "go mod sum py pyi ipynb js jsx mjs cjs ts tsx mts cts vue svelte astro rs rb erb java kt kts scala swift c h cc cpp hpp " +
		"cs csproj sln fs php pl lua dart ex exs erl hs clj zig nix sh bash zsh fish ps1 bat sql proto graphql prisma tf tfvars hcl " +
		"json jsonc jsonl json5 yaml yml toml ini cfg conf xml plist gradle properties lock csv tsv txt md mdx rst adoc tex " +
		"html htm css scss sass less svg png jpg jpeg gif webp ico mp4 pdf patch diff tmpl j2 cmake mk txtar snap golden log"
	rareExtensions = "env r m mm s v ml jl gql tpl example template sample dist service rules bzl bazel db dat bin out pem po in"
)
