package claim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/picket/picket/wiki/internal/units"
)

// maxAligned is the most tokens that are compared, since the cost is their product.
const maxAligned = 400

// An alignment is how a claim differs from one sentence of a source.
type alignment struct {
	claim, source []token
	shared        int
	changes       []change
	recased       string // How a shared unit differs by its case.
}

// A change is a run of the claim's tokens that stands where the source has others.
type change struct{ ours, theirs []token }

// align finds the longest common subsequence, and the changes around it.
func align(claim, source []token) alignment {
	claim, source = claim[:min(len(claim), maxAligned)], source[:min(len(source), maxAligned)]
	w := len(source) + 1
	longest := make([]int, (len(claim)+1)*w)
	for i := len(claim) - 1; i >= 0; i-- {
		for j := len(source) - 1; j >= 0; j-- {
			if longest[i*w+j] = max(longest[(i+1)*w+j], longest[i*w+j+1]); claim[i].key == source[j].key {
				longest[i*w+j] = longest[(i+1)*w+j+1] + 1
			}
		}
	}
	a := alignment{claim: claim, source: source, shared: longest[0]}
	i, j, fromI, fromJ := 0, 0, 0, 0
	for i < len(claim) && j < len(source) {
		switch {
		case claim[i].key == source[j].key:
			if fromI == 0 {
				fromJ = max(0, j-i-2) // Of what comes before a quoted part, only the nearest words bear on it.
			}
			a.changes = append(a.changes, change{claim[fromI:i], source[fromJ:j]})
			a.recased = cmp.Or(a.recased, recased(claim[i:i+1], source[j:j+1]))
			i, j = i+1, j+1
			fromI, fromJ = i, j
		case longest[(i+1)*w+j] >= longest[i*w+j+1]:
			i++
		default:
			j++
		}
	}
	a.changes = append(a.changes, change{claim[fromI:], source[fromJ:min(len(source), fromJ+2*(len(claim)-fromI))]})
	return a
}

func (a alignment) better(b alignment) bool {
	return a.shared > b.shared || a.shared == b.shared && len(a.source) < len(b.source)
}

// judge looks for what an altered quote has altered. It has no verdict on a claim that is no near copy.
func (a alignment) judge(s *Source) (Verdict, string) {
	proper := func(t token) bool { return (t.capital || t.coded()) && !t.common() && !t.negates() }
	frame := func(tokens []token) string { return key(slices.DeleteFunc(slices.Clone(tokens), proper)) }
	if len(a.claim) == len(a.source) && frame(a.claim) == frame(a.source) && only(a.claim, a.source, proper) == "" && key(a.claim) != key(a.source) {
		return Unsupported, "the source has the names in another order"
	}
	// Denying a whole statement, as in "It is not true that …", takes more words than a near copy has.
	if lead := len(a.claim) - len(a.source); lead > 0 && key(a.claim[lead:]) == key(a.source) && denies(a.claim[:lead]) {
		return Contradicted, "the claim adds a negation"
	}
	if off := len(a.claim) - a.shared; a.shared < 2 || 10*off > 3*len(a.claim) && (off > 3 || off > a.shared || len(a.source)-a.shared > 3) {
		return "", ""
	}
	if a.recased != "" {
		return Contradicted, a.recased
	}
	name := func(t token) bool { return proper(t) && (!t.first || !s.lower[t.key] || t.coded()) }
	negations, added := 0, ""
	for _, c := range a.changes {
		ours, theirs := only(c.ours, c.theirs, token.figure), only(c.theirs, c.ours, token.figure)
		if ours != "" && theirs != "" && len(c.theirs) <= len(c.ours)+4 {
			return Contradicted, fmt.Sprintf("the source has %s where the claim has %s", theirs, ours)
		}
		if ours, theirs := unitIn(c.ours), unitIn(c.theirs); ours != "" && theirs != "" && len(c.theirs) <= len(c.ours)+2 && !sameUnit(ours, theirs) {
			return Contradicted, fmt.Sprintf("the source has %q where the claim has %q", theirs, ours)
		}
		ours, theirs = only(c.ours, c.theirs, name), only(c.theirs, c.ours, proper)
		if ours != "" && theirs != "" && len(c.theirs) <= len(c.ours)+2 {
			return Unsupported, fmt.Sprintf("the source has %s where the claim has %s", theirs, ours)
		}
		if len(c.theirs) <= len(c.ours)+4 {
			negations += count(c.ours, token.negates) - count(c.theirs, token.negates)
		}
		added += only(c.ours, a.source, func(t token) bool {
			return (t.figure() || name(t) && !t.first) && s.holding[t.key] == nil && s.holding[t.value()] == nil
		})
	}
	switch {
	case negations > 0:
		return Contradicted, "the claim adds a negation"
	case negations < 0:
		return Contradicted, "the claim drops a negation"
	case added != "":
		return Unsupported, "the source does not mention " + added
	}
	return "", ""
}

// only returns, quoted, the tokens of a kind that are in these and not in those.
func only(these, those []token, kind func(token) bool) string {
	var found []string
	for _, t := range these {
		if kind(t) && !slices.ContainsFunc(those, func(u token) bool { return u.value() == t.value() }) {
			found = append(found, t.text)
		}
	}
	if len(found) == 0 {
		return ""
	}
	return fmt.Sprintf("%q", strings.ReplaceAll(strings.Join(found, " "), " ^", "^"))
}

func count(tokens []token, kind func(token) bool) (n int) {
	for _, t := range tokens {
		if kind(t) {
			n++
		}
	}
	return n
}

func denies(lead []token) bool {
	return slices.ContainsFunc([]string{"not true", "not the case", "not correct", "is false", "is untrue", "a myth"}, func(denial string) bool {
		return strings.HasSuffix(key(lead), " "+denial+" that ")
	})
}

func unitIn(tokens []token) string {
	if i := slices.IndexFunc(tokens, func(t token) bool { return t.measures }); i >= 0 {
		return tokens[i].text
	}
	return ""
}

func sameUnit(a, b string) bool {
	first, _ := units.Lookup(cmp.Or(units.Symbol(a), a))
	second, _ := units.Lookup(cmp.Or(units.Symbol(b), b))
	return first == second
}

// recased says which unit of a claim is another in the source by its case alone, as mW and MW are, or
// returns "". The source ends with the claim's keys.
func recased(claim, source []token) string {
	for i, theirs := range source[len(source)-len(claim):] {
		if ours := claim[i]; ours.symbol != "" && theirs.symbol != "" && ours.symbol != theirs.symbol {
			return fmt.Sprintf("the source has %q where the claim has %q", theirs.text, ours.text)
		}
	}
	return ""
}
