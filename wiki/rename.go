package wiki

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/picket/picket/wiki/markup"
)

// Rename gives a page a new ID and keeps every link leading where it did: those to the
// page, its own, and any that the new name would have captured. It returns the paths of
// the other files that changed. [Wiki.StillNaming] finds what it had to leave.
func (w *Wiki) Rename(ctx context.Context, actor Actor, from, to string) (changed []string, err error) {
	err = w.change(ctx, actor, func(c *change) error {
		if s := c.repeats("rename", from); s != nil && isIDOf(to, s.To) {
			changed = []string{}
			for _, f := range s.Files {
				if f.Path != s.To {
					changed = append(changed, f.Path)
				}
			}
			return nil
		}
		m, err := c.newMove(from, to)
		if err != nil {
			return err
		}
		files, err := m.plan()
		if err != nil {
			return err
		}
		names := slices.Sorted(maps.Keys(files))
		if err := c.authorize(ctx, append([]string{m.from, m.to}, names...)...); err != nil {
			return err
		}
		s := c.logged("rename", trimExt(m.to), "from "+trimExt(m.from))
		s.From, s.To = m.from, m.to
		for _, name := range names {
			s.write(name, files[name])
		}
		if err := c.commit(s); err != nil {
			return err
		}
		c.cat, c.private = m.after, true
		changed = append([]string{}, slices.DeleteFunc(names, func(name string) bool { return name == m.to })...)
		return nil
	})
	return changed, err
}

// renaming is a page's move from one path to another, with the wiki before and after it.
type renaming struct {
	w             *Wiki
	from, to      string
	before, after *Catalog
}

func (c *change) newMove(from, to string) (*renaming, error) {
	page := c.cat.find(from)
	if page == nil {
		return nil, c.cat.notFound(from)
	}
	name, err := c.pathOf(to)
	if err != nil {
		return nil, err
	}
	if c.cat.at(name) != nil && (name != page.Path || trimExt(name) == to) {
		return nil, fmt.Errorf("page %q %w", to, ErrExists)
	}
	moved := *page
	moved.ID, moved.Path = trimExt(name), trimExt(name)+path.Ext(page.Path)
	if strings.ContainsAny(moved.ID, `[]#^|"<>`) {
		return nil, fmt.Errorf(`%q is %w: no link could name it, for one of [ ] # ^ | " < >`, to, ErrInvalidID)
	}
	if _, taken := c.cat.skipped[moved.Path]; taken {
		return nil, fmt.Errorf("%s %w", moved.Path, ErrExists)
	}
	m := &renaming{c.Wiki, page.Path, moved.Path, c.cat, c.cat.with(page.Path, &moved)}
	if c.dialect == Longterm {
		if slug := pageSlug(moved.ID); slug != pageSlug(page.ID) && !c.cat.resolveEntity(slug).broken {
			return nil, fmt.Errorf("the slug %q %w", slug, ErrExists)
		}
		m.after.entities = m.movedEntities()
	}
	return m, c.refuseTwin(moved.Path, page.Path)
}

func (m *renaming) moved(name string) string {
	if name == m.from {
		return m.to
	}
	return name
}

// plan returns the new content of each file that has to change, by its path after the move.
func (m *renaming) plan() (files map[string]string, err error) {
	if files, err = m.entityFiles(); err != nil {
		return nil, err
	}
	m.canvasFiles(files)
	var names []string
	for _, page := range m.before.pages {
		if page.Version != "" {
			names = append(names, page.Path)
		}
	}
	for _, name := range m.before.others {
		if m.w.dialect.kept() && (name == indexFile || strings.HasPrefix(name, "_meta/") && isMarkdown(name)) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		content, err := m.w.readText(name, maxListSize)
		if err != nil {
			return nil, err
		}
		if page := m.before.at(name); page != nil && name != m.from && !strings.Contains(content, pageSlug(trimExt(m.from))) && !strings.Contains(content, "href=") &&
			!slices.ContainsFunc(page.Refs, func(r ref) bool { return m.retarget(name, r) != "" }) {
			continue
		}
		doc, err := markup.Parse(content, m.w.dialect.Syntax(name))
		if err == nil {
			doc, err = m.rewrite(name, doc)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if doc.Source != content {
			files[m.moved(name)] = doc.Source
		}
	}
	return files, nil
}

// retarget returns what a link must say after the move, or "" if it can stay.
func (m *renaming) retarget(in string, r ref) string {
	was, now := m.before.resolve(in, r), m.after.resolve(m.moved(in), r)
	want := m.moved(was.path)
	if was.path == "" || now.path == want && len(now.others) <= len(was.others) {
		return ""
	}
	d := m.w.dialect
	spelt := func(name string) string { // With an extension only if the link had one.
		if isMarkdown(name) && !isMarkdown(r.Target) {
			return trimExt(name)
		}
		return name
	}
	switch {
	case r.Kind == idLink:
		return spelt(want)
	case r.Kind == markup.EntityLink && strings.Contains(r.Target, "/"):
		return strings.TrimPrefix(trimExt(want), docsDir)
	case r.Kind == markup.EntityLink:
		return pageSlug(trimExt(want))
	case d == Longterm && !isMarkdown(r.Target):
		return d.encodePath(routeOf(want))
	case r.Kind == markup.Wikilink && strings.Contains(r.Target, "/"):
		return spelt(want)
	case r.Kind == markup.Wikilink && isMarkdown(r.Target):
		return strings.TrimSuffix(m.after.shortest(want), path.Ext(want)) + path.Ext(want)
	case r.Kind == markup.Wikilink:
		return spelt(m.after.shortest(want))
	}
	r.Target = spelt(relative(m.moved(in), want))
	if m.after.resolve(m.moved(in), r).path != want {
		r.Target = "./" + r.Target
	}
	return d.encodePath(r.Target)
}

func (m *renaming) rewrite(name string, doc *markup.Doc) (*markup.Doc, error) {
	var edits []markup.Edit
	for _, r := range m.w.refs(doc) {
		target := m.retarget(name, r)
		if target == "" || r.span.Start == r.span.End {
			continue
		}
		switch before := doc.Source[:r.span.Start]; {
		case strings.HasSuffix(before, "<"):
			target = strings.Trim(target, "<>")
		case strings.HasPrefix(target, "<") && r.Fragment != "":
			target, r.span.End = strings.TrimSuffix(target, ">")+"#"+r.Fragment+">", r.span.End+1+len(r.Fragment)
		case doc.Front.Holds(r.span.Start) && strings.HasSuffix(before, "'[["):
			target = strings.ReplaceAll(target, "'", "''")
		}
		edits = append(edits, markup.Edit{Span: r.span, Text: target})
	}
	next, err := doc.Apply(append(edits, m.mentions(name, doc)...)...)
	if err == nil && name == m.from && next.Front.Get("id") == trimExt(m.from) {
		next, err = next.Set("id", trimExt(m.to))
	}
	if err == nil && next.Front.Err != nil && doc.Front.Err == nil {
		err = fmt.Errorf("the new name would break the frontmatter: %w", next.Front.Err)
	}
	return next, err
}

// mentions edits the places besides links that name the page.
func (m *renaming) mentions(name string, doc *markup.Doc) (edits []markup.Edit) {
	from, to := trimExt(m.from), trimExt(m.to)
	for _, key := range []string{"sources", "contradictions"} {
		names := map[string]string{from: to, m.from: m.to}
		if key == "contradictions" {
			names[path.Base(from)] = path.Base(to)
		}
		for _, item := range doc.Front.Items(key) {
			if now, ok := names[item.Value]; ok && item.Start < item.End {
				edits = append(edits, markup.Edit{Span: item.Span, Text: now})
			}
		}
	}
	cited := map[int]bool{}
	for _, c := range m.w.citations(doc) {
		if now, ok := map[string]string{from: to, m.from: m.to}[c.Target]; ok && c.footnote.End > 0 && !cited[c.footnote.Start] {
			if i := strings.Index(doc.Slice(c.footnote.Span), "`"+c.Target+"`"); i >= 0 {
				at := c.footnote.Start + i + 1
				edits = append(edits, markup.Edit{Span: markup.Span{Start: at, End: at + len(c.Target)}, Text: now})
			}
			cited[c.footnote.Start] = true
		}
	}
	edits = append(edits, m.tagEdits(name, doc)...)
	if name == indexFile {
		for _, id := range quotedIDs(doc) {
			if id.Target == from {
				edits = append(edits, markup.Edit{Span: id.span, Text: to})
			}
		}
	}
	return edits
}
