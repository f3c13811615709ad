package wiki

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/wiki/markup"
)

// contents is index.md, the list of pages that Hermes and llm-wiki keep for readers.
type contents struct {
	doc      *markup.Doc
	listed   map[string]int // The offset of each page's first mention, by path.
	dangling []ref
}

func (c *Catalog) contents() (*contents, error) {
	t := &contents{listed: map[string]int{}}
	if !c.w.dialect.kept() {
		return t, nil
	}
	source, err := c.w.readOptional(indexFile)
	if err == nil {
		t.doc, err = markup.Parse(source, c.w.dialect.Syntax(indexFile))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", indexFile, err)
	}
	list := func(page *record, at int) {
		if _, again := t.listed[page.Path]; !again {
			t.listed[page.Path] = at
		}
	}
	for _, r := range c.w.refs(t.doc) {
		if found := c.resolve(indexFile, r); found.broken {
			t.dangling = append(t.dangling, r)
		} else if page := c.at(found.path); page != nil {
			list(page, r.span.Start)
		}
	}
	reported := map[int]bool{} // By line.
	for _, r := range t.dangling {
		reported[r.Line] = true
	}
	for _, r := range quotedIDs(t.doc) {
		if page := c.find(r.Target); page != nil {
			list(page, r.span.Start)
		} else if c.w.dialect == Hermes && !reported[r.Line] && t.isEntry(r) {
			t.dangling = append(t.dangling, r)
		}
	}
	return t, nil
}

// quotedIDs returns what stands in back-quotes outside code, which is how Hermes's index gives IDs.
func quotedIDs(doc *markup.Doc) (ids []ref) {
	for _, b := range doc.Blocks {
		at := b.Start
		for i, part := range strings.Split(doc.Slice(b.Span), "`") {
			if i%2 == 1 && b.Kind != markup.Code {
				ids = append(ids, ref{Kind: idLink, Target: part, Line: doc.Line(at), span: markup.Span{Start: at, End: at + len(part)}})
			}
			at += len(part) + 1
		}
	}
	return ids
}

// isEntry reports whether a back-quoted text is a list item that names a page, and says nothing else.
func (t *contents) isEntry(r ref) bool {
	line := strings.TrimSpace(t.doc.Slice(t.line(r.span.Start)))
	return isBullet(line) && strings.TrimSpace(line[1:]) == "`"+r.Target+"`" && folderType(r.Target) != "" && !strings.HasSuffix(r.Target, "/")
}

// line returns the line around offset, with its end.
func (t *contents) line(offset int) markup.Span {
	s := t.doc.Source
	end := len(s)
	if i := strings.IndexByte(s[offset:], '\n'); i >= 0 {
		end = offset + i + 1
	}
	return markup.Span{Start: strings.LastIndexByte(s[:offset], '\n') + 1, End: end}
}

// strike returns the edit that removes the list item at offset, if it is about one page only.
func (t *contents) strike(offset int) []markup.Edit {
	line := t.line(offset)
	s := t.doc.Slice(line)
	if !isBullet(s) || strings.Count(s, "[[")+strings.Count(s, "](") > 1 {
		return nil
	}
	return []markup.Edit{{Span: line}}
}

func isBullet(line string) bool {
	line = strings.TrimLeft(line, " \t")
	return strings.HasPrefix(line, "- ") || strings.HasPrefix(line, "* ")
}

// updateContents lists the pages that a change wrote, and strikes those that it removed.
func (c *change) updateContents() error {
	t, err := c.cat.contents()
	if err != nil {
		return err
	}
	var edits []markup.Edit
	for _, name := range c.owed.Removed {
		if at, ok := t.listed[name]; ok {
			edits = append(edits, t.strike(at)...)
		}
	}
	added, done := map[string][]string{}, map[string]bool{}
	for _, p := range slices.Backward(c.listed) {
		if done[p.Path] {
			continue
		}
		done[p.Path] = true
		if at, ok := t.listed[p.Path]; !ok {
			pageType := cmp.Or(p.Type, "concept")
			added[pageType] = append(added[pageType], c.contentsLine(p))
		} else if line, old := t.line(at), c.cat.at(p.Path); c.dialect == Hermes && old.Title != p.Title &&
			strings.TrimSpace(t.doc.Slice(line)) == c.contentsLine(&Page{Info: old.Info}) {
			edits = append(edits, markup.Edit{Span: line, Text: c.contentsLine(p) + "\n"})
		}
	}
	doc, err := t.doc.Apply(edits...)
	if err == nil && doc.Source == "" {
		doc, err = doc.Append("# Index")
	}
	for _, pageType := range slices.Sorted(maps.Keys(added)) {
		if err == nil {
			doc, err = addLines(doc, pageType, added[pageType])
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", indexFile, err)
	}
	if next := c.stampHeader(doc.Source); next != t.doc.Source {
		return c.writeFile(indexFile, next)
	}
	return nil
}

func (c *change) contentsLine(p *Page) string {
	if c.dialect == Hermes {
		return "- " + c.cat.LinkTo("index", p.ID, p.Title) + " — `" + p.ID + "`"
	}
	summary := cmp.Or(p.Doc.Front.Get("summary"), p.Doc.Front.Get("description"), append(markup.Sentences(p.Doc.Lead()), p.Title)[0])
	return "- " + c.cat.LinkTo("index", p.ID, c.cat.shortest(p.Path)) + " — " + markup.Escape(text.Clip(summary, 160), p.Doc.Syntax)
}

// addLines puts lines among those of a type's section, in alphabetical order.
func addLines(doc *markup.Doc, pageType string, lines []string) (*markup.Doc, error) {
	slices.SortFunc(lines, func(a, b string) int { return strings.Compare(fold(a), fold(b)) })
	sections := doc.Sections()
	i := slices.IndexFunc(sections, func(s markup.Section) bool {
		heading := fold(s.Heading.Text)
		return s.Heading.Level > 1 && (heading == pageType+"s" || heading == pageType || strings.HasPrefix(heading, plural(pageType)))
	})
	if i < 0 {
		heading := []rune(plural(pageType))
		return doc.SetSection(strings.ToUpper(string(heading[:1]))+string(heading[1:]), strings.Join(lines, "\n"))
	}
	s, t := sections[i], &contents{doc: doc}
	if strings.TrimSpace(doc.Slice(s.Body)) == "_No pages yet._" {
		return doc.SetSection(s.Heading.Text, strings.Join(lines, "\n"))
	}
	var edits []markup.Edit
	for _, b := range doc.Blocks {
		if !s.Body.Holds(b.Start) || !b.Nested || b.Kind == markup.Code {
			continue
		}
		line := t.line(b.Start)
		for item := doc.Slice(line); len(lines) > 0 && strings.HasPrefix(item, "- ") && fold(item) > fold(lines[0]); lines = lines[1:] {
			edits = append(edits, markup.Edit{Span: markup.Span{Start: line.Start, End: line.Start}, Text: lines[0] + "\n"})
		}
	}
	doc, err := doc.Apply(edits...)
	if err != nil || len(lines) == 0 {
		return doc, err
	}
	return doc.AppendTo(s.Heading.Text, strings.Join(lines, "\n"))
}

// stampHeader brings the date and the count in llm-wiki's header up to date.
func (c *change) stampHeader(source string) string {
	if c.dialect != LLMWiki {
		return source
	}
	head, rest := source[:min(len(source), 1000)], source[min(len(source), 1000):]
	head = regexp.MustCompile(`(Last updated:\W*)\d{4}-\d\d-\d\d`).ReplaceAllString(head, "${1}"+c.dialect.timestamp(c.now()))
	return regexp.MustCompile(`(Total pages:\W*)\d+`).ReplaceAllString(head, "${1}"+strconv.Itoa(len(c.cat.pages)-len(c.owed.Removed))) + rest
}
