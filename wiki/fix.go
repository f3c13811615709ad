package wiki

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/wiki/markup"
)

// Fix makes the repairs that need no judgement, and returns the findings that they cleared.
// It brings index.md into line, fills in frontmatter that follows from the page itself,
// mends a link whose file is certain, pins citations, follows cited lines that moved, and
// gives entity links their number and name. It never changes prose or a snapshot.
func (w *Wiki) Fix(ctx context.Context, actor Actor) (fixed []Finding, err error) {
	opts := LintOptions{Rules: []string{"missing_from_index", "cross_consistency", "missing_frontmatter_field", "broken_link", "unpinned_citation", "moved_citation", "entity_link_style"}}
	var before *LintReport
	err = w.change(ctx, actor, func(c *change) error {
		if before, err = w.Lint(ctx, opts); err != nil {
			return err
		}
		return c.fix(ctx, before.Findings)
	})
	if err != nil {
		return nil, err
	}
	after, err := w.Lint(ctx, opts)
	if err != nil {
		return nil, err
	}
	left := map[[3]string]bool{}
	for _, f := range after.Findings {
		left[[3]string{f.Path, f.Rule, f.Message}] = true
	}
	return slices.DeleteFunc(before.Findings, func(f Finding) bool { return left[[3]string{f.Path, f.Rule, f.Message}] }), nil
}

func (c *change) fix(ctx context.Context, findings []Finding) error {
	var changed []*Page
	var paths []string
	done, citer := map[string]bool{}, c.newCiter()
	for _, f := range findings {
		if f.Page == "" || done[f.Path] && f.Rule != "missing_from_index" {
			continue
		}
		p, err := c.readPage(f.Path)
		if err != nil {
			continue
		}
		if f.Rule == "missing_from_index" {
			c.listed = append(c.listed, p)
		}
		if !done[f.Path] && c.noLinks(f.Path) == nil {
			if doc, err := c.mend(p, citer); err == nil && doc.Source != p.Content { // What cannot be edited is left as a finding.
				changed, paths = append(changed, c.page(p.Path, doc)), append(paths, p.Path)
			}
		}
		done[f.Path] = true
	}
	contents, err := c.mendContents()
	if err != nil {
		return err
	}
	if contents != "" || len(c.listed) > 0 {
		paths = append(paths, indexFile)
	}
	if len(paths) == 0 {
		return nil
	}
	if err := c.authorize(ctx, paths...); err != nil {
		return err
	}
	s := c.logged("lint", "fixes", text.List(paths, 10))
	for _, p := range c.listed {
		s.Listed = append(s.Listed, p.Path)
	}
	if contents != "" {
		s.write(indexFile, contents)
	}
	return c.commit(s, changed...)
}

// mendContents returns index.md without its lines for missing pages, or "" if it has none.
func (c *change) mendContents() (string, error) {
	t, err := c.cat.contents()
	if err != nil {
		return "", err
	}
	var edits []markup.Edit
	for _, r := range t.dangling {
		edits = append(edits, t.strike(r.span.Start)...)
	}
	if len(edits) == 0 {
		return "", nil
	}
	doc, err := t.doc.Apply(edits...)
	if err != nil {
		return "", err
	}
	return doc.Source, nil
}

func (c *change) mend(p *Page, citer *citer) (*markup.Doc, error) {
	var edits []markup.Edit
	for _, r := range c.refs(p.Doc) {
		// The link has the right file name in the wrong folder or case, and only one page has that name.
		named := c.cat.byName[fold(path.Base(r.Target))]
		if r.Kind == markup.MarkdownLink && len(named) == 1 && c.cat.at(named[0]) != nil && !strings.ContainsAny(named[0], " ()") && c.cat.resolve(p.Path, r).broken {
			edits = append(edits, markup.Edit{Span: r.span, Text: c.dialect.encodePath(relative(p.Path, named[0]))})
		}
	}
	doc, err := p.Doc.Apply(edits...)
	for round := 0; err == nil && c.dialect == Longterm && round < 2; round++ { // The number, then the name.
		edits = nil
		for _, link := range doc.Components {
			if _, _, edit := c.cat.entityEdits(link); edit.Text != "" {
				edits = append(edits, edit)
			}
		}
		doc, err = doc.Apply(edits...)
	}
	// Who wrote a page, and when, cannot be told from it.
	known := map[string]string{"id": p.ID, "title": p.Title, "type": folderType(p.ID), "updated": p.Doc.Front.Get("created")}
	for _, key := range c.dialect.required() {
		if err == nil && doc.Front.Err == nil && known[key] != "" && !doc.Front.Has(key) {
			doc, err = doc.Set(key, known[key])
		}
	}
	if err != nil {
		return nil, err
	}
	return citer.pin(doc)
}
