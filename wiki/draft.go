package wiki

import (
	"context"
	"errors"

	"github.com/picket/picket/wiki/source"
)

// NewDraft returns what a new page with this title would start as: a free ID, a heading, and
// the frontmatter of its dialect. Nothing is saved.
func (w *Wiki) NewDraft(ctx context.Context, actor Actor, title, pageType string) (*Page, error) {
	if actor == nil {
		return nil, errors.New("a new page needs an actor")
	}
	cat, err := w.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	c := &change{Wiki: w, actor: actor, cat: cat}
	return c.newPage(title, title, pageType, &intake{doc: &source.Document{}})
}

// FixDraft returns content with the repairs that [Wiki.Fix] would make if a page had it. Nothing is saved.
func (w *Wiki) FixDraft(ctx context.Context, id, content string) (string, error) {
	name, err := w.pathOf(id)
	if err != nil {
		return "", err
	}
	p, err := w.parse(name, content)
	if err != nil {
		return "", err
	}
	c := &change{Wiki: w}
	if c.cat, err = w.Catalog(ctx); err != nil {
		return "", err
	}
	doc, err := c.mend(p, w.newCiter())
	if err != nil {
		return "", err
	}
	return doc.Source, nil
}
