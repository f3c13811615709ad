package author

import (
	"context"
	"slices"
	"strings"

	"github.com/picket/picket/wiki/claim"
	"github.com/picket/picket/wiki/markup"
	"github.com/picket/picket/wiki/model"
)

// maxNewSentences keeps a section, with a footnote a line for each sentence, within lint's length of a page.
const maxNewSentences = 12

// Rewrite is a section after it was written.
type Rewrite struct {
	Content string `json:"content"`
	// Claims maps each sentence to its evidence, and Ungrounded lists those that have none.
	Claims     []Grounding `json:"claims"`
	Ungrounded []string    `json:"ungrounded"`
}

// Grounding ties a claim to a fact of research, and so to a quote in a source.
type Grounding struct {
	Claim  string `json:"claim"`
	Fact   string `json:"fact"` // The ID of its [Evidence].
	Quote  string `json:"quote"`
	Source string `json:"source"`
}

// A sentence is what a writer offers: plain text, and the IDs of its evidence.
type sentence struct {
	Text     string   `json:"text"`
	Evidence []string `json:"evidence"`
}

// write writes the outline's sections that are not yet written, one at a time.
func (j *Job) write(ctx context.Context) error {
	base, err := j.baseGists()
	for i := 0; i < len(j.Outline) && err == nil; i++ {
		if s := &j.Outline[i]; !s.Written {
			err = j.rewrite(ctx, *s, base)
			s.Written = err == nil
		}
	}
	return err
}

// rewrite replaces a section's paragraphs, and leaves its lists, tables, figures and sub-sections.
// A sentence in keep, or one that the writer repeats, stays as it was written, links and all.
func (j *Job) rewrite(ctx context.Context, section Section, keep map[string]bool) error {
	return j.edit(func(e *editor) error {
		old := slices.DeleteFunc(inSection(e.statements, section.Heading), func(s statement) bool { return !e.onlyProse(s.block) })
		evidence := append(pick(j.Evidence, section.Evidence...), j.quotedBy(ctx, old)...)
		paragraphs, err := j.compose(ctx, section, evidence, old, keep)
		if err != nil {
			return err
		}
		if paragraphs == nil {
			paragraphs, keep = excerpt(section, evidence, e.statements), gists(old)
		}
		offered := map[string]bool{}
		for _, s := range slices.Concat(paragraphs...) {
			offered[gist(s.Text)] = true
		}
		stays := func(s statement) bool { return keep[gist(s.text)] || offered[gist(s.text)] }
		// If every sentence stays, the new ones are added and no byte of the old is touched.
		replacing := slices.ContainsFunc(old, func(s statement) bool { return !stays(s) })
		said, reused := gists(e.statements), map[string]string{}
		var blocks []string
		for _, s := range old {
			if g := gist(s.text); replacing && !offered[g] && keep[g] {
				blocks = []string{strings.TrimSpace(strings.Join(blocks, "") + " " + e.Slice(s.Span))}
			} else if replacing {
				reused[g], said[g] = e.Slice(s.Span), false
			}
		}
		fresh, err := j.render(ctx, e, paragraphs, evidence, said, reused)
		if err != nil || len(fresh) == 0 {
			return err
		}
		content := strings.Join(append(blocks, fresh...), "\n\n")
		if !replacing {
			e.add(section.Heading, content)
			return nil
		}
		e.replace(old[0].block.Span, content)
		for i := 1; i < len(old); i++ {
			if b := old[i].block; b != old[i-1].block {
				e.replace(markup.Span{Start: len(strings.TrimRight(e.Source[:b.Start], " \t\r\n")), End: b.End}, "")
			}
		}
		return nil
	})
}

// onlyProse reports whether replacing a paragraph would lose nothing but its sentences.
func (e *editor) onlyProse(b markup.Block) bool {
	return !b.Nested && !slices.ContainsFunc(linksIn(e.Doc, b.Span), func(l markup.Link) bool { return l.Embed }) &&
		!slices.ContainsFunc(e.Comments, func(c markup.Span) bool { return b.Holds(c.Start) }) &&
		!slices.ContainsFunc(e.Components, func(c markup.Component) bool { return b.Holds(c.Start) && c.Name != "EntityLink" && c.Name != "FBF" })
}

// quotedBy returns the quotes of some statements that the latest versions of their sources still have.
func (j *Job) quotedBy(ctx context.Context, statements []statement) (found []Evidence) {
	for _, s := range statements {
		for _, c := range s.cites {
			target := j.sources.latest(c.Target)
			if d, err := j.sources.open(ctx, target); err == nil {
				if quote, ok := d.Find(c.Quote); ok {
					found = append(found, newEvidence(s.text, quote, target))
				}
			}
		}
	}
	return found
}

// compose asks the writer for a section. It returns nil if there is no answer to use.
func (j *Job) compose(ctx context.Context, section Section, evidence []Evidence, old []statement, keep map[string]bool) ([][]sentence, error) {
	if len(evidence) == 0 {
		return nil, nil
	}
	data := map[string]any{"topic": j.Topic, "heading": section.Heading, "words": section.Words, "evidence": evidence}
	var current, fixed, titles []string
	for _, s := range old {
		if keep[gist(s.text)] {
			fixed = append(fixed, s.text)
		} else {
			current = append(current, s.text)
		}
	}
	for _, id := range section.Links {
		if p, ok := j.catalog.Page(id); ok {
			titles = append(titles, p.Title)
		}
	}
	for key, list := range map[string][]string{"current_text": current, "already_said": fixed, "pages_to_mention": titles} {
		if len(list) > 0 {
			data[key] = list
		}
	}
	if j.Community != nil {
		data["neighbourhood"] = map[string]any{"summary": j.Community.Summary, "missing_pages": j.Community.Missing}
	}
	if section.Feedback != "" {
		data["feedback"] = section.Feedback
	}
	var answer struct{ Paragraphs [][]sentence }
	_, err := j.Ask(ctx, Writer, model.Question{Data: data, Task: `Task: write. Write the section from its evidence alone, in plain text without markup, and give each sentence the IDs of the evidence that proves it.
Your text replaces any current_text: repeat a sentence of it exactly to keep it. Do not repeat already_said. Meet any feedback that the evidence lets you.
Answer: {"paragraphs": [[{"text": "One sentence.", "evidence": ["ID"]}]]}`}, &answer)
	if len(slices.Concat(answer.Paragraphs...)) == 0 {
		return nil, err
	}
	return answer.Paragraphs, nil
}

// excerpt makes paragraphs of the evidence's own words, each from one source, up to the section's length.
func excerpt(section Section, evidence []Evidence, page []statement) (paragraphs [][]sentence) {
	said, words, count := gists(page), 0, 0
	for _, s := range inSection(page, section.Heading) {
		words, count = words+wordCount(s.text), count+1
	}
	last := ""
	for _, e := range evidence {
		var sentences []sentence
		for _, s := range claim.Sentences(e.Quote) {
			if !said[gist(s)] && !strings.Contains(s, "[unverified") {
				sentences = append(sentences, sentence{s, []string{e.ID}})
			}
		}
		if len(sentences) == 0 || words >= section.Words || count >= maxNewSentences {
			continue
		}
		if e.Source != last || len(paragraphs[len(paragraphs)-1]) >= 4 || leans(sentences[0].Text) {
			paragraphs = append(paragraphs, nil)
		}
		paragraphs[len(paragraphs)-1] = append(paragraphs[len(paragraphs)-1], sentences...)
		last, words, count = e.Source, words+wordCount(e.Quote), count+len(sentences)
	}
	return paragraphs
}

// render returns paragraphs as markup, leaving out what the page has said.
func (j *Job) render(ctx context.Context, e *editor, paragraphs [][]sentence, evidence []Evidence, said map[string]bool, reused map[string]string) (blocks []string, err error) {
	for _, paragraph := range paragraphs {
		var parts []string
		for _, offered := range paragraph {
			// Each sentence gets its own marks, however many the writer put together.
			for _, s := range claim.Sentences(offered.Text) {
				g := gist(s)
				raw, ok := reused[g]
				if g == "" || said[g] {
					continue
				}
				if said[g] = true; !ok {
					if raw, err = j.tie(ctx, e, s, pick(evidence, offered.Evidence...)); err != nil {
						return nil, err
					}
				}
				if raw != "" {
					parts = append(parts, raw)
				}
			}
		}
		if len(parts) > 0 {
			blocks = append(blocks, strings.Join(parts, " "))
		}
	}
	return blocks, nil
}

// tie returns a sentence with a footnote for each piece of its evidence, or flagged if it has none.
// It returns "" for one that alters its evidence.
func (j *Job) tie(ctx context.Context, e *editor, s string, evidence []Evidence) (string, error) {
	var sources []string
	for _, fact := range evidence {
		sources = append(sources, fact.Source)
	}
	r, err := j.verify(ctx, s, sources, false)
	switch {
	case err != nil:
		return "", err
	case r.Verdict.Fails():
		j.reject(s, "%s", r.Reason)
		return "", nil
	case r.Verdict == claim.Supported:
		evidence = []Evidence{{Source: r.Source, Quote: r.Quote}}
	}
	raw := markup.Escape(s, e.Syntax)
	if m := sentenceEnd().FindAllStringIndex(s, -1); m == nil || m[len(m)-1][1] < len(s) {
		raw += "."
	}
	if len(evidence) == 0 {
		return raw + e.flag(), nil
	}
	for i, fact := range evidence {
		if slices.ContainsFunc(evidence[:i], func(other Evidence) bool { return other.ID == fact.ID }) {
			continue
		}
		mark, err := e.cite(ctx, fact.Source, fact.Quote)
		if err != nil {
			return "", err
		}
		raw += mark
	}
	return raw, nil
}

// describe returns a section as it now stands.
func (j *Job) describe(ctx context.Context, heading string) (*Rewrite, error) {
	doc, statements, err := j.statements()
	if err != nil {
		return nil, err
	}
	r := &Rewrite{Claims: []Grounding{}, Ungrounded: []string{}}
	if body, ok := (&editor{Doc: doc}).body(heading); ok && body.Start < body.End {
		r.Content = strings.TrimSpace(doc.Slice(body))
	}
	for _, s := range inSection(statements, heading) {
		evidence := j.quotedBy(ctx, []statement{s})
		if len(evidence) == 0 {
			r.Ungrounded = append(r.Ungrounded, s.text)
		}
		for _, e := range evidence {
			if i := slices.IndexFunc(j.Evidence, func(f Evidence) bool { return f.Source == e.Source && strings.Contains(f.Quote, e.Quote) }); i >= 0 {
				e.ID = j.Evidence[i].ID
			}
			r.Claims = append(r.Claims, Grounding{s.text, e.ID, e.Quote, e.Source})
		}
	}
	return r, nil
}
