package claim

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	gtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Past these, the Markdown parser would take more than linear time or memory.
const (
	maxNesting = 64      // bytes of list markers and quote marks that open one line
	maxLinks   = 256     // on one line
	maxCells   = 100_000 // in all tables, with those that fill short rows up
)

// tame returns a message as Markdown that is cheap to parse, line for line.
func tame(message string) (source []byte) {
	source = make([]byte, 0, len(message))
	columns, cells := 0, 0
	for line := range strings.Lines(message) {
		if strings.Trim(line, "|-: \t>\n") == "" && strings.Contains(line, "-") {
			columns = max(columns, strings.Count(line, "|"))
		}
		if cells += columns; columns > 0 && cells > maxCells || len(line)-len(strings.TrimLeft(line, " \t>-*+")) > maxNesting {
			line = "\n"
		}
		if strings.TrimSpace(line) == "" {
			columns = 0
		}
		if strings.Count(line, "](") > maxLinks {
			line = strings.ReplaceAll(line, "](", "] (")
		}
		if rest, ok := strings.CutPrefix(strings.TrimLeft(line, " "), "• "); ok {
			line = "- " + rest
		}
		source = append(source, line...)
	}
	return source
}

var markdown = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(parser.DefaultBlockParsers()...),
		// Emphasis is left as text, or __init__.py would lose its underscores.
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 100),
			util.Prioritized(parser.NewLinkParser(), 200),
			util.Prioritized(extension.NewStrikethroughParser(), 300)),
		parser.WithParagraphTransformers(util.Prioritized(extension.NewTableParagraphTransformer(), 200)))
})

// parse flattens a message into blocks, each linked to the one that introduces it.
func parse(message string) []*block {
	source := tame(message)
	f := flattener{source: source}
	f.siblings(markdown().Parse(gtext.NewReader(source)), nil)
	return f.blocks
}

type flattener struct {
	source []byte
	blocks []*block
}

// siblings flattens the children of a document or a list item.
func (f *flattener) siblings(parent ast.Node, outer *block) {
	var headings []*block
	var section, last *block // a lead-in that reaches past its own list, and the latest text
	_, inItem := parent.(*ast.ListItem)
	within := func() *block {
		if len(headings) > 0 {
			return headings[len(headings)-1]
		}
		return outer
	}
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		lead := last
		if lead == nil {
			lead = within()
		}
		switch n := n.(type) {
		case *ast.Heading:
			headings = slices.DeleteFunc(headings, func(h *block) bool { return h.level >= n.Level })
			up := within()
			if up == nil {
				up = section
			}
			for _, h := range f.lines(n, up) {
				h.level, h.entry = n.Level, true
				headings, last = append(headings, h), nil
			}
		case *ast.Paragraph, *ast.TextBlock:
			for _, b := range f.lines(n, within()) {
				switch {
				case inItem && last == nil:
					b.entry = true
				case section != nil && section.lead == b.lead && b.words.heads():
					b.lead, b.entry = section, true
				case section != nil && section == last && section.words.ends(":") && section.words.says(drafts):
					b.lead, section = section, nil
				case b.words.introduces():
					section = b
				default:
					section = nil
				}
				_, afterCode := n.PreviousSibling().(*ast.FencedCodeBlock)
				_, afterList := n.PreviousSibling().(*ast.List)
				b.closing = !inItem && n.NextSibling() == nil && (afterCode || afterList)
				last = b
			}
		case *ast.List:
			for item := n.FirstChild(); item != nil; item = item.NextSibling() {
				f.siblings(item, lead)
			}
		case *east.Table:
			f.table(n, lead)
		case *ast.FencedCodeBlock:
			f.code(n, lead)
		}
	}
}

// lines makes blocks of a paragraph. A line break ends a block unless the sentence runs on.
func (f *flattener) lines(n ast.Node, lead *block) []*block {
	if n.Lines().Len() == 0 {
		return nil
	}
	line := f.lineAt(n.Lines().At(0).Start)
	var blocks []*block
	for i, words := range f.inline(n) {
		if len(words) == 0 {
			continue
		}
		if last := len(blocks) - 1; last >= 0 && blocks[last].words.runsInto(words) {
			blocks[last].words = append(blocks[last].words, words...)
			continue
		}
		b := &block{words: words, line: line + i, lead: lead}
		if i < n.Lines().Len() {
			segment := n.Lines().At(i)
			b.directive = directive(string(segment.Value(f.source)))
		}
		blocks = append(blocks, b)
	}
	f.add(blocks...)
	return blocks
}

func (f *flattener) add(blocks ...*block) {
	for _, b := range blocks {
		if b.lead != nil {
			b.lead.items = append(b.lead.items, b)
		}
	}
	f.blocks = append(f.blocks, blocks...)
}

func (f *flattener) lineAt(offset int) int { return 1 + bytes.Count(f.source[:offset], []byte("\n")) }

// table makes the header a lead-in, and each row an entry with dashes between its cells.
func (f *flattener) table(n *east.Table, lead *block) {
	for row := n.FirstChild(); row != nil; row = row.NextSibling() {
		b := &block{lead: lead, entry: true}
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			if cell.Lines().Len() > 0 && b.line == 0 {
				b.line = f.lineAt(cell.Lines().At(0).Start)
			}
			if len(b.words) > 0 {
				b.words = append(b.words, word{text: "—", raw: "—"})
			}
			b.words = append(b.words, slices.Concat(f.inline(cell)...)...)
		}
		if row == n.FirstChild() {
			b.header, lead = true, b
		} else {
			f.add(b)
		}
	}
}

// code keeps those lines of a code block that its lead-in may vouch for: test, build and lint
// commands, and in a list of files their names.
func (f *flattener) code(n *ast.FencedCodeBlock, lead *block) {
	for i := range min(n.Lines().Len(), 10) {
		segment := n.Lines().At(i)
		if w := codeWord(strings.TrimPrefix(strings.TrimSpace(string(segment.Value(f.source))), "$ ")); w.is(commands) ||
			w.is("FILE") && lead != nil && lead.words.has("files") && lead.words.count() <= 3 {
			f.add(&block{words: phrase{w}, line: f.lineAt(segment.Start), lead: lead, entry: true})
		}
	}
}

// inline returns the words of each line of n.
func (f *flattener) inline(n ast.Node) []phrase {
	lines := []phrase{nil}
	var pending strings.Builder
	flush := func(more ...word) {
		last := &lines[len(lines)-1]
		*last = append(split(*last, pending.String()), more...)
		pending.Reset()
	}
	for c := n.FirstChild(); c != nil; c = c.NextSibling() {
		switch c := c.(type) {
		case *ast.Text:
			pending.Write(c.Value(f.source))
			if c.SoftLineBreak() || c.HardLineBreak() {
				flush()
				lines = append(lines, nil)
			}
		case *ast.CodeSpan:
			flush(codeWord(f.plain(c)))
		case *ast.Link:
			flush(linkWords(f.plain(c), string(c.Destination))...)
		}
	}
	flush()
	for i, line := range lines {
		lines[i] = line.withoutQuotes()
	}
	return lines
}

func (f *flattener) plain(n ast.Node) string {
	if t, ok := n.(*ast.Text); ok {
		return string(t.Value(f.source))
	}
	var b strings.Builder
	for c := n.FirstChild(); c != nil; c = c.NextSibling() {
		b.WriteString(f.plain(c))
	}
	return b.String()
}
