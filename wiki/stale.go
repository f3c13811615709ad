package wiki

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/wiki/facts"
	"github.com/picket/picket/wiki/markup"
	"github.com/picket/picket/wiki/source"
)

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
	if cite.listed && c.w.dialect == LLMWiki && strings.HasPrefix(cite.Target, "[[") {
		return verdict{} // It is checked as a link.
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
