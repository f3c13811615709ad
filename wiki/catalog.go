package wiki

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/wiki/internal/graph"
	"github.com/picket/picket/wiki/internal/index"
)

// Catalog is a wiki's pages and links at one moment. It never changes,
// so take one to ask many questions and another to see later edits.
type Catalog struct {
	w        *Wiki
	pages    []*record      // By path.
	number   map[string]int // A page's place in pages, by path.
	others   []string       // The files that are not pages.
	skipped  map[string]error
	entities *entities
	vault    bool // Obsidian itself has opened the folder.

	byName   map[string][]string // Paths, by folded file name.
	byNumber map[string]string   // Slugs, by Longterm Wiki's number.
	graph    func() *graph.Graph
	titles   func() map[string][]*record // By titleKey of the title and of each alias.

	sum int64 // Of the listing, if that was settled.
}

// Catalog returns the wiki as it is now.
func (w *Wiki) Catalog(ctx context.Context) (*Catalog, error) {
	l, err := w.list()
	if err != nil {
		return nil, err
	}
	c, sum := &Catalog{w: w, skipped: l.Skipped, vault: w.exists(".obsidian")}, l.Fingerprint()
	for _, f := range l.Files {
		if !f.Page {
			c.others = append(c.others, f.Path)
		} else if !f.Settled(l.Taken) {
			sum = 0
		}
	}
	slices.Sort(c.others)
	w.mu.Lock()
	w.entities = w.loadEntities(c.others, w.entities)
	last := w.catalog
	c.entities, c.sum = w.entities, sum
	w.mu.Unlock()
	if last != nil && sum != 0 && last.sum == sum && last.entities == c.entities && last.vault == c.vault &&
		slices.Equal(last.others, c.others) && len(last.skipped)+len(c.skipped) == 0 {
		return last, nil
	}
	err = w.withIndex(func(x *index.Index) error {
		if err := x.Sync(ctx, l.Fingerprint(), w.list, w.project); err != nil {
			return err
		}
		c.pages = nil
		return x.Records(ctx, func(path, version string, data []byte) (err error) {
			r := last.at(path)
			if r == nil || r.Version != version || version == "" {
				r = new(record)
				err = json.Unmarshal(data, r)
			}
			c.pages = append(c.pages, r)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	c.arrange()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.catalog = c
	return c, nil
}

// arrange builds the tables that follow from pages and others.
func (c *Catalog) arrange() {
	slices.SortFunc(c.pages, func(a, b *record) int { return strings.Compare(a.Path, b.Path) })
	c.number, c.byName, c.byNumber = make(map[string]int, len(c.pages)), make(map[string][]string, len(c.pages)), map[string]string{}
	for i, r := range c.pages {
		c.note(i, r)
	}
	for _, name := range c.others {
		c.noteName(name)
	}
	c.graph, c.titles = sync.OnceValue(c.buildGraph), sync.OnceValue(c.buildTitles)
}

func (c *Catalog) note(i int, r *record) {
	c.number[r.Path] = i
	c.noteName(r.Path)
	if c.w.dialect == Longterm && path.Base(r.ID) == "index" {
		name := fold(pageSlug(r.ID)) + ".mdx"
		c.byName[name] = append(c.byName[name], r.Path)
	}
	if _, taken := c.byNumber[r.Number]; r.Number != "" && !taken {
		c.byNumber[r.Number] = pageSlug(r.ID)
	}
}

func (c *Catalog) noteName(name string) {
	key := fold(path.Base(name))
	c.byName[key] = append(c.byName[key], name)
}

// with returns the catalog as it would be without the page at one path and with some others.
func (c *Catalog) with(without string, added ...*record) *Catalog {
	next := &Catalog{w: c.w, others: c.others, entities: c.entities, vault: c.vault}
	next.pages = slices.DeleteFunc(slices.Clone(c.pages), func(r *record) bool { return r.Path == without })
	next.pages = append(next.pages, added...)
	next.arrange()
	return next
}

// fold is how names are compared where their case does not matter.
func fold(s string) string { return strings.ToLower(norm.NFC.String(s)) }

// spellings returns the ways in which a name that is typed may be stored: macOS keeps accents apart from their letters.
func spellings(name string) []string {
	return slices.Compact([]string{name, norm.NFC.String(name), norm.NFD.String(name)})
}

// at returns the page at a path, or nil.
func (c *Catalog) at(name string) *record {
	if c != nil {
		if i, ok := c.number[name]; ok {
			return c.pages[i]
		}
	}
	return nil
}

// find returns the page with an ID, or nil.
func (c *Catalog) find(id string) *record {
	for _, spelling := range spellings(strings.TrimPrefix(id, "./")) {
		for _, ext := range append(c.w.dialect.extensions(), "") {
			if r := c.at(spelling + ext); r != nil {
				return r
			}
		}
	}
	return nil
}

func (c *Catalog) notFound(id string) error {
	var similar []string
	if c != nil {
		for _, r := range c.pages {
			if key := anchorKey(path.Base(id)); anchorKey(path.Base(r.ID)) == key || anchorKey(r.Title) == key {
				similar = append(similar, r.ID)
			}
		}
	}
	if len(similar) > 0 {
		return fmt.Errorf("page %q %w; did you mean %s?", id, ErrNotFound, text.List(similar, 3))
	}
	return fmt.Errorf("page %q %w", id, ErrNotFound)
}

// Pages lists the pages by path.
func (c *Catalog) Pages() []Info {
	all := make([]Info, len(c.pages))
	for i, r := range c.pages {
		all[i] = r.Info
	}
	return all
}

// Page returns what is known of the page with this ID.
func (c *Catalog) Page(id string) (Info, bool) {
	if r := c.find(id); r != nil {
		return r.Info, true
	}
	return Info{}, false
}
