package wiki

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"sync"

	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/wiki/facts"
	"github.com/picket/picket/wiki/internal/terms"
	"github.com/picket/picket/wiki/source"
)

// citer looks up what citations name. Documents, code and facts all come down to a hash
// and a text, so one rule says when a citation is stale.
type citer struct {
	w       *Wiki
	facts   func() *facts.Base
	sources func() *sourceSet
	opened  map[string]cited // If it is set, a target is read only once.
}

func (w *Wiki) newCiter() *citer {
	return &citer{w: w, facts: sync.OnceValue(w.Facts), sources: sync.OnceValue(w.loadSources)}
}

// forPage returns a citer for one goroutine's work on one page, which may cite a long source many times.
func (c citer) forPage() *citer {
	c.opened = map[string]cited{}
	return &c
}

// cited is what a target holds now.
type cited struct {
	hash string
	path string // Of a file of the wiki.
	data []byte
	doc  func() *source.Document
	// folded is the text as quotes are compared with it.
	folded func() string
	// For a file of the repository: all its lines, and the range cited, counted from 1.
	lines       []string
	first, last int
}

// errPastEnd marks a range of lines that its file no longer reaches.
var errPastEnd = fmt.Errorf("the lines were %w", ErrNotFound)

func shortHash(s string) string { return digest(s)[:hashLength] }

func (c cited) text() string { return c.doc().Text }

func plainText(s string) func() *source.Document {
	return func() *source.Document { return &source.Document{Text: s} }
}

func (c *citer) open(target string) (found cited, err error) {
	if found, ok := c.opened[target]; ok {
		return found, nil
	}
	if found, err = c.read(target); err != nil {
		return found, err
	}
	found.folded = sync.OnceValue(func() string { return foldQuote(found.text()) })
	if c.opened != nil {
		c.opened[target] = found
	}
	return found, nil
}

func (c *citer) read(target string) (cited, error) {
	if name, ok := strings.CutPrefix(target, "repo:"); ok {
		return c.openRepo(name)
	}
	if name, ok := strings.CutPrefix(target, "fact:"); ok {
		f, ok := c.facts().ByID(name)
		if !ok {
			thing, property, dotted := strings.Cut(name, ".")
			if !dotted {
				return cited{}, fmt.Errorf("%w: none has the ID %q", facts.ErrNotFound, name)
			}
			var err error
			if f, err = c.facts().Get(thing, property, ""); err != nil {
				return cited{}, err
			}
		}
		shown := strings.TrimSuffix(c.facts().Show(f)+" as of "+f.AsOf, " as of ")
		return cited{hash: shortHash(f.Value.String() + "\n" + f.Unit + "\n" + f.AsOf), doc: plainText(shown)}, nil
	}
	name := c.file(target)
	if name == "" {
		return cited{}, fmt.Errorf("%s was %w in the wiki", target, ErrNotFound)
	}
	data, err := readIn(c.w.root, name, source.MaxSize+MaxPageSize)
	return cited{hash: shortHash(string(plainEnds(data))), path: name, data: data, doc: sync.OnceValue(func() *source.Document {
		if doc, err := source.Extract(name, "", data); err == nil {
			return doc
		}
		return &source.Document{}
	})}, err
}

// file returns the path of the document that a target names, or "". A URL names its latest snapshot.
func (c *citer) file(target string) string {
	if source.IsURL(target) {
		return c.sources().latest[target].Path
	}
	name, _, _ := strings.Cut(target, "#")
	for _, name := range []string{target, name, name + ".md", name + ".mdx", withoutPlace(target)} {
		if info, err := c.w.root.Stat(name); err == nil && !info.IsDir() {
			return path.Clean(name)
		}
	}
	return ""
}

// withoutPlace takes the line or page off a target such as "raw/notes.md:12" or "raw/report.pdf p. 3".
func withoutPlace(target string) string {
	for _, ext := range []string{".md", ".txt", ".html", ".pdf"} {
		if name, place, ok := strings.Cut(target, ext); ok && strings.IndexAny(place, ": ") == 0 && !strings.Contains(place, "/") {
			return name + ext
		}
	}
	return target
}

func (c *citer) openRepo(target string) (cited, error) {
	name, span, ranged := strings.Cut(target, "#L")
	data, err := c.w.readRepo(name)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s was %w in the repository", name, ErrNotFound)
	}
	if err != nil {
		return cited{}, err
	}
	found := cited{lines: strings.Split(strings.TrimSuffix(text.Decode(data), "\n"), "\n"), first: 1}
	found.last = len(found.lines)
	if ranged {
		first, last, _ := strings.Cut(span, "-")
		found.first, _ = strconv.Atoi(first)
		found.last, _ = strconv.Atoi(strings.TrimPrefix(cmp.Or(last, first), "L"))
		if found.first < 1 || found.last < found.first {
			return cited{}, fmt.Errorf("#L%s is not a range of lines such as #L10-L20", span)
		}
		if found.last > len(found.lines) {
			return found, fmt.Errorf("%w: %s has %s", errPastEnd, name, text.Count(len(found.lines), "line"))
		}
	}
	content := strings.Join(found.lines[found.first-1:found.last], "\n")
	found.hash, found.doc = shortHash(content), plainText(content)
	return found, nil
}

// quotes reports whether the text has a quote, whatever its case, spacing and style of quotation mark.
func (c cited) quotes(quote string) bool { return strings.Contains(c.folded(), foldQuote(quote)) }

func foldQuote(s string) string {
	marks := strings.NewReplacer("“", `"`, "”", `"`, "‘", "'", "’", "'", "–", "-", "—", "-", "*", "", "_", "", "`", "", `\`, "")
	return strings.Join(strings.Fields(marks.Replace(fold(terms.Normal(terms.Powers(terms.Unmarked(s)))))), " ")
}
