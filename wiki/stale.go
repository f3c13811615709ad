package wiki

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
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
	"github.com/picket/picket/wiki/markup"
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
	data []byte // Of a file of the wiki.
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
	return cited{hash: shortHash(string(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")))), data: data, doc: sync.OnceValue(func() *source.Document {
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
	for _, name := range []string{target, name, name + ".md", name + ".mdx"} {
		if info, err := c.w.root.Stat(name); err == nil && !info.IsDir() {
			return path.Clean(name)
		}
	}
	return ""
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
	return strings.Join(strings.Fields(marks.Replace(fold(terms.Normal(terms.Unmarked(s))))), " ")
}

// movedTo returns the range at which the cited lines now stand unchanged, or "".
func (c cited) movedTo(hash string) string {
	n := c.last - c.first + 1
	if len(c.lines) == 0 || n*len(c.lines) > 1<<22 {
		return ""
	}
	content, starts := []byte(strings.Join(c.lines, "\n")+"\n"), []int{0}
	for _, line := range c.lines {
		starts = append(starts, starts[len(starts)-1]+len(line)+1)
	}
	for i := 0; i+n <= len(c.lines); i++ {
		if sum := sha256.Sum256(content[starts[i] : starts[i+n]-1]); strings.HasPrefix(hex.EncodeToString(sum[:]), hash) {
			return fmt.Sprintf("#L%d-L%d", i+1, i+n)
		}
	}
	return ""
}

// verdict is what is wrong with a citation, if anything.
type verdict struct {
	rule, message string
	fixed         *Citation // What it should be, where that is safe to say.
}

// check judges a citation. alongside says what else its page cites.
func (c *citer) check(cite Citation, alongside map[string]bool) verdict {
	if !c.w.explicit(cite.Target) && cite.Hash+cite.Quote == "" && source.IsURL(cite.Target) {
		return verdict{}
	}
	local := !strings.HasPrefix(cite.Target, "repo:") && !strings.HasPrefix(cite.Target, "fact:")
	if name := c.file(cite.Target); local && name != "" {
		if newer, ok := c.sources().newer(name); ok && !alongside[newer.Path] {
			return verdict{rule: "stale_citation", message: fmt.Sprintf("%s has a newer version, %s", cite.Target, newer.Path)}
		} else if cite.Hash+cite.Quote == "" {
			return verdict{} // A snapshot needs no pin, so there is no need to read it.
		}
	} else if local && source.IsURL(cite.Target) {
		return verdict{} // Only a fetch could tell.
	}
	found, err := c.open(cite.Target)
	same := err == nil && len(cite.Hash) >= 6 && strings.HasPrefix(found.hash, clip(cite.Hash, hashLength))
	if name, _, ranged := strings.Cut(cite.Target, "#L"); ranged && !same && cite.Hash != "" {
		if span := found.movedTo(cite.Hash); span != "" {
			cite.Target = name + span
			return verdict{"moved_citation", "the cited lines are unchanged, and are now " + cite.Target, &cite}
		}
	}
	switch {
	case err != nil && cite.Hash != "" && !local && (errors.Is(err, ErrNotFound) || errors.Is(err, facts.ErrNotFound)):
		return verdict{rule: "stale_citation", message: fmt.Sprintf("%s is gone (%v)", cite.Target, err)}
	case err != nil:
		return verdict{rule: "unresolved_citation", message: err.Error()}
	case cite.Hash != "" && !same:
		message := cite.Target + " has changed since it was cited"
		if strings.HasPrefix(cite.Target, "fact:") {
			message += ", and is now " + found.text()
		} else if cite.Quote != "" && !found.quotes(cite.Quote) {
			message += ", and no longer has the quote"
		}
		return verdict{rule: "stale_citation", message: message}
	case cite.Quote != "" && !found.quotes(cite.Quote):
		return verdict{rule: "unresolved_citation", message: fmt.Sprintf("%s does not say %q", cite.Target, text.Clip(cite.Quote, 120))}
	case cite.Hash == "" && cite.footnote.End > 0 && !local:
		cite.Hash = found.hash
		return verdict{"unpinned_citation", cite.Target + " is cited without a hash, so a change to it would not show", &cite}
	}
	return verdict{}
}

// pin gives a hash to each footnote citation of code or facts that has none, and follows lines that moved.
func (c *citer) pin(doc *markup.Doc) (*markup.Doc, error) {
	var edits []markup.Edit
	c, done := c.forPage(), map[int]bool{}
	for _, cite := range c.w.citations(doc) {
		b := cite.footnote
		if b.End == 0 || done[b.Start] {
			continue
		}
		done[b.Start] = true
		switch v := c.check(cite, nil); v.rule {
		case "unpinned_citation":
			edits = append(edits, markup.Edit{Span: markup.Span{Start: b.End, End: b.End}, Text: " (sha256:" + v.fixed.Hash + ")"})
		case "moved_citation":
			edits = append(edits, markup.Edit{Span: b.Span, Text: strings.Replace(doc.Slice(b.Span), cite.Target, v.fixed.Target, 1)})
		}
	}
	if len(edits) == 0 {
		return doc, nil
	}
	return doc.Apply(edits...)
}
