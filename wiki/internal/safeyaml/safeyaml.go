// Package safeyaml parses YAML that nobody has vetted into a tree that is safe to walk.
package safeyaml

import (
	"errors"
	"fmt"
	"strings"

	"gopkg.in/yaml.v3"
)

const (
	maxDepth = 64
	// maxGrowth is how many values and bytes aliases may add to a document.
	maxGrowth = 1 << 18
)

// ErrLimit marks a document that nests too deeply or whose aliases expand too far.
var ErrLimit = errors.New("the YAML is past a limit")

// Parse returns the top node of src with aliases replaced by what they name.
// An empty document is an empty mapping.
func Parse(src string) (*yaml.Node, error) {
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(src), &doc); err != nil {
		if strings.Contains(err.Error(), "exceeded max depth") {
			return nil, errDepth()
		}
		return nil, errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if len(doc.Content) == 0 || doc.Content[0].Tag == "!!null" {
		return &yaml.Node{Kind: yaml.MappingNode}, nil
	}
	budget := size(&doc) + maxGrowth
	if err := expand(&doc, 0, &budget); err != nil {
		return nil, err
	}
	return doc.Content[0], nil
}

func errDepth() error { return fmt.Errorf("%w: it nests more than %d deep", ErrLimit, maxDepth) }

// size counts the values and bytes that are written out. An alias is left to expand.
func size(n *yaml.Node) (total int) {
	for _, child := range n.Content {
		total += size(child)
	}
	if n.Kind == yaml.AliasNode {
		return 1
	}
	return total + 1 + len(n.Value)
}

func expand(n *yaml.Node, depth int, budget *int) error {
	if depth > maxDepth {
		return errDepth()
	}
	if *budget -= 1 + len(n.Value); *budget < 0 {
		return fmt.Errorf("%w: its aliases add more than %d KiB", ErrLimit, maxGrowth>>10)
	}
	for i, child := range n.Content {
		if child.Kind == yaml.AliasNode {
			n.Content[i] = child.Alias
		}
		if err := expand(n.Content[i], depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}

// Get returns the value of key in a mapping, or nil.
func Get(n *yaml.Node, key string) *yaml.Node {
	if n == nil || n.Kind != yaml.MappingNode {
		return nil
	}
	var merged []*yaml.Node
	for i := 0; i+1 < len(n.Content); i += 2 {
		switch {
		case n.Content[i].Tag == "!!merge":
			merged = append(merged, Items(n.Content[i+1])...)
		case n.Content[i].Value == key:
			return n.Content[i+1]
		}
	}
	for _, m := range merged {
		if v := Get(m, key); v != nil {
			return v
		}
	}
	return nil
}

// Items returns the items of a sequence. Any other value but null is a list of one.
func Items(n *yaml.Node) []*yaml.Node {
	switch {
	case n == nil || n.Tag == "!!null":
		return nil
	case n.Kind == yaml.SequenceNode:
		return n.Content
	}
	return []*yaml.Node{n}
}

// Text returns a scalar as it was written, so that dates and numbers stay text.
// Null and collections are "".
func Text(n *yaml.Node) string {
	if n == nil || n.Kind != yaml.ScalarNode || n.Tag == "!!null" {
		return ""
	}
	return strings.TrimSpace(n.Value)
}

// Field returns the text of key in a mapping.
func Field(n *yaml.Node, key string) string { return Text(Get(n, key)) }

// Texts returns the scalars of a list that are not blank.
func Texts(n *yaml.Node) []string {
	var out []string
	for _, item := range Items(n) {
		if s := Text(item); s != "" {
			out = append(out, s)
		}
	}
	return out
}
