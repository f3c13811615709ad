package markup

import (
	"errors"
	"fmt"
	"sort"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/picket/picket/wiki/internal/safeyaml"
)

const (
	bom      = "\ufeff"
	maxFront = 256 << 10
)

// Front is a page's YAML frontmatter. Its span runs from the opening "---" to the start of
// the body, and is empty when there is none. Values are the text that was written.
type Front struct {
	Span
	// Err says why the block cannot be read. It then has no keys, and cannot be edited.
	Err error

	doc   *Doc
	yaml  Span
	root  *yaml.Node
	runes []int // The offset of each character of yaml, and its end, unless all take one byte.
}

// Item is a value in the frontmatter.
type Item struct {
	Span  // Inside any quotes. Empty if the value is not written out as it reads.
	Value string
}

func parseFront(d *Doc) Front {
	start := len(d.Source) - len(strings.TrimPrefix(d.Source, bom))
	f := Front{Span: Span{start, start}, doc: d}
	line := func(at int) string { return strings.TrimRight(d.Source[at:d.nextLine(at)], " \t\r\n") }
	if line(start) != "---" {
		return f
	}
	f.yaml.Start = d.nextLine(start)
	for at := f.yaml.Start; at < len(d.Source); at = d.nextLine(at) {
		if l := line(at); l == "---" || l == "..." {
			f.yaml.End, f.End = at, d.nextLine(at)
			src := d.Slice(f.yaml)
			if f.root, f.Err = parseMapping(src); f.Err == nil && utf8.RuneCountInString(src) < len(src) {
				for i := range src + "\n" {
					f.runes = append(f.runes, f.yaml.Start+i)
				}
			}
			return f
		}
	}
	if key, _, ok := strings.Cut(line(f.yaml.Start), ":"); ok && !strings.Contains(key, " ") {
		f.Err = errors.New(`the frontmatter has no closing "---"`)
	}
	return f
}

func parseMapping(src string) (*yaml.Node, error) {
	if len(src) > maxFront {
		return nil, fmt.Errorf("%w: the frontmatter is over %d KiB", ErrTooComplex, maxFront>>10)
	}
	root, err := safeyaml.Parse("\n" + src) // The line end stands for "---", so that line numbers are the page's.
	switch {
	case errors.Is(err, safeyaml.ErrLimit):
		return nil, fmt.Errorf("%w: %w", ErrTooComplex, err)
	case err != nil:
		return nil, fmt.Errorf("the frontmatter is not valid YAML: %w", err)
	case root.Kind != yaml.MappingNode:
		return nil, errors.New(`the frontmatter is not a set of "key: value" lines`)
	}
	seen := make(map[string]bool, len(root.Content)/2)
	for i := 0; i < len(root.Content); i += 2 {
		key := root.Content[i]
		if seen[key.Value] {
			return nil, fmt.Errorf("the frontmatter is not valid YAML: line %d: %q is given twice", key.Line, key.Value)
		}
		seen[key.Value] = true
	}
	return root, nil
}

// Present reports whether the page has a frontmatter block, readable or not.
func (f Front) Present() bool { return f.End > f.Start || f.Err != nil }

// Has reports whether key has a value that is not blank. An empty list is a value.
func (f Front) Has(key string) bool {
	n := safeyaml.Get(f.root, key)
	return n != nil && (n.Kind != yaml.ScalarNode || safeyaml.Text(n) != "")
}

// Get returns the value of key, or "" if it is absent or a collection.
func (f Front) Get(key string) string { return safeyaml.Field(f.root, key) }

// List returns the values of key that are not blank. A single value is a list of one.
func (f Front) List(key string) []string { return safeyaml.Texts(safeyaml.Get(f.root, key)) }

// Items is like List, and says where each value is written.
func (f Front) Items(key string) []Item {
	var items []Item
	for _, n := range safeyaml.Items(safeyaml.Get(f.root, key)) {
		if value := safeyaml.Text(n); value != "" {
			at := f.offset(n)
			item := Item{Span{at, at}, value}
			if i := strings.Index(f.doc.Source[at:min(f.yaml.End, at+len(value)+64)], value); i >= 0 {
				item.Span = Span{at + i, at + i + len(value)}
			}
			items = append(items, item)
		}
	}
	return items
}

// Line returns the line of key, or 1.
func (f Front) Line(key string) int {
	if i := f.index(key); i >= 0 {
		return f.root.Content[i].Line
	}
	return 1
}

func (f Front) index(key string) int {
	for i := 0; f.root != nil && i < len(f.root.Content); i += 2 {
		if f.root.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// offset returns where a node starts. YAML counts columns in characters.
func (f Front) offset(n *yaml.Node) int {
	at := f.doc.lines[min(n.Line, len(f.doc.lines))-1]
	if f.runes == nil {
		return min(at+max(n.Column-1, 0), f.yaml.End)
	}
	return f.runes[min(sort.SearchInts(f.runes, at)+max(n.Column-1, 0), len(f.runes)-1)]
}

// scalars returns the source, inside any quotes, of each value that contains substr.
func (f Front) scalars(substr string) []Span {
	if f.root == nil || !strings.Contains(f.doc.Slice(f.yaml), substr) {
		return nil
	}
	var spans []Span
	var walk func(*yaml.Node)
	walk = func(n *yaml.Node) {
		for _, child := range n.Content {
			walk(child)
		}
		if n.Kind != yaml.ScalarNode || !strings.Contains(n.Value, substr) {
			return
		}
		span := Span{f.offset(n), f.valueEnd(n)}
		if n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 && span.End-span.Start > 2 {
			span = Span{span.Start + 1, span.End - 1}
		}
		if len(spans) == 0 || span.Start >= spans[len(spans)-1].End { // An alias repeats an earlier node.
			spans = append(spans, span)
		}
	}
	walk(f.root)
	return spans
}

// valueEnd returns where a node's source ends, which the YAML parser does not record.
func (f Front) valueEnd(n *yaml.Node) int {
	src, at := f.doc.Source[:f.yaml.End], f.offset(n)
	switch {
	case n.Kind != yaml.ScalarNode && n.Style&yaml.FlowStyle == 0 && len(n.Content) > 0:
		return max(at, f.valueEnd(n.Content[len(n.Content)-1]))
	case n.Kind != yaml.ScalarNode:
		if len(n.Content) > 0 {
			at = max(at, f.valueEnd(n.Content[len(n.Content)-1]))
		}
		for ; at < len(src) && src[at] != ']' && src[at] != '}'; at++ {
			if src[at] == '#' {
				at = f.doc.nextLine(at) - 1
			}
		}
		return min(at+1, len(src))
	case n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		return quotedEnd(src, at)
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		if n.Value == "" {
			return min(at+1, len(src))
		}
		at = min(f.doc.nextLine(at), len(src))
	}
	for _, word := range strings.Fields(n.Value) { // Only white space differs from the source.
		if i := strings.Index(src[at:], word); i >= 0 {
			at += i + len(word)
		}
	}
	return at
}

func quotedEnd(src string, at int) int {
	at += max(strings.IndexAny(src[at:], `"'`), 0)
	for i := at + 1; i < len(src); i++ {
		switch {
		case src[at] == '"' && src[i] == '\\', src[at] == '\'' && strings.HasPrefix(src[i:], "''"):
			i++
		case src[i] == src[at]:
			return i + 1
		}
	}
	return len(src)
}
