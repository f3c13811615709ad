package wiki

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/picket/picket/wiki/markup"
	"github.com/picket/picket/wiki/source"
)

// Processor says what a source amounts to. The wiki makes the pages, in its own style.
type Processor func(context.Context, *source.Document, source.Classification) (Digest, error)

// Digest is a processor's account of a source. Its texts are plain, and are escaped when written.
type Digest struct {
	Summary string
	// Subjects each get a page, or a passage on the page that they have.
	Subjects []Subject
}

// Subject is something that a source is about.
type Subject struct {
	Title   string
	Type    string // "entity" or "concept".
	Summary string
}

// Process is the default Processor. It summarises from the lead paragraph, and names only the central subject.
func Process(_ context.Context, doc *source.Document, class source.Classification) (Digest, error) {
	summary := doc.Summary(600)
	return Digest{Summary: summary, Subjects: []Subject{{class.Subject, class.Type, summary}}}, nil
}

// sourcePages returns the page about a source, then those of its subjects, and sets src.Page.
func (c *change) sourcePages(in *intake, src *Source) ([]*Page, error) {
	// A new version is added to its own page only. What was written from the old one
	// is then stale, for someone to look at.
	if old := c.cat.find(src.Page); old != nil && src.Version > 1 {
		p, err := c.readPage(old.Path)
		if err == nil {
			p, err = c.addPassage(p, *src, fmt.Sprintf("Version %d, %s", src.Version, c.today()), in.digest.Summary, nil)
		}
		return []*Page{p}, err
	}
	title, name := in.doc.Title, in.doc.Title+" (source)"
	if slices.ContainsFunc(in.digest.Subjects, func(s Subject) bool { return titleKey(s.Title) == titleKey(title) }) || c.cat.titled(titleKey(title)) != nil {
		title = name
	}
	if c.dialect != Obsidian {
		name = c.today() + " " + in.doc.Title
	} else {
		name = title
	}
	about, err := c.newPage(name, title, "source", in)
	if err != nil {
		return nil, err
	}
	src.Page = about.ID
	pages, linked := []*Page{about}, []string{}
	for _, s := range in.digest.Subjects {
		var p *Page
		heading := ""
		if old := c.cat.titled(titleKey(s.Title)); old == nil {
			p, err = c.newPage(s.Title, s.Title, s.Type, in)
		} else if slices.Contains(linked, old.ID) {
			continue
		} else {
			heading = fmt.Sprintf("From %s, %s", in.doc.Title, c.today())
			p, err = c.readPage(old.Path)
		}
		if err == nil {
			p, err = c.addPassage(p, *src, heading, s.Summary, []string{about.ID})
		}
		if err != nil {
			return nil, err
		}
		pages, linked = append(pages, p), append(linked, p.ID)
	}
	pages[0], err = c.addPassage(about, *src, "", in.digest.Summary, linked)
	return pages, err
}

func (c *change) today() string { return c.now().Format(time.DateOnly) }

// newPage returns an empty page with a free ID made from name.
func (c *change) newPage(name, title, pageType string, in *intake) (*Page, error) {
	id, ext := c.dialect.NewID(name, pageType), c.dialect.extensions()[0]
	for n, stem := 2, id; c.cat.find(id) != nil || c.refuseTwin(id+ext, "") != nil || c.exists(id+ext) ||
		c.dialect == Longterm && c.cat.resolveEntity(pageSlug(id)).path != ""; n++ {
		id = fmt.Sprintf("%s-%d", stem, n)
	}
	head := "# " + markup.Escape(title, c.dialect.Syntax(id+ext)) + "\n"
	if c.dialect == Longterm {
		head = "import {EntityLink} from '@components/wiki';\n"
	}
	p, err := c.parse(id+ext, head)
	if err != nil {
		return nil, err
	}
	if p.Title = title; pageType == "source" && c.dialect == LLMWiki {
		p.Type = "summary" // The dialect has no type for it.
	}
	if p, err = c.complete(p); err != nil {
		return nil, err
	}
	var fields []field
	if c.dialect == Obsidian {
		fields = append(fields, field{"created", c.today()})
	}
	if p.Title != title {
		fields = append(fields, field{"title", title})
	}
	if pageType == "source" && source.IsURL(in.doc.Origin) {
		fields = append(fields, field{"source_url", in.doc.Origin})
	}
	if body, err := c.parse(p.Path, "\n"+markup.Escape(clip(in.doc.Text, 1<<16), p.Doc.Syntax)); err == nil && c.dialect.kept() {
		body.Title = title
		fields = append(fields, field{"tags", append([]string{}, c.cfg.SuggestTags(TagContext{Page: body, Taxonomy: c.Schema().Taxonomy})...)})
	}
	doc := p.Doc
	for _, f := range fields {
		if doc, err = doc.Set(f.key, f.value); err != nil {
			return nil, err
		}
	}
	p = c.page(p.Path, doc)
	c.expect(p)
	return p, nil
}

// addPassage adds text from a source to a page, cited in the dialect's way, with links to some pages.
// An old page's passage has a heading of its own, so that what sources say is never merged.
func (c *change) addPassage(p *Page, src Source, heading, text string, links []string) (*Page, error) {
	doc := p.Doc
	passage, footnote := markup.Escape(cmp.Or(text, src.Title), doc.Syntax), ""
	switch {
	case c.dialect == LLMWiki:
		passage += " ^[" + src.Path + "]"
	case c.dialect == Hermes && p.ID != src.Page:
		passage += " (" + c.cat.LinkTo(p.ID, src.Page, "source") + ")"
	case c.dialect == Hermes:
		passage += " ([snapshot](" + relative(p.Path, src.Path) + "))"
	default:
		defined, label := footnotes(doc), "1"
		for n := 2; defined[label].End > 0; n++ {
			label = fmt.Sprint(n)
		}
		passage, footnote = passage+"[^"+label+"]", "\n\n"+Citation{Target: src.Path}.Footnote(label, doc.Syntax)
	}
	if len(links) > 0 && (c.dialect != Hermes || p.ID == src.Page) {
		passage += "\n\nSee " + c.linkList(p.ID, links) + "."
	}
	if heading != "" {
		passage = "## " + markup.Escape(heading, doc.Syntax) + "\n\n" + passage
	}
	doc, err := doc.Append(passage + footnote)
	if err == nil && c.dialect.kept() {
		doc, err = doc.Extend("sources", src.Path)
	}
	if err == nil && c.dialect == Hermes {
		doc, err = doc.Extend("links", links...)
	}
	if err == nil && heading != "" {
		doc, err = c.touch(doc)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path.Base(p.Path), err)
	}
	return c.page(p.Path, doc), nil
}

func (c *change) linkList(from string, ids []string) string {
	links := make([]string, len(ids))
	for i, id := range ids {
		links[i] = c.cat.LinkTo(from, id, "")
	}
	return strings.Join(links, ", ")
}

// linkMentions links a new source's page to the other pages that the source names.
// It waits for the whole batch, so that the order of the sources does not matter.
func (c *change) linkMentions(in *intake) error {
	ids := slices.DeleteFunc(c.cat.mentioned(in.doc.Text), func(id string) bool { return slices.Contains(in.result.Pages, id) })
	if len(ids) == 0 {
		return nil
	}
	p, err := c.readPage(c.cat.find(in.result.ID).Path)
	if err != nil {
		return err
	}
	doc, err := p.Doc.Append("It also mentions " + c.linkList(p.ID, ids) + ".")
	if err == nil && c.dialect == Hermes {
		doc, err = doc.Extend("links", ids...)
	}
	if err != nil {
		return err
	}
	return c.commit(step{}, c.page(p.Path, doc))
}

// mentioned returns the IDs of up to ten pages whose titles are in a text, in order of first mention.
func (c *Catalog) mentioned(text string) (ids []string) {
	const longest = 5
	words := strings.Fields(titleKey(clip(text, 1<<16)))
	counts := map[*record]int{}
	for i := range words {
		for n := 1; n <= longest && i+n <= len(words) && len(ids) < 10; n++ {
			if page := c.titled(strings.Join(words[i:i+n], " ")); page != nil {
				// One word met once may be chance.
				if counts[page] += n; counts[page] >= 2 && !slices.Contains(ids, page.ID) {
					ids = append(ids, page.ID)
				}
			}
		}
	}
	return ids
}
