package facts

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/picket/picket/wiki/internal/safeyaml"
)

// ConflictError says that a thing already has another value for a property at the same date.
type ConflictError struct{ Old, New Fact }

func (e *ConflictError) Error() string {
	return fmt.Sprintf("%s.%s as of %q is already %s (%s:%d), not %s; give the new value its own date",
		e.Old.Thing, e.Old.Property, e.Old.AsOf, stated(e.Old), e.Old.File, e.Old.Line, stated(e.New))
}

func stated(f Fact) string { return strings.TrimSpace(f.Value.String() + " " + f.Unit) }

// Add returns f with its ID and file, and what that file should hold in order to have it.
// read returns a file of the base. If the base has the fact already, content is "".
func (b *Base) Add(f Fact, read func(file string) (string, error)) (added Fact, content string, err error) {
	f.Value = b.typed(f)
	if err := b.check(f); err != nil {
		return f, "", err
	}
	if t, ok := b.Thing(f.Thing); ok {
		f.Thing, f.File = t.ID, t.File
		for _, old := range t.Facts {
			if old.Property == f.Property && old.AsOf == f.AsOf {
				if old.Value.String() != f.Value.String() || f.Unit != "" && f.Unit != old.Unit {
					return f, "", &ConflictError{old, f}
				}
				return old, "", nil
			}
		}
	} else if f.File = "things/" + f.Thing + ".yaml"; f.Thing == "" || strings.ContainsAny(f.Thing, `./\{} `) {
		return f, "", fmt.Errorf("%q cannot name a thing: use a slug such as harbour-trust", f.Thing)
	}
	if content, err = read(f.File); err != nil {
		return f, "", err
	}
	if content == "" {
		content = fmt.Sprintf("thing:\n  id: %s\n", scalar(f.Thing))
	}
	if f.ID == "" {
		f.ID = fmt.Sprintf("f_%x", sha256.Sum256([]byte(f.Thing+"\n"+f.Property+"\n"+f.AsOf)))[:12]
	}
	content, err = insert(content, b.lines(f))
	if err != nil {
		return f, "", fmt.Errorf("%s: %w", f.File, err)
	}
	return f, content, nil
}

func scalar(s string) string {
	if out, err := yaml.Marshal(s); err == nil && strings.Count(string(out), "\n") == 1 {
		return strings.TrimSpace(string(out))
	}
	return strconv.Quote(s)
}

func (v Value) yaml() string {
	switch v.Kind {
	case Number, Boolean:
		return v.String()
	case Range:
		return "[" + strings.Replace(v.String(), "–", ", ", 1) + "]"
	case AtLeast:
		return "{min: " + strings.TrimPrefix(v.String(), "at least ") + "}"
	case Date, Ref:
		return "!" + string(v.Kind) + " " + strconv.Quote(v.Text)
	case List:
		items := make([]string, len(v.Items))
		for i, item := range v.Items {
			items[i] = item.yaml()
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	return strconv.Quote(v.Text)
}

func (b *Base) lines(f Fact) []string {
	if f.Unit == b.Properties[f.Property].Unit {
		f.Unit = ""
	}
	lines := []string{"- id: " + scalar(f.ID), "  property: " + scalar(f.Property), "  value: " + f.Value.yaml()}
	for _, field := range [][2]string{{"unit", f.Unit}, {"asOf", f.AsOf}, {"validEnd", f.ValidEnd}, {"source", f.Source}, {"notes", f.Notes}} {
		if field[1] != "" {
			lines = append(lines, "  "+field[0]+": "+scalar(field[1]))
		}
	}
	return lines
}

// insert adds an item at the end of the "facts:" list, and changes no other line.
func insert(content string, item []string) (string, error) {
	root, err := safeyaml.Parse(content)
	if err != nil {
		return "", err
	}
	eol := "\n"
	if strings.Contains(content, "\r\n") {
		eol = "\r\n"
	}
	lines := strings.Split(strings.TrimSuffix(content, eol), eol)
	list, indent, at := safeyaml.Get(root, "facts"), "  ", len(lines)
	if list == nil {
		lines, at = append(lines, "facts:"), at+1
	}
	for i := 1; i < len(root.Content); i += 2 {
		if root.Content[i] != list {
			continue
		}
		if len(list.Content) > 0 {
			indent = strings.Repeat(" ", list.Column-1)
		} else if line := root.Content[i-1].Line - 1; line < len(lines) {
			lines[line] = strings.Replace(lines[line], " []", "", 1)
		}
		if i+1 < len(root.Content) {
			at = min(at, root.Content[i+1].Line-1)
		}
		for at > 1 && (strings.TrimSpace(lines[at-1]) == "" || lines[at-1][0] == '#') {
			at--
		}
	}
	rest := strings.Join(append(lines[at:len(lines):len(lines)], ""), eol)
	content = strings.Join(lines[:at], eol) + eol + indent + strings.Join(item, eol+indent) + eol + rest
	if after, err := safeyaml.Parse(content); err != nil || len(safeyaml.Items(safeyaml.Get(after, "facts"))) != len(safeyaml.Items(list))+1 {
		return "", fmt.Errorf(`its "facts:" is not a plain list of "- " items; add the fact by hand`)
	}
	return content, nil
}
