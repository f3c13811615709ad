package glob

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/stretchr/testify/require"
)

func parse(t testing.TB, text string) *Pattern {
	t.Helper()
	p, err := Parse(text, false)
	require.NoError(t, err, text)
	return p
}

// sample is a random pattern, and what another implementation makes of it on every small path.
type sample struct {
	text    string
	pattern *Pattern
	oracle  func(path string) bool
	matched []bool
}

func samples(t *testing.T, n int) (all []sample, paths []string) {
	names := []string{"a", "b", "c", "aa", "ab", "ba", "bb", "ca", "aba"}
	paths = slices.Clone(names)
	for i := 0; strings.Count(paths[i], "/") < 2; i++ {
		for _, name := range names {
			paths = append(paths, paths[i]+"/"+name)
		}
	}
	random := rand.New(rand.NewPCG(4, 4))
	pieces := []string{"a", "b", "ab", "*", "**", "?", "a*", "*b", "*a*", "?a", "[ab]", "[!a]", "[b-c]*", "{a,b}", "{a,ba}", "{*a,b?}"}
	for range n {
		var segments []string
		for range 1 + random.IntN(3) {
			segments = append(segments, pieces[random.IntN(len(pieces))])
		}
		// doublestar misjudges some runs of **, which mean the same as one.
		text := strings.Join(slices.CompactFunc(segments, func(a, b string) bool { return a == "**" && a == b }), "/")
		stem, anyDepth := strings.CutSuffix(text, "/**")
		folder := anyDepth || !strings.ContainsAny(text[strings.LastIndexByte(text, '/')+1:], "*?[")
		// It also lets a negated class match a slash.
		stem = strings.ReplaceAll(stem, "[!a]", "[!a/]")
		s := sample{text: text, pattern: parse(t, text), oracle: func(path string) bool {
			for i := range len(path) {
				if folder && path[i] == '/' && doublestar.MatchUnvalidated(stem, path[:i]) {
					return true
				}
			}
			return doublestar.MatchUnvalidated(stem, path)
		}}
		for _, path := range paths {
			s.matched = append(s.matched, s.oracle(path))
		}
		all = append(all, s)
	}
	return all, paths
}

func TestAgainstBruteForce(t *testing.T) {
	all, paths := samples(t, 120)
	var meeting, apart, covering int
	for _, a := range all {
		for i, path := range paths {
			if a.pattern.Match(path) != a.matched[i] {
				t.Fatalf("%s on %s: want %t", a.text, path, a.matched[i])
			}
		}
		for _, b := range all {
			witness, meets := Intersect(a.pattern, b.pattern)
			covers := Covers([]*Pattern{a.pattern}, b.pattern)
			for i, path := range paths {
				if !meets && a.matched[i] && b.matched[i] {
					t.Fatalf("%s meets %s at %s", a.text, b.text, path)
				}
				if covers && b.matched[i] && !a.matched[i] {
					t.Fatalf("%s does not cover %s at %s", a.text, b.text, path)
				}
			}
			if !meets {
				apart++
				continue
			}
			require.True(t, a.oracle(witness) && b.oracle(witness), "%s and %s do not meet at %s", a.text, b.text, witness)
			if meeting++; covers {
				covering++
			}
		}
	}
	require.Greater(t, min(meeting, apart, covering), 500)
}

func TestNoWitnessIsAnImpossiblePath(t *testing.T) {
	for _, pair := range [][2]string{{".*", "?"}, {".?", "?."}, {"[!a]", "a"}, {"a?b", "a/b"}} {
		path, ok := Intersect(parse(t, pair[0]), parse(t, pair[1]))
		require.False(t, ok, "%s meet at %q", pair, path)
	}
}

func TestCovers(t *testing.T) {
	set := []*Pattern{parse(t, "src/[a-m]*/**"), parse(t, "src/[!a-m]*/**"), parse(t, "**/*.md")}
	for text, want := range map[string]bool{"src/*/x.go": true, "docs/a.md": true, "{src/a,b.md}": true, "docs": false, "src": false, "**": false} {
		require.Equal(t, want, Covers(set, parse(t, text)), text)
	}
}

func TestCaseAndAccents(t *testing.T) {
	p, err := Parse("Cafe\u0301/[!A-M]*", true)
	require.NoError(t, err)
	require.True(t, p.Match("CAF\u00c9/x"))
	require.False(t, p.Match("caf\u00e9/b"))
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"a/{b": "{ with no }", "a}": "} with no {", "[]": "empty [ ]", "[z-a]": "backwards", `a\`: "nothing to escape",
		"..": "outside", "/a": "outside", "**/../a": "anywhere", `\.\./a`: "dots", "{,a}": "is empty", "a\x00": "not valid text",
		"[[:alpha:]]": "not supported", "[a/b]": "/ inside",
		strings.Repeat("a", 1025): "too complex", "*" + strings.Repeat("a", 129): "follow a *",
		strings.Repeat("*a", 33): "too complex", strings.Repeat("{a,b}", 200): "too complex",
	} {
		_, err := Parse(text, false)
		require.ErrorContains(t, err, want, text)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("src/**/*.go", "./src/{api,web}/[a-m]?", false)
	f.Add(`a\[b/../c.d`, "C.d/", true)
	f.Fuzz(func(t *testing.T, a, b string, fold bool) {
		p, errP := Parse(a, fold)
		q, errQ := Parse(b, fold)
		if errP != nil || errQ != nil {
			return
		}
		path, meets := Intersect(p, q)
		again, err := Parse(p.String(), fold)
		require.NoError(t, err, "what is stored must be readable")
		_, mirrored := Intersect(q, again)
		require.Equal(t, meets, mirrored)
		if meets && !strings.ContainsFunc(path, func(r rune) bool { return r > 127 }) { // Match composes accents.
			require.True(t, p.Match(path) && q.Match(path), path)
		}
	})
}

// BenchmarkWorstPair compares the costliest patterns that the limits let through.
func BenchmarkWorstPair(b *testing.B) {
	p, q := parse(b, strings.Repeat("a", 1000)+"{1,2,3,4}"), parse(b, "*"+strings.Repeat("a", 127)+"{u,v,w,x,y,z}")
	for b.Loop() {
		_, meets := Intersect(p, q)
		require.False(b, meets)
	}
}
