package wiki

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/wiki/internal/amounts"
	"github.com/picket/picket/wiki/markup"
)

// statement is an amount and where it stands. Its sentence is read again only if it is reported.
type statement struct {
	amounts.Amount
	page            *record
	block, sentence int32
}

func (l *linter) newReader() *amounts.Reader {
	return &amounts.Reader{IsTitle: func(key string) bool { return len(l.cat.titles()[key]) > 0 }}
}

func statements(r *amounts.Reader, page *record, doc *markup.Doc) (found []statement) {
	for i, b := range doc.Blocks {
		if b.Kind != markup.Paragraph {
			continue
		}
		for j, sentence := range markup.Sentences(b.Text) {
			for _, f := range r.Read(sentence, page.Title) {
				f.Value = strings.Clone(f.Value) // So that the page can be freed.
				found = append(found, statement{f, page, int32(i), int32(j)})
			}
		}
	}
	return found
}

// checkContradictions reports each pair of pages that give different values for the same thing.
func (l *linter) checkContradictions(all []statement) {
	slices.SortFunc(all, func(a, b statement) int {
		if a.Key != b.Key {
			return cmp.Compare(a.Key, b.Key)
		}
		return cmp.Or(strings.Compare(a.page.Path, b.page.Path), cmp.Compare(a.block, b.block), cmp.Compare(a.sentence, b.sentence))
	})
	for len(all) > 0 {
		n := 1
		for n < len(all) && all[n].Key == all[0].Key {
			n++
		}
		l.compare(all[:n])
		all = all[n:]
	}
}

// compare judges statements about one thing.
func (l *linter) compare(same []statement) {
	const template = 4 // So many values are a form that pages fill in, not a dispute.
	var values []statement
	for _, s := range same {
		if !slices.ContainsFunc(values, func(v statement) bool { return v.Value == s.Value }) {
			if values = append(values, s); len(values) >= template {
				return
			}
		}
	}
	if len(values) < 2 {
		return
	}
	// A page that gives both values has shown the disagreement already.
	sole := map[*record]string{}
	for _, s := range same {
		if v, seen := sole[s.page]; !seen {
			sole[s.page] = s.Value
		} else if v != s.Value {
			sole[s.page] = ""
		}
	}
	same = slices.CompactFunc(slices.DeleteFunc(same, func(s statement) bool { return sole[s.page] == "" }), func(a, b statement) bool { return a.page == b.page })
	for _, s := range same {
		for _, other := range same[:min(len(same), 32)] {
			if l.selected(s.page.ID) && s.Disagrees(other.Amount) && (s.Named || l.sameTopic(s, other)) {
				l.reportContradiction(s, other)
				break
			}
		}
	}
}

// sameTopic judges statements that name no subject, such as "The default timeout is 30 seconds".
func (l *linter) sameTopic(a, b statement) bool {
	if a.Terms < 2 {
		return false
	}
	_, sentence, _ := l.locate(a)
	words := " " + titleKey(sentence) + " "
	has := func(page *record) bool { return strings.Contains(words, " "+titleKey(page.Title)+" ") }
	return a.Terms >= 5 || has(a.page) || has(b.page) || slices.ContainsFunc(strings.Fields(titleKey(a.page.Title)), func(term string) bool {
		return len(term) > 3 && strings.Contains(words, " "+term+" ") && slices.Contains(strings.Fields(titleKey(b.page.Title)), term)
	})
}

func (l *linter) locate(s statement) (line int, sentence, date string) {
	p, err := l.read(s.page)
	if err != nil || int(s.block) >= len(p.Doc.Blocks) {
		return 1, s.Value, "undated" // It has changed since.
	}
	b := p.Doc.Blocks[s.block]
	if sentences := markup.Sentences(b.Text); int(s.sentence) < len(sentences) {
		sentence = sentences[s.sentence]
	}
	date = clip(p.Updated, len(time.DateOnly))
	if info, err := l.w.root.Stat(p.Path); date == "" && err == nil {
		date = info.ModTime().UTC().Format(time.DateOnly)
	}
	return p.Doc.Line(b.Start), sentence, cmp.Or(date, l.w.now().Format(time.DateOnly))
}

func (l *linter) reportContradiction(s, other statement) {
	line, ours, ourDate := l.locate(s)
	_, theirs, theirDate := l.locate(other)
	l.add(Finding{Rule: "contradiction", Page: s.page.ID, Path: s.page.Path, Line: line, Target: other.page.ID, Passage: ours,
		Message: fmt.Sprintf("this page (%s) says %q, but %s (%s) says %q", ourDate, text.Clip(ours, 200), other.page.ID, theirDate, text.Clip(theirs, 200))})
}

// checkFacts reports facts that cannot be read, and those that give two values for one date.
func (l *linter) checkFacts() {
	base, dir := l.citer.facts(), l.w.factsDir()+"/"
	for _, p := range base.Problems {
		l.add(Finding{Rule: "invalid_data", Path: dir + p.File, Line: p.Line, Message: p.Message})
	}
	for _, thing := range base.Things {
		first := map[[2]string]int{}
		for i, f := range thing.Facts {
			key := [2]string{f.Property, f.AsOf}
			if j, seen := first[key]; !seen {
				first[key] = i
			} else if old := thing.Facts[j]; f.Value.Kind == "number" && old.Value.String() != f.Value.String() {
				l.add(Finding{Rule: "contradiction", Path: dir + f.File, Line: f.Line, Message: fmt.Sprintf("%s.%s is %s as of %q here, but %s as of %q at line %d",
					thing.ID, f.Property, f.Value, f.AsOf, old.Value, old.AsOf, old.Line)})
			}
		}
	}
}
