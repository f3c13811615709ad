// Package glob reasons about sets of paths inside a repository: whether a pattern
// matches a path, whether two patterns share one, and whether some cover another.
//
// A pattern may hold *, ?, [a-m], [!a-m], {a,b}, a ** that is a whole segment, and
// \ to escape any of those. A pattern that ends in a plain name or a slash also
// covers everything under that name; one that ends in a wildcard does not.
package glob

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Pattern is a parsed glob. It is safe for concurrent use.
type Pattern struct {
	text     string
	branches []branch
}

// branch is one alternative of a pattern's braces.
type branch struct {
	// prefix holds the leading segments that have no wildcard, and literal says that those are all.
	prefix  []string
	literal bool
	// wide accepts every path that the branch matches. narrow leaves out those under
	// a name like README.md, or that name would meet **/*.go at README.md/x.go.
	wide, narrow *machine
	// exact accepts only what the branch names, and nothing under it.
	exact *machine
}

// String returns the pattern with ./ and .. resolved.
func (p *Pattern) String() string { return p.text }

// Literal returns the one path that a pattern with no wildcard names.
func (p *Pattern) Literal() (path string, ok bool) {
	if len(p.branches) != 1 || !p.branches[0].literal {
		return "", false
	}
	return strings.Join(p.branches[0].prefix, "/"), true
}

// AsFile returns the pattern as the name of something that is known not to be a folder.
func (p *Pattern) AsFile() *Pattern {
	file := &Pattern{text: p.text, branches: slices.Clone(p.branches)}
	for i := range file.branches {
		file.branches[i].narrow = file.branches[i].exact
	}
	return file
}

// Prefixes returns, for each alternative, the leading segments that hold no wildcard.
// Two patterns can meet only if a prefix of one starts with a prefix of the other.
func (p *Pattern) Prefixes() [][]string {
	prefixes := make([][]string, len(p.branches))
	for i, b := range p.branches {
		prefixes[i] = b.prefix
	}
	return prefixes
}

// Match reports whether the pattern covers a clean, relative path with forward slashes.
func (p *Pattern) Match(path string) bool {
	path = norm.NFC.String(path)
	return slices.ContainsFunc(p.branches, func(b branch) bool { return b.wide.accepts(path) })
}

// Intersect returns a path that both patterns match, if there is one. A name with
// an extension is taken for a file, unless the other pattern spells it out as a folder.
func Intersect(p, q *Pattern) (path string, ok bool) {
	for _, a := range p.branches {
		for _, b := range q.branches {
			m, n := a.narrow, b.narrow
			if a.holdsPrefixOf(b) {
				m = a.wide
			}
			if b.holdsPrefixOf(a) {
				n = b.wide
			}
			if path, ok := common(m, n); ok {
				// The shortest path is often ".go", where a reader expects "x.go".
				if plainer := strings.ReplaceAll("/"+path, "/.", "/x.")[1:]; m.accepts(plainer) && n.accepts(plainer) {
					path = plainer
				}
				return path, true
			}
		}
	}
	return "", false
}

func (b branch) holdsPrefixOf(other branch) bool {
	return b.wide != b.narrow && b.wide.accepts(strings.Join(other.prefix, "/"))
}

// Covers reports whether every path that p matches is matched by one of set.
// Where that is too costly to decide, the answer is no.
func Covers(set []*Pattern, p *Pattern) bool {
	var outer []*machine
	for _, s := range set {
		for _, b := range s.branches {
			outer = append(outer, b.wide)
		}
	}
	all := union(outer)
	return !slices.ContainsFunc(p.branches, func(b branch) bool { return !within(b.narrow, all) })
}

// Quote returns a pattern in which every character of path stands for itself.
func Quote(path string) string {
	var b strings.Builder
	for _, r := range path {
		if strings.ContainsRune(`\*?[]{}`, r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}
