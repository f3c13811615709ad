package wiki

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/wiki/markup"
	"github.com/picket/picket/wiki/source"
)

const (
	maxPageLines    = 200
	unverifiedGrace = 14 * 24 * time.Hour
	sourceGrace     = 90 * 24 * time.Hour
)

// pageLinter applies the rules that need a page's text.
type pageLinter struct {
	*linter
	*Page
}

func (l *linter) checkPage(p *Page) {
	pl := pageLinter{l, p}
	pl.checkFront()
	pl.checkBody()
	pl.checkCitations()
	pl.checkComponents()
}

func (l pageLinter) report(rule string, line int, format string, args ...any) {
	l.add(Finding{Rule: rule, Page: l.ID, Path: l.Path, Line: line, Message: fmt.Sprintf(format, args...)})
}

func (l pageLinter) checkFront() {
	f, required := l.Doc.Front, l.w.dialect.required()
	switch {
	case errors.Is(f.Err, markup.ErrTooComplex): // The catalog says so.
	case f.Err != nil:
		l.report("invalid_frontmatter", 1, "%v", f.Err)
		l.report("missing_frontmatter_field", 1, "%v", f.Err)
	case !f.Present():
		l.report("missing_frontmatter_field", 1, "the page has no frontmatter; it needs %s", strings.Join(required, ", "))
	default:
		for _, key := range required {
			if !f.Has(key) {
				l.report("missing_frontmatter_field", f.Line(key), "the frontmatter needs %q", key)
			}
		}
	}
	for _, tag := range frontTags(l.Doc) {
		if err := ValidateTags(TagContext{Added: []string{tag}, Taxonomy: l.tags}); err != nil {
			l.report("invalid_tag", f.Line("tags"), "%v", err)
		}
	}
	if contested := fold(f.Get("contested")); contested == "true" || contested == "yes" {
		l.report("unresolved_contested", f.Line("contested"), "the page is marked as contested")
	}
	if f.Get("confidence") == "low" {
		l.report("low_confidence", f.Line("confidence"), "the page is marked as of low confidence; look for another source")
	}
}

func (l pageLinter) checkBody() {
	doc := l.Doc
	if n := strings.Count(strings.TrimSpace(doc.Body()), "\n") + 1; n > maxPageLines {
		l.report("page_too_long", 1, "the body has %d lines; split it to keep it within %d", n, maxPageLines)
	}
	history := func(s string, at int) {
		if words := strings.Fields(fold(clip(s, 100))); len(words) > 1 && strings.HasPrefix(words[1], "history") && slices.Contains([]string{"page", "author", "change"}, words[0]) {
			l.report("history_in_body", doc.Line(at), "a page's history belongs in %s", logFile)
		}
	}
	for _, span := range doc.Comments {
		history(strings.TrimPrefix(doc.Slice(span), "<!--"), span.Start)
	}
	overdue := false
	for _, b := range doc.Blocks {
		if b.Kind == markup.Heading {
			history(b.Text, b.Start)
		}
		for parts := strings.Split(b.Text, "[unverified")[1:]; len(parts) > 0 && b.Kind != markup.Code && !overdue; parts = parts[1:] {
			if since, ok := day(strings.TrimLeft(parts[0], ":]( ")); ok && l.w.now().Truncate(24*time.Hour).Sub(since) > unverifiedGrace {
				l.report("stale_unverified", doc.Line(b.Start), "a claim has been unverified since %s; check it or remove it", since.Format(time.DateOnly))
				overdue = true
			}
		}
	}
}

// hasWord reports whether the page, outside its headings, has three letters in a row.
func hasWord(doc *markup.Doc, isLetter func(rune) bool) bool {
	for _, b := range doc.Blocks {
		run := 0
		for _, r := range b.Text {
			if run++; !isLetter(r) || b.Kind == markup.Heading {
				run = 0
			} else if run == 3 {
				return true
			}
		}
	}
	return false
}

// checkCited reports a page with prose and no citation. Hermes looks only at "sources", and only at ASCII.
func (l pageLinter) checkCited(cites []Citation) {
	front := l.Doc.Front
	cited := slices.ContainsFunc(cites, func(c Citation) bool { return c.listed || l.w.dialect != Hermes })
	if cited || front.Err != nil || !front.Present() || !l.wants("missing_citation") || !hasWord(l.Doc, unicode.IsLetter) {
		return
	}
	l.add(Finding{Rule: "missing_citation", Page: l.ID, Path: l.Path, Line: front.Line("sources"),
		Message:      `the page has no sources; list what it relies on under "sources"`,
		beyondHermes: !hasWord(l.Doc, func(r rune) bool { return r <= unicode.MaxASCII && unicode.IsLetter(r) })})
}

func (l pageLinter) checkCitations() {
	cites := l.w.citations(l.Doc)
	l.checkCited(cites)
	cited, inText := map[string]bool{}, map[string]bool{}
	for _, c := range cites {
		cited[c.Target], inText[c.Target] = true, inText[c.Target] || !c.listed
	}
	citer, verdicts := l.citer.forPage(), map[[3]string]verdict{}
	for _, c := range cites {
		key := [3]string{c.Target, c.Hash, c.Quote}
		v, again := verdicts[key]
		if !again {
			v = citer.check(c, cited)
			verdicts[key] = v
			l.checkAge(c)
		}
		f := Finding{Rule: v.rule, Page: l.ID, Path: l.Path, Line: c.Line, Target: c.Target, Message: v.message, beyondHermes: !c.listed}
		if v.rule == "stale_citation" {
			if c.listed && inText[c.Target] {
				continue // The mark in the text says more.
			}
			f.Passage = cmp.Or(c.passage(l.Doc), l.Doc.Lead())
			f.Message += fmt.Sprintf("; check %q", text.Clip(f.Passage, 200))
		}
		l.add(f)
	}
	l.checkFootnotes()
}

// checkAge applies Hermes's rules about when a cited snapshot was taken.
func (l pageLinter) checkAge(c Citation) {
	if !l.w.dialect.IsSnapshot(c.Target) {
		return
	}
	src, recorded := l.citer.sources().byPath[c.Target]
	if !recorded && l.w.dialect == LLMWiki {
		data, _ := readIn(l.w.root, c.Target, MaxPageSize) // One that is missing has its own finding.
		src.Ingested = rawFront(c.Target, data).Get("ingested")
	}
	if newer, ok := l.citer.sources().newer(c.Target); ok {
		if source.IsURL(src.Origin) && (!l.IsSource() || l.w.dialect == Hermes) && newer.Version == src.Version+1 {
			l.report("external_source_drift", c.Line, "%s had changed when it was fetched again on %s", src.Origin, clip(newer.Ingested, len(time.DateOnly)))
		}
		return
	}
	ingested, known := day(src.Ingested)
	if updated, dated := day(l.Updated); known && dated && ingested.Sub(updated) > sourceGrace {
		l.report("stale_content", c.Line, "the page was last updated on %s, long before %s was taken on %s", updated.Format(time.DateOnly), c.Target, ingested.Format(time.DateOnly))
	}
}

func (l pageLinter) checkFootnotes() {
	defined := footnotes(l.Doc)
	for _, n := range l.Doc.Notes {
		switch _, ok := defined[fold(n.Label)]; {
		case ok || n.Inline || strings.HasPrefix(n.Label, "fact:") || strings.HasPrefix(n.Label, "kb-"):
		case l.w.dialect == Longterm && (strings.HasPrefix(n.Label, "rc-") || strings.HasPrefix(n.Label, "cr-")):
			l.unavailable.Add(1)
		default:
			l.add(Finding{Rule: "unresolved_citation", Page: l.ID, Path: l.Path, Line: l.Doc.Line(n.Start), Target: "[^" + n.Label + "]",
				Message: "the footnote [^" + n.Label + "] is never defined", beyondHermes: true})
		}
	}
}

func (l pageLinter) checkComponents() {
	for _, c := range factComponents(l.Doc) {
		if _, _, err := l.citer.facts().Render(c); err != nil {
			l.add(Finding{Rule: "broken_fact", Page: l.ID, Path: l.Path, Line: l.Doc.Line(c.Start), Target: l.Doc.Slice(c.Span), Message: fmt.Sprintf("<%s>: %v", c.Name, err)})
		}
	}
	for _, c := range l.Doc.Components {
		if l.w.dialect != Longterm {
			return
		}
		if c.Name == "R" {
			l.unavailable.Add(1)
		}
		if rule, message, _ := l.cat.entityEdits(c); rule != "" {
			l.report(rule, l.Doc.Line(c.Start), "%s", message)
		}
	}
}
