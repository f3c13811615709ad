// Package jsonedit changes people's JSON settings and keeps every other byte:
// key order, indentation, comments, line ends and a byte order mark.
//
// It splices by offset, because the editing libraries neither indent what they add
// nor accept the comments that Gemini CLI allows.
package jsonedit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

const mark = "\ufeff"

// Doc is a JSON object being edited.
type Doc struct {
	text string
	// bare is text with its comments and mark blanked out, so offsets hold for both.
	bare string
}

// Parse reads a JSON object. Blank input is an empty one.
func Parse(data []byte) (*Doc, error) {
	d := &Doc{}
	if d.set(string(data)); strings.TrimSpace(d.bare) == "" {
		d.set(d.text + "{}\n")
	}
	var object map[string]json.RawMessage
	err := json.Unmarshal([]byte(d.bare), &object)
	var syntax *json.SyntaxError
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		return nil, errors.New("the file is UTF-16; save it as UTF-8")
	case errors.As(err, &syntax):
		return nil, fmt.Errorf("line %d: %w", 1+strings.Count(d.bare[:max(0, syntax.Offset-1)], "\n"), err)
	case err != nil || object == nil:
		return nil, errors.New("the file is not a JSON object")
	}
	return d, nil
}

func (d *Doc) set(text string) {
	bare := []byte(text)
	blank := func(from, to int) {
		for i := from; i < to; i++ {
			if bare[i] != '\n' && bare[i] != '\r' {
				bare[i] = ' '
			}
		}
	}
	if strings.HasPrefix(text, mark) {
		blank(0, len(mark))
	}
	inString := false
	for i := 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case inString && rest[0] == '\\':
			i++
		case rest[0] == '"':
			inString = !inString
		case !inString && (strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "/*")):
			closer, end := "\n", len(text)
			if rest[1] == '*' {
				closer = "*/"
			}
			if n := strings.Index(rest[2:], closer); n >= 0 {
				end = i + 2 + n + len(closer)
			}
			blank(i, end)
			i = end - 1
		}
	}
	d.text, d.bare = text, string(bare)
}

// Bytes returns the document as it is now.
func (d *Doc) Bytes() []byte { return []byte(d.text) }

// Get returns the value at a gjson path.
func (d *Doc) Get(path string) gjson.Result { return gjson.Get(d.bare, path) }

// Marked reports whether the document starts with a byte order mark.
func (d *Doc) Marked() bool { return strings.HasPrefix(d.text, mark) }

// Commented reports whether the document has a comment.
func (d *Doc) Commented() bool { return !strings.HasSuffix(d.bare, strings.TrimPrefix(d.text, mark)) }

// Empty reports whether the document is a bare pair of braces.
func (d *Doc) Empty() bool { return strings.Join(strings.Fields(d.text), "") == "{}" }

// span is where a value lies. from is where its key starts, if it has one.
type span struct {
	key              string
	from, start, end int
}

func (d *Doc) root() span {
	start := strings.Index(d.bare, "{")
	return span{from: start, start: start, end: strings.LastIndex(d.bare, "}") + 1}
}

// children returns the members of an object or the items of an array, keyed by index.
func (d *Doc) children(parent span) (all []span) {
	dec := json.NewDecoder(strings.NewReader(d.bare[parent.start:parent.end]))
	open, _ := dec.Token() // The document is known to be valid.
	for (open == json.Delim('{') || open == json.Delim('[')) && dec.More() {
		s := span{key: strconv.Itoa(len(all)), from: parent.start + int(dec.InputOffset())}
		s.from = len(d.bare) - len(strings.TrimLeft(d.bare[s.from:], " \t\r\n,"))
		if open == json.Delim('{') {
			key, _ := dec.Token()
			s.key, _ = key.(string)
		}
		var raw json.RawMessage
		_ = dec.Decode(&raw)
		s.end = parent.start + int(dec.InputOffset())
		s.start = s.end - len(raw)
		all = append(all, s)
	}
	return all
}

// walk follows path as far as it exists, and returns the spans on the way, the root first.
func (d *Doc) walk(path []string) []span {
	spans := []span{d.root()}
	for _, key := range path {
		children := d.children(spans[len(spans)-1])
		slices.Reverse(children) // Of two members with one key, the last counts.
		i := slices.IndexFunc(children, func(s span) bool { return s.key == key })
		if i < 0 {
			break
		}
		spans = append(spans, children[i])
	}
	return spans
}

// Append adds value to the array at path, and makes whatever of the path is missing.
func (d *Doc) Append(path []string, value any) error {
	spans := d.walk(path)
	if len(spans) <= len(path) {
		return d.Add(path, []any{value})
	}
	if array := spans[len(path)]; d.bare[array.start] == '[' {
		return d.insert(array, len(path), "", value)
	}
	return fmt.Errorf("%q is not a list", strings.Join(path, "."))
}

// Add puts value at path unless something is there, and makes the objects on the way.
func (d *Doc) Add(path []string, value any) error {
	spans := d.walk(path)
	depth := len(spans) - 1
	if depth == len(path) {
		return nil
	}
	if d.bare[spans[depth].start] != '{' {
		return fmt.Errorf("%q is not an object", strings.Join(path[:depth], "."))
	}
	for _, key := range slices.Backward(path[depth+1:]) {
		value = map[string]any{key: value}
	}
	return d.insert(spans[depth], depth, strconv.Quote(path[depth])+": ", value)
}

func (d *Doc) insert(parent span, depth int, key string, value any) error {
	unit := "  "
	if members := d.children(d.root()); len(members) > 0 {
		if before := d.bare[:members[0].from]; strings.Contains(before, "\n") {
			if indent := d.text[strings.LastIndex(before, "\n")+1 : members[0].from]; indent != "" && strings.Trim(indent, " \t") == "" {
				unit = indent
			}
		}
	}
	outer := strings.Repeat(unit, depth)
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	enc.SetIndent(outer+unit, unit)
	if err := enc.Encode(value); err != nil {
		return err
	}
	added, at := "\n"+outer+unit+key+strings.TrimSpace(b.String()), parent.start+1
	if children := d.children(parent); len(children) > 0 {
		added, at = ","+added, children[len(children)-1].end
	} else if parent.end-parent.start == 2 {
		added += "\n" + outer
	}
	if strings.Contains(d.text, "\r\n") {
		added = strings.ReplaceAll(added, "\n", "\r\n")
	}
	d.set(d.text[:at] + added + d.text[at:])
	return nil
}

// Prune removes the value at path, and each container that this leaves empty.
func (d *Doc) Prune(path []string) {
	spans := d.walk(path)
	if len(spans) <= len(path) {
		return
	}
	depth := len(path)
	for depth > 1 && len(d.children(spans[depth-1])) == 1 {
		depth--
	}
	target, parent := spans[depth], spans[depth-1]
	siblings := d.children(parent)
	from, to := parent.start+1, target.end
	switch i := slices.Index(siblings, target); {
	case i > 0:
		from = siblings[i-1].end
	case len(siblings) > 1:
		to += strings.Index(d.bare[to:], ",") + 1
	case strings.TrimSpace(d.text[to:parent.end-1]) == "":
		to = parent.end - 1
	}
	d.set(d.text[:from] + d.comments(from, target.from) + d.comments(target.end, to) + d.text[to:])
}

// comments returns a gap between values, less its comma, if it holds a comment.
func (d *Doc) comments(from, to int) string {
	gap := d.text[from:to]
	if gap == d.bare[from:to] {
		return ""
	}
	if comma := strings.Index(d.bare[from:to], ","); comma >= 0 {
		return gap[:comma] + gap[comma+1:]
	}
	return gap
}
