package author

import (
	"context"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/internal/terms"
	"github.com/picket/picket/wiki/markup"
)

// A mention is a page's title in a text.
type mention struct {
	markup.Span
	id string
}

// wordPattern takes each character of a script without spaces as a word, and a URL as one that matches nothing.
var wordPattern = pattern(`\S+(?:://|@)\S+|[\p{Han}\p{Hiragana}\p{Katakana}]|[^\s\p{P}\p{S}\p{Han}\p{Hiragana}\p{Katakana}]+`)

// mentions finds the titles of other pages in a text, preferring the longest.
func (j *Job) mentions(text string) []mention {
	return findTitles(text, func(name string) string {
		if p, ok := j.catalog.Titled(name); ok {
			return p.ID
		} else if gist(name) == gist(j.Topic) {
			return j.ID // So that a shorter title inside it is not taken for a mention.
		}
		return ""
	}, j.ID)
}

func findTitles(text string, lookup func(name string) (id string), except string) (found []mention) {
	const longest = 6
	words := wordPattern().FindAllStringIndex(text, -1)
	filler := func(w []int) bool { return terms.Stop(strings.ToLower(text[w[0]:w[1]])) }
	for i := 0; i < len(words); i++ {
		for n := min(longest, len(words)-i); n > 0 && !filler(words[i]); n-- {
			span := markup.Span{Start: words[i][0], End: words[i+n-1][1]}
			name := text[span.Start:span.End]
			first, _ := utf8.DecodeRuneInString(name)
			if filler(words[i+n-1]) || strings.ContainsAny(name, ",;:!?()[]\\\"/@。，\n") || n == 1 && len(name) < 4 && !unicode.IsUpper(first) || !strings.ContainsFunc(name, unicode.IsLetter) {
				continue
			}
			if id := lookup(name); id != "" {
				if i += n - 1; id != except {
					found = append(found, mention{span, id})
				}
				break
			}
		}
	}
	return found
}

// linked returns the IDs of the pages that the draft links to.
func (j *Job) linked(doc *markup.Doc) (ids []string) {
	byName := map[string]string{}
	for _, p := range j.catalog.Pages() {
		if name := strings.ToLower(path.Base(p.ID)); byName[name] == "" || (wiki.Info{ID: byName[name]}).IsSource() {
			byName[name] = p.ID
		}
	}
	var names []string
	for _, l := range doc.Links {
		if name, err := url.PathUnescape(l.Target); err == nil && !markup.IsExternal(name) {
			names = append(names, strings.TrimSuffix(name, ".md"))
		}
	}
	for _, c := range doc.Components {
		if c.Name == "EntityLink" {
			names = append(names, c.Value("name"))
		}
	}
	for _, name := range names {
		id := byName[strings.ToLower(path.Base(name))]
		for _, exact := range []string{name, path.Join(path.Dir(j.Path), name)} {
			if p, ok := j.catalog.Page(exact); ok {
				id = p.ID
			}
		}
		ids = append(ids, id)
	}
	if j.Version != "" {
		saved, _ := j.catalog.Links(j.ID) // These are resolved by the dialect's own rules. A page that has gone has none.
		for _, l := range saved {
			if strings.Contains(doc.Source, l.Target) {
				ids = append(ids, l.To)
			}
		}
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(ids))), func(id string) bool { return id == "" || id == j.ID })
}

// unlinked returns the first mention, in the draft's sentences, of each page that it does not link to.
func (j *Job) unlinked(doc *markup.Doc, statements []statement) (found []mention) {
	have := j.linked(doc)
	for _, m := range inProse(doc, statements, j.mentions) {
		if !slices.Contains(have, m.id) {
			have, found = append(have, m.id), append(found, m)
		}
	}
	return found
}

// inProse looks for mentions where a link may go, and gives their places in the page.
func inProse(doc *markup.Doc, statements []statement, find func(text string) []mention) (found []mention) {
	for _, s := range statements {
		for _, run := range proseIn(doc, s.Span) {
			for _, m := range find(doc.Slice(run)) {
				m.Start, m.End = run.Start+m.Start, run.Start+m.End
				if !s.flag.Holds(m.Start) && (m.Start == 0 || !strings.ContainsRune(`!\^&[`, rune(doc.Source[m.Start-1]))) {
					found = append(found, m)
				}
			}
		}
	}
	return found
}

// addLinks links the first mention of each other page. The words stay as they are.
func (j *Job) addLinks(context.Context) error {
	return j.edit(func(e *editor) error {
		for _, m := range j.unlinked(e.Doc, e.statements) {
			e.replace(m.Span, j.catalog.LinkTo(j.ID, m.id, e.Slice(m.Span)))
		}
		return nil
	})
}

// addSeeAlso lists the nearest pages that the text does not link to.
func (j *Job) addSeeAlso() error {
	return j.edit(func(e *editor) error {
		if _, ok := e.body(seeAlso); ok {
			return nil
		}
		var items []string
		have := j.linked(e.Doc)
		for _, n := range j.Neighbours {
			if n.Hops == 1 && !slices.Contains(have, n.ID) && len(items) < 5 {
				items = append(items, "- "+j.catalog.LinkTo(j.ID, n.ID, ""))
			}
		}
		if len(items) > 0 {
			e.add(seeAlso, strings.Join(items, "\n"))
		}
		return nil
	})
}

const seeAlso = "See also"
