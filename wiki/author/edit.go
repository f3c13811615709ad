package author

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/markup"
)

// An editor gathers changes to the draft, and the footnotes that they need.
type editor struct {
	*markup.Doc
	job        *Job
	statements []statement
	edits      []markup.Edit
	notes      map[string]string // New definitions, less their labels, by label.
	cited      []string
}

// newLabel starts the label of a footnote that has no number yet.
const newLabel = "picket-new-"

// edit applies what f asks for, then renumbers the footnotes and lists the sources. If f fails, nothing changes.
func (j *Job) edit(f func(e *editor) error) error {
	doc, statements, err := j.statements()
	if err != nil {
		return err
	}
	e := &editor{Doc: doc, job: j, statements: statements, notes: map[string]string{}}
	if err := f(e); err != nil || len(e.edits) == 0 {
		return err
	}
	if doc, err = doc.Apply(e.edits...); err != nil {
		return err
	}
	if len(e.notes) > 0 || len(doc.Notes) != len(e.Notes) {
		if doc, err = e.renumber(doc); err != nil {
			return err
		}
	}
	if d := j.Wiki.Dialect(); d == wiki.Hermes || d == wiki.LLMWiki {
		if doc, err = doc.Extend("sources", e.cited...); err != nil {
			return err
		}
	}
	j.parsed, j.Content = doc, doc.Source
	return nil
}

func (e *editor) replace(s markup.Span, text string) {
	e.edits = append(e.edits, markup.Edit{Span: s, Text: text})
}

func (e *editor) insert(at int, text string) { e.replace(markup.Span{Start: at, End: at}, text) }

// remove takes out a span, and the spaces before it.
func (e *editor) remove(s markup.Span) {
	s.Start = len(strings.TrimRight(e.Source[:s.Start], " "))
	e.replace(s, "")
}

// cite returns the mark of a footnote that quotes a source.
func (e *editor) cite(ctx context.Context, target, quote string) (string, error) {
	d, err := e.job.sources.open(ctx, target)
	if err != nil {
		return "", err
	}
	if e.job.Wiki.Dialect().IsSnapshot(target) {
		e.cited = append(e.cited, target)
	}
	label := newLabel + strconv.Itoa(len(e.notes))
	e.notes[label] = strings.TrimPrefix(wiki.Citation{Target: target, Quote: quote, Hash: d.hash}.Footnote("", e.Syntax), "[^]:")
	return "[^" + label + "]", nil
}

func (e *editor) flag() string { return " [unverified: " + e.job.cfg.Now().Format(time.DateOnly) + "]" }

// body returns a section's own text, without its sub-sections or the footnotes that end it. The lead's heading is "".
func (e *editor) body(heading string) (body markup.Span, ok bool) {
	body, ok = markup.Span{Start: e.Front.End, End: len(e.Source)}, heading == ""
	for _, s := range e.Sections() {
		switch {
		case s.Heading.Level == 1 && heading == "" && s.Heading == e.Sections()[0].Heading:
			body.Start = s.Body.Start
		case ok:
			body.End = min(body.End, s.Start)
		case strings.EqualFold(s.Heading.Text, heading):
			body.Start, ok = s.Body.Start, true
		}
	}
	body.End = e.textBefore(body.End)
	return body, ok
}

// textBefore returns where the text before an offset ends, less blank lines and footnotes.
func (e *editor) textBefore(end int) int {
	end = len(strings.TrimRight(e.Source[:end], " \t\r\n"))
	for _, b := range slices.Backward(e.Blocks) {
		if b.Kind == markup.Footnote && !b.Nested && b.Start < end && b.End >= end {
			end = len(strings.TrimRight(e.Source[:b.Start], " \t\r\n"))
		}
	}
	return end
}

// add puts a block at the end of a section, which it makes, ahead of any back matter, if need be.
func (e *editor) add(heading, block string) {
	body, ok := e.body(heading)
	if !ok {
		block, body.End = "## "+markup.Escape(heading, e.Syntax)+"\n\n"+block, len(e.Source)
		for _, s := range slices.Backward(e.Sections()) {
			if !isBackMatter(s.Heading.Text) {
				break
			}
			body.End = s.Start
		}
		body.End = e.textBefore(body.End)
	}
	e.insert(body.End, "\n\n"+block)
}

func numbered(label string) bool {
	return strings.HasPrefix(label, newLabel) || strings.Trim(label, "0123456789") == ""
}

// definitionSpan returns a footnote with the space before it or, if a named one that stays comes after, the space after it.
func definitionSpan(doc *markup.Doc, i int) markup.Span {
	for _, b := range doc.Blocks[i+1:] {
		if b.Kind != markup.Footnote || b.Nested {
			break
		} else if !numbered(b.Label) {
			return markup.Span{Start: doc.Blocks[i].Start, End: len(doc.Source) - len(strings.TrimLeft(doc.Source[doc.Blocks[i].End:], " \t\r\n"))}
		}
	}
	trimmed := func(end int) int { return len(strings.TrimRight(doc.Source[:end], " \t\r\n")) }
	return markup.Span{Start: trimmed(doc.Blocks[i].Start), End: trimmed(doc.Blocks[i].End)}
}

// renumber counts the numbered footnotes in order of first use, and gathers their definitions
// at the end. It drops those that the edit left unused. Named footnotes stay as they are.
func (e *editor) renumber(doc *markup.Doc) (*markup.Doc, error) {
	var edits []markup.Edit
	var spare, lines, renames []string
	for i, b := range doc.Blocks {
		if b.Kind == markup.Footnote && !b.Nested && numbered(b.Label) {
			e.notes[b.Label] = cmp.Or(e.notes[b.Label], strings.ReplaceAll(doc.Source[b.Start+len("[^]:")+len(b.Label):b.End], "\r\n", "\n"))
			edits = append(edits, markup.Edit{Span: definitionSpan(doc, i)})
			if !slices.ContainsFunc(e.Notes, func(n markup.Note) bool { return n.Label == b.Label }) {
				spare = append(spare, b.Label)
			}
		}
	}
	removed, numbers := slices.Clone(edits), map[string]string{}
	number := func(label string) string {
		definition, defined := e.notes[label]
		same := cmp.Or(definition, label) // Two footnotes that say the same become one.
		if numbers[same] == "" {
			if numbers[same] = "[^" + strconv.Itoa(len(numbers)+1) + "]"; defined {
				lines = append(lines, same)
			}
		}
		renames = append(renames, "[^"+label+"]", numbers[same])
		return numbers[same]
	}
	for _, n := range doc.Notes {
		if n.Inline || !numbered(n.Label) {
			continue
		}
		if mark := number(n.Label); !slices.ContainsFunc(removed, func(r markup.Edit) bool { return r.Holds(n.Start) }) {
			edits = append(edits, markup.Edit{Span: n.Span, Text: mark})
		}
	}
	for _, label := range spare {
		number(label)
	}
	rename := strings.NewReplacer(renames...)
	for i, definition := range lines {
		lines[i] = numbers[definition] + ":" + rename.Replace(definition)
	}
	doc, err := doc.Apply(edits...)
	if err != nil || len(lines) == 0 {
		return doc, err
	}
	return doc.Append(strings.Join(lines, "\n"))
}
