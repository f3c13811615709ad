package wiki

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/picket/picket/wiki/markup"
)

// LogEntry records one change to a wiki.
type LogEntry struct {
	Time   time.Time `json:"time"`
	Author string    `json:"author"`
	// Action is "create", "update", "rename", "archive", "ingest" or "lint".
	Action string `json:"action"`
	Target string `json:"target"` // A page's ID, or a file's path.
	Detail string `json:"detail,omitempty"`
}

const historyFile = "history.jsonl"

// History returns the changes made through Picket by this user on this machine, oldest first.
// It is the only record in the dialects that have no log.md.
func (w *Wiki) History() []LogEntry { return recall[LogEntry](w, historyFile) }

// change is a writer's turn. What it does is listed in index.md and log.md once, at its end.
type change struct {
	*Wiki
	actor Actor
	// cat is the wiki with the pages that the change has added so far.
	cat     *Catalog
	private bool // cat is this change's own copy.
	listed  []*Page
	owed    upkeep
}

func (w *Wiki) change(ctx context.Context, actor Actor, f func(*change) error) error {
	if actor == nil || strings.TrimSpace(actor.Name()) == "" {
		return errors.New("a change to the wiki needs an actor with a name")
	}
	unlock, err := w.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := w.finishInterrupted(ctx); err != nil {
		return err
	}
	c := &change{Wiki: w, actor: actor}
	if c.cat, err = w.Catalog(ctx); err != nil {
		return err
	}
	err = f(c)
	if failure := c.end(); failure != nil {
		return errors.Join(err, failure)
	}
	return err
}

// authorize is called with every path that a change will touch, before it touches any.
func (c *change) authorize(ctx context.Context, names ...string) error {
	paths := make([]string, len(names))
	for i, name := range names {
		if err := c.noLinks(name); err != nil {
			return err
		}
		if rel, ok := c.inRepo(name); ok {
			name = rel
		}
		paths[i] = name
	}
	if c.cfg.Authorize == nil {
		return nil
	}
	return c.cfg.Authorize(ctx, c.actor, "wiki.write", paths...)
}

// logged starts a step with its entry for the log.
func (c *change) logged(action, target, detail string) step {
	return step{upkeep: upkeep{Entries: []LogEntry{{c.now().Truncate(time.Second), c.actor.Name(), action, target, detail}}}}
}

// expect adds a page to the change's catalog, so that links to it can be made and followed.
func (c *change) expect(p *Page) {
	if c.cat.at(p.Path) != nil {
		return
	}
	if !c.private {
		c.cat, c.private = c.cat.with(""), true
	}
	r := c.record(p)
	titles := c.cat.titles()
	titles[titleKey(r.Title)] = append(titles[titleKey(r.Title)], r)
	c.cat.note(len(c.cat.pages), r)
	c.cat.pages = append(c.cat.pages, r)
}

// forgetUnsaved takes back what was expected and never written.
func (c *change) forgetUnsaved() {
	if c.private {
		c.cat.pages = slices.DeleteFunc(c.cat.pages, func(r *record) bool { return !c.exists(r.Path) })
		c.cat.arrange()
	}
}

func (c *change) authorKind() string {
	if c.cfg.IsPerson != nil && c.cfg.IsPerson(c.actor) {
		return "human"
	}
	return "agent"
}

// field is a frontmatter key and its value.
type field struct {
	key   string
	value any
}

// complete gives a new page the frontmatter that its dialect expects and that it lacks.
func (c *change) complete(p *Page) (*Page, error) {
	now, pageType := c.dialect.timestamp(c.now()), p.Type
	if pageType == "" {
		pageType = "concept"
	}
	var fields []field
	switch c.dialect {
	case Hermes:
		fields = []field{{"id", p.ID}, {"title", p.Title}, {"type", pageType}, {"created", now}, {"updated", now}, {"author", c.actor.Name()}, {"author_kind", c.authorKind()}}
	case LLMWiki:
		fields = []field{{"title", p.Title}, {"created", now}, {"updated", now}, {"type", pageType}, {"tags", []string{}}, {"sources", []string{}}}
	case Longterm:
		fields = []field{{"title", p.Title}}
		if !p.Doc.Front.Present() {
			fields = append(fields, field{"numericId", c.cat.nextNumber(p.ID)}, field{"lastEdited", now})
		}
	}
	doc := p.Doc
	for _, f := range fields {
		if doc.Front.Err == nil && !doc.Front.Has(f.key) {
			var err error
			if doc, err = doc.Set(f.key, f.value); err != nil {
				return nil, err
			}
		}
	}
	return c.page(p.Path, doc), nil
}

// touch dates a page today, where the dialect or the page keeps that date.
func (c *change) touch(doc *markup.Doc) (*markup.Doc, error) {
	if key := c.dialect.updatedKey(); doc.Front.Err == nil && (c.dialect != Obsidian || doc.Front.Has(key)) {
		return doc.Set(key, c.dialect.timestamp(c.now()))
	}
	return doc, nil
}
