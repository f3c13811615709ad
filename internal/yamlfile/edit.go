package yamlfile

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// Set returns the file with the value at a path of keys replaced, or removed if value is nil.
// Only the section of the first key is laid out anew, and its comments are kept.
func Set(data []byte, value any, path ...string) ([]byte, error) {
	source := tidy(data)
	if source != "" && !strings.HasSuffix(source, "\n") {
		source += "\n"
	}
	lines := slices.Collect(strings.Lines(source))
	top, err := mapping(source)
	if err != nil {
		return nil, err
	}
	from, to := section(top, lines, path[0])
	if top.Style&yaml.FlowStyle == 0 {
		// Comments beside the section stay where they are, so the parser must not attach them to it.
		bare := slices.Clone(lines)
		for i, line := range bare {
			if (i < from || i >= to) && strings.HasPrefix(line, "#") {
				bare[i] = "\n"
			}
		}
		if top, err = mapping(strings.Join(bare, "")); err != nil {
			return nil, err
		}
	}
	if err := set(top, path, value); err != nil {
		return nil, err
	}
	if i := keyIndex(top, path[0]); top.Style&yaml.FlowStyle != 0 {
		from, to = 0, len(lines)
	} else if i >= 0 {
		top.Content = top.Content[i : i+2]
	} else {
		top = nil
	}
	var out bytes.Buffer
	out.WriteString(strings.Join(lines[:from], ""))
	if top != nil {
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(2)
		if err := errors.Join(encoder.Encode(top), encoder.Close()); err != nil {
			return nil, err
		}
	}
	out.WriteString(strings.Join(lines[to:], ""))
	if bytes.Contains(data, []byte("\r\n")) {
		return bytes.ReplaceAll(out.Bytes(), []byte("\n"), []byte("\r\n")), nil
	}
	return out.Bytes(), nil
}

func mapping(source string) (*yaml.Node, error) {
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(source), &doc); err != nil {
		return nil, err
	}
	if len(doc.Content) == 0 || doc.Content[0].Tag == "!!null" {
		return &yaml.Node{Kind: yaml.MappingNode}, nil
	}
	if doc.Content[0].Kind != yaml.MappingNode {
		return nil, errors.New("the file is not a mapping of keys to values")
	}
	return doc.Content[0], nil
}

// section returns the lines that a top-level key and its value take up, or the place for a new one.
func section(top *yaml.Node, lines []string, key string) (from, to int) {
	to = len(lines)
	if end := slices.Index(lines, "...\n"); end >= 0 {
		to = end
	}
	i := keyIndex(top, key)
	if i < 0 {
		return to, to
	}
	if i+2 < len(top.Content) {
		to = min(top.Content[i+2].Line-1, to)
	}
	from = min(top.Content[i].Line-1, to)
	for to > from+1 && (strings.TrimSpace(lines[to-1]) == "" || lines[to-1][0] == '#') {
		to--
	}
	return from, to
}

func keyIndex(m *yaml.Node, key string) int {
	for i := 0; i < len(m.Content); i += 2 {
		if m.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// set also removes a mapping that it leaves empty.
func set(m *yaml.Node, path []string, value any) error {
	i := keyIndex(m, path[0])
	if i < 0 {
		i = len(m.Content)
		m.Content = append(m.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: path[0]}, &yaml.Node{})
	}
	node := m.Content[i+1]
	switch {
	case len(path) > 1 && node.Kind == yaml.AliasNode:
		return errors.New(path[0] + " is an alias; edit it by hand")
	case len(path) > 1:
		if len(node.Content) == 0 {
			*node = yaml.Node{Kind: yaml.MappingNode}
		}
		if err := set(node, path[1:], value); err != nil || len(node.Content) > 0 {
			return err
		}
	case value != nil:
		comment := node.LineComment
		err := node.Encode(value)
		if node.LineComment = comment; node.Kind == yaml.SequenceNode {
			node.Style = yaml.FlowStyle
		}
		return err
	}
	m.Content = slices.Delete(m.Content, i, i+2)
	return nil
}
