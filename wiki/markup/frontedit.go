package markup

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/picket/picket/wiki/internal/safeyaml"
)

// Set returns the page with one frontmatter key set to a string, a number, a bool or a
// list of strings. A new key goes last. Comments, order, quoting and line ends are kept,
// and so is every item of a list that only grows.
func (d *Doc) Set(key string, value any) (*Doc, error) {
	f := d.Front
	if f.Err != nil {
		return nil, fmt.Errorf("cannot set %s: %w", key, f.Err)
	}
	var node yaml.Node
	if err := node.Encode(value); err != nil {
		return nil, err
	}
	if node.Kind == yaml.ScalarNode && node.Tag == "!!str" && isDate(node.Value) {
		node.Style, node.Tag = 0, "" // Wikis write their dates bare.
	}
	var edit Edit
	switch i := f.index(key); {
	case i >= 0:
		if same(f.root.Content[i+1], &node) {
			return d, nil
		}
		edit = f.replace(f.root.Content[i], f.root.Content[i+1], &node)
	case f.Present():
		indent := ""
		if len(f.root.Content) > 0 {
			indent = strings.Repeat(" ", f.root.Content[0].Column-1)
		}
		edit = Edit{Span{f.yaml.End, f.yaml.End}, indent + key + ": " + flow(&node) + "\n"}
	default:
		edit = Edit{f.Span, "---\n" + key + ": " + flow(&node) + "\n---\n"}
	}
	next, err := d.Apply(edit)
	if err != nil {
		return nil, err
	}
	// Anchors and flow mappings can make a local edit mean something else.
	intact := same(safeyaml.Get(next.Front.root, key), &node)
	for i := 0; intact && f.root != nil && i < len(f.root.Content); i += 2 {
		intact = f.root.Content[i].Value == key || same(f.root.Content[i+1], next.Front.root.Content[i+1])
	}
	if !intact {
		return nil, fmt.Errorf("cannot set %s without disturbing the rest of the frontmatter; edit it by hand", key)
	}
	return next, nil
}

func isDate(s string) bool {
	return len(s) == 10 && s[4] == '-' && s[7] == '-' && strings.Trim(s, "0123456789-") == ""
}

func same(a, b *yaml.Node) bool { return a != nil && reflect.DeepEqual(outline(a), outline(b)) }

func outline(n *yaml.Node) any {
	if n.Kind == yaml.ScalarNode {
		return n.Value
	}
	items := []any{}
	for _, child := range n.Content {
		items = append(items, outline(child))
	}
	return items
}

func (f Front) replace(key, old, node *yaml.Node) Edit {
	start, end := f.offset(old), f.valueEnd(old)
	colon := f.valueEnd(key)
	colon += strings.IndexByte(f.doc.Source[colon:], ':') + 1
	if start < colon || start == end { // An alias, or no value.
		end = colon
		if rest := f.doc.Source[colon:f.doc.nextLine(colon)]; start < colon && strings.TrimSpace(rest) != "" {
			alias := strings.Fields(rest)[0]
			end += strings.Index(rest, alias) + len(alias)
		}
		return Edit{Span{colon, end}, " " + flow(node)}
	}
	if node.Kind == yaml.ScalarNode && old.Kind == yaml.ScalarNode && node.Tag != "!!bool" && node.Tag != "!!int" {
		if quotes := old.Style & (yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle); quotes != 0 {
			node.Style = quotes
		}
	}
	if n := len(old.Content); old.Kind == yaml.SequenceNode && n > 0 && len(node.Content) > n && slices.EqualFunc(old.Content, node.Content[:n], same) {
		at, before := f.valueEnd(old.Content[n-1]), ", "
		if old.Style&yaml.FlowStyle == 0 {
			at = f.doc.trim(Span{at, f.doc.nextLine(at)}).End
			before = "\n" + strings.Repeat(" ", old.Column-1) + "- "
		}
		edit := Edit{Span: Span{at, at}}
		for _, item := range node.Content[n:] {
			edit.Text += before + flowItem(item)
		}
		return edit
	}
	if old.Line > key.Line {
		return Edit{Span{colon, end}, " " + flow(node)}
	}
	return Edit{Span{start, end}, flow(node)}
}

// flow writes a value on one line.
func flow(n *yaml.Node) string {
	if n.Kind != yaml.ScalarNode {
		n.Style = yaml.FlowStyle
	}
	for _, item := range append([]*yaml.Node{n}, n.Content...) {
		if strings.ContainsAny(item.Value, "\n\r\u0085\u2028\u2029") {
			item.Style = yaml.DoubleQuotedStyle
		}
	}
	out, _ := yaml.Marshal(n) // A node that Encode made cannot fail.
	return strings.TrimSuffix(string(out), "\n")
}

// flowItem writes a value so that it can stand in either kind of list.
func flowItem(n *yaml.Node) string {
	list := flow(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{n}})
	return list[1 : len(list)-1]
}

// Extend returns the page with the items that a list in its frontmatter lacks added to it.
// Frontmatter that cannot be read is left alone, so that the text can still be edited.
func (d *Doc) Extend(key string, items ...string) (*Doc, error) {
	list := d.Front.List(key)
	had := len(list)
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	if len(list) == had || d.Front.Err != nil {
		return d, nil //nolint:nilerr // As documented.
	}
	return d.Set(key, list)
}
