package glob

import (
	"cmp"
	"slices"
	"unicode"
)

// charset is a set of characters. Its spans may overlap and come in any order.
type charset []span

type span struct{ lo, hi rune }

func anyButSlash() charset { return charset{{1, '/' - 1}, {'/' + 1, unicode.MaxRune}} }

func single(r rune, fold bool) charset {
	set := charset{{r, r}}
	for other := unicode.SimpleFold(r); fold && other != r; other = unicode.SimpleFold(other) {
		set = append(set, span{other, other})
	}
	return set
}

func (c charset) has(r rune) bool {
	for _, s := range c {
		if s.lo <= r && r <= s.hi {
			return true
		}
	}
	return false
}

// folded adds the other cases of each letter.
func (c charset) folded() charset {
	out := slices.Clone(c)
	for _, cased := range unicode.CaseRanges {
		for _, s := range c {
			for r := max(s.lo, rune(cased.Lo)); r <= min(s.hi, rune(cased.Hi)); r++ {
				out = append(out, single(r, true)...)
			}
		}
	}
	return out
}

func (c charset) complement() charset {
	var out charset
	next := rune(1)
	for _, s := range slices.SortedFunc(slices.Values(c), func(a, b span) int { return cmp.Compare(a.lo, b.lo) }) {
		if s.lo > next {
			out = append(out, span{next, s.lo - 1})
		}
		next = max(next, s.hi+1)
	}
	if next <= unicode.MaxRune {
		out = append(out, span{next, unicode.MaxRune})
	}
	return out
}

// shared picks a character of both sets, other than a dot or slash, that reads well in an example.
func shared(a, b charset) (rune, bool) {
	fits := func(r rune) bool {
		return r != '.' && r != '/' && (r < 0xd800 || r > 0xdfff) && a.has(r) && b.has(r)
	}
	for _, set := range [...]charset{a, b} {
		if len(set) > 0 && set[0].lo == set[0].hi && fits(set[0].lo) {
			return set[0].lo, true
		}
	}
	if fits('x') {
		return 'x', true
	}
	for _, floor := range [...]rune{'a', '0', 1, 0xe000} {
		for _, s := range a {
			for _, t := range b {
				if r := max(s.lo, t.lo, floor); fits(r) {
					return r, true
				}
			}
		}
	}
	return 0, false
}
