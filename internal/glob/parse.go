package glob

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// The limits keep the comparison of any two patterns quick.
const (
	maxLength    = 1024 // bytes as written
	maxBranches  = 128
	maxExpanded  = 4096 // bytes in all alternatives together
	maxWildcards = 32   // in one alternative
	// The cost of a comparison is one pattern's size times what follows a * in the other.
	maxTail     = 128 // bytes from the first * of an alternative
	maxAllTails = 768
)

var (
	errEscapes  = errors.New("it leads outside the repository")
	errBranches = fmt.Errorf("it is too complex: its braces spell out more than %d alternatives or %d bytes", maxBranches, maxExpanded)
)

// Parse reads a pattern that is relative to the top of the repository.
// With fold, letters match in either case. An error does not repeat the pattern.
func Parse(text string, fold bool) (*Pattern, error) {
	switch {
	case strings.TrimSpace(text) == "":
		return nil, errors.New("it is empty")
	case len(text) > maxLength:
		return nil, fmt.Errorf("it is too complex: longer than %d bytes", maxLength)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return nil, errors.New("it is not valid text")
	}
	text = norm.NFC.String(text)
	alternatives, err := expand(text)
	if err != nil {
		return nil, err
	}
	p := &Pattern{}
	var cleaned []string
	tails := 0
	for _, alt := range alternatives {
		segments, folder, err := split(alt)
		if err != nil {
			return nil, err
		}
		b, err := compile(segments, folder, fold)
		if err != nil {
			return nil, err
		}
		_, tail, _ := strings.Cut(alt, "*")
		if tails += len(tail); !b.literal && (len(tail) > maxTail || tails > maxAllTails) {
			return nil, fmt.Errorf("it is too complex: more than %d bytes follow a *, or %d in all its alternatives", maxTail, maxAllTails)
		}
		p.branches = append(p.branches, b)
		clean := strings.Join(segments, "/")
		if folder {
			clean += "/"
		}
		cleaned = append(cleaned, clean)
	}
	p.text = cleaned[0]
	if len(cleaned) > 1 || alternatives[0] != text {
		p.text = text
		for strings.HasPrefix(p.text, "./") && !strings.HasPrefix(p.text, ".//") {
			p.text = p.text[2:]
		}
	}
	return p, nil
}

// expand spells out the alternatives of the braces in text.
func expand(text string) ([]string, error) {
	var done []string
	size := 0
	for todo := []string{text}; len(todo) > 0; {
		s := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		marks, err := firstBraces(s)
		if err != nil {
			return nil, err
		}
		if marks == nil {
			done, size = append(done, s), size+len(s)
		}
		for i := len(marks) - 1; i > 0; i-- {
			todo = append(todo, s[:marks[0]]+s[marks[i-1]+1:marks[i]]+s[marks[len(marks)-1]+1:])
		}
		if len(done)+len(todo) > maxBranches || size > maxExpanded {
			return nil, errBranches
		}
	}
	return done, nil
}

// firstBraces returns the offsets of the first {, its commas and its }.
func firstBraces(s string) (marks []int, err error) {
	depth := 0
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case '[':
			_, n, err := parseClass(s[i:], false)
			if err != nil {
				return nil, err
			}
			i += n - 1
		case '{':
			if depth++; depth == 1 {
				marks = append(marks, i)
			}
		case ',':
			if depth == 1 {
				marks = append(marks, i)
			}
		case '}':
			if depth--; depth == 0 {
				return append(marks, i), nil
			} else if depth < 0 {
				return nil, errors.New("it has a } with no {")
			}
		}
	}
	if depth > 0 {
		return nil, errors.New("it has a { with no }")
	}
	return nil, nil
}

// split cuts an alternative at its slashes and resolves . and .. on the way.
func split(s string) (segments []string, folder bool, err error) {
	if s == "" {
		return nil, false, errors.New("one of its alternatives is empty")
	}
	if s[0] == '/' {
		return nil, false, errEscapes
	}
	for segment := range strings.SplitSeq(s, "/") {
		folder = true
		switch segment {
		case "", ".":
		case "..":
			if len(segments) == 0 {
				return nil, false, errEscapes
			}
			if segments[len(segments)-1] == "**" {
				return nil, false, errors.New("a .. after ** could lead anywhere")
			}
			segments = segments[:len(segments)-1]
		default:
			segments, folder = append(segments, segment), false
		}
	}
	if len(segments) == 0 {
		return []string{"**"}, false, nil
	}
	return segments, folder, nil
}

func compile(segments []string, folder, fold bool) (branch, error) {
	b := branch{literal: true}
	m := newMachine()
	wildcards, name, plain := 0, "", false
	for _, segment := range segments {
		var n int
		var err error
		if name, n, err = m.addSegment(segment, fold); err != nil {
			return branch{}, err
		}
		if plain = n == 0; plain && (name == "." || name == "..") {
			return branch{}, errors.New("the dots of a . or .. cannot be escaped")
		}
		if wildcards += n; wildcards > maxWildcards {
			return branch{}, fmt.Errorf("it is too complex: more than %d wildcards", maxWildcards)
		}
		if b.literal = b.literal && plain; b.literal {
			b.prefix = append(b.prefix, name)
		}
	}
	b.exact, b.narrow, b.wide = m, m, m
	if plain || folder {
		b.wide = &machine{states: slices.Clone(m.states), final: m.final}
		b.wide.addAnyDepth()
		if folder || strings.LastIndexByte(name, '.') <= 0 {
			b.narrow = b.wide
		}
	}
	return b, nil
}

// addSegment extends m by one segment. It returns the segment's plain characters and how many wildcards it has.
func (m *machine) addSegment(s string, fold bool) (name string, wildcards int, err error) {
	if s == "**" {
		m.addAnyDepth()
		return "", 1, nil
	}
	var plain strings.Builder
	for s != "" {
		r, n := utf8.DecodeRuneInString(s)
		switch r {
		case '*':
			n = len(s) - len(strings.TrimLeft(s, "*"))
			m.addStar()
			wildcards++
		case '?':
			m.add(anyButSlash())
			wildcards++
		case '[':
			var set charset
			if set, n, err = parseClass(s, fold && wildcards <= maxWildcards); err != nil {
				return "", 0, err
			}
			m.add(set)
			wildcards++
		default:
			if r, n, err = char(s); err != nil {
				return "", 0, err
			}
			plain.WriteRune(r)
			m.add(single(r, fold))
		}
		s = s[n:]
	}
	m.add(single('/', false))
	return plain.String(), wildcards, nil
}

// char reads one character that may be escaped.
func char(s string) (r rune, n int, err error) {
	if r, n = utf8.DecodeRuneInString(s); r != '\\' {
		return r, n, nil
	}
	if len(s) == 1 {
		return 0, 0, errors.New(`it has a \ with nothing to escape`)
	}
	r, n = utf8.DecodeRuneInString(s[1:])
	return r, n + 1, nil
}

// parseClass reads the [...] that s starts with, and returns its length.
func parseClass(s string, fold bool) (set charset, n int, err error) {
	i := 1
	negated := strings.HasPrefix(s[i:], "!") || strings.HasPrefix(s[i:], "^")
	if negated {
		i++
	}
	for i < len(s) && s[i] != ']' {
		if strings.HasPrefix(s[i:], "[:") {
			return nil, 0, errors.New("classes like [:alpha:] are not supported; write a range such as [a-z]")
		}
		lo, n, err := char(s[i:])
		if err != nil {
			return nil, 0, err
		}
		i += n
		hi := lo
		if i+1 < len(s) && s[i] == '-' && s[i+1] != ']' {
			if hi, n, err = char(s[i+1:]); err != nil {
				return nil, 0, err
			}
			i += 1 + n
		}
		if hi < lo {
			return nil, 0, fmt.Errorf("its range %c-%c runs backwards", lo, hi)
		}
		if lo == '/' || hi == '/' {
			return nil, 0, errors.New("it has a / inside [ ]")
		}
		set = append(set, span{lo, hi})
	}
	switch {
	case i == len(s):
		return nil, 0, errors.New("it has a [ with no ]")
	case len(set) == 0:
		return nil, 0, errors.New("it has an empty [ ]")
	}
	if fold {
		set = set.folded()
	}
	if !negated {
		set = set.complement()
	}
	return append(set, span{'/', '/'}).complement(), i + 1, nil
}
