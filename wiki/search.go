package wiki

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/picket/picket/wiki/internal/index"
	"github.com/picket/picket/wiki/internal/scan"
	"github.com/picket/picket/wiki/internal/terms"
	"github.com/picket/picket/wiki/markup"
)

// SearchOptions narrow a search.
type SearchOptions struct {
	Limit  int      // 10 by default.
	Type   string   // Only pages of this type.
	Tags   []string // Only pages with all these tags.
	Folder string   // Only pages under this folder.
	// NoSnippets saves reading the pages that are found.
	NoSnippets bool
}

// Hit is a page that a search found.
type Hit struct {
	Info
	Score   float64 `json:"score"` // Higher is better.
	Snippet string  `json:"snippet"`
}

// Search ranks pages by their titles, headings, tags and bodies. The query is plain words,
// any of which may match, and no character in it has a special meaning.
func (w *Wiki) Search(ctx context.Context, query string, opts SearchOptions) ([]Hit, error) {
	q, filter := index.ParseQuery(query), opts.filter()
	if opts.Limit <= 0 {
		opts.Limit = 10
	}
	var hits []Hit
	err := w.withIndex(func(x *index.Index) error {
		var indexed int64
		var searchErr error
		search := func() {
			var found []index.Hit
			if found, indexed, searchErr = x.Search(ctx, q, filter, opts.Limit); searchErr == nil {
				hits, searchErr = w.hits(found, q, opts)
			}
		}
		// The index is nearly always fresh, so it is searched while that is checked.
		var searching sync.WaitGroup
		searching.Go(search)
		listed, err := scan.Fingerprint(w.root, w.dialect.scanRules())
		if searching.Wait(); err != nil || searchErr == nil && indexed == listed {
			return err
		}
		if err := x.Sync(ctx, listed, w.list, w.project); err != nil {
			return err
		}
		search()
		return searchErr
	})
	return hits, err
}

// Admits reports whether a page has the type, tags and folder asked for, so that another ranker can narrow as Search does.
func (o SearchOptions) Admits(p Info) bool {
	f, has := o.filter(), labels(p)
	return strings.HasPrefix(p.Path, f.Prefix) && !slices.ContainsFunc(f.Labels, func(l string) bool { return !slices.Contains(has, l) })
}

func (o SearchOptions) filter() (f index.Filter) {
	if o.Type != "" {
		f.Labels = append(f.Labels, label("type", o.Type))
	}
	for _, tag := range o.Tags {
		f.Labels = append(f.Labels, label("tag", strings.TrimPrefix(tag, "#")))
	}
	if dir := path.Clean("/" + o.Folder); dir != "/" {
		f.Prefix = dir[1:] + "/"
	}
	return f
}

func (w *Wiki) hits(found []index.Hit, q index.Query, opts SearchOptions) ([]Hit, error) {
	hits := make([]Hit, len(found))
	analyzer := terms.Analyzer{Wanted: q.Terms}
	for i, h := range found {
		if err := json.Unmarshal(h.Record, &hits[i].Info); err != nil {
			return nil, err
		}
		if hits[i].Score = h.Score; opts.NoSnippets {
			continue
		}
		if p, err := w.readPage(h.Path); err == nil { // It may have gone since.
			hits[i].Snippet = snippet(p.Doc, q, &analyzer)
		}
	}
	return hits, nil
}

// snippet returns the stretch of a page that has the most of the query's terms.
func snippet(doc *markup.Doc, q index.Query, analyzer *terms.Analyzer) string {
	const before, width = 50, 200
	type match struct{ at, term int }
	best, from, most := doc.Lead(), 0, 0
	for _, b := range doc.Blocks {
		if b.Kind == markup.Heading || most == len(q.Terms) {
			continue
		}
		text := b.Text // Not normalised, since it is shown.
		var near []match
		analyzer.Words(text, func(w terms.Word) {
			for term, t := range q.Terms {
				if t != w.Whole && !slices.Contains(w.Parts, t) {
					continue
				}
				near = append(slices.DeleteFunc(near, func(m match) bool { return m.term == term || w.End-m.at > width-before }), match{w.Start, term})
				if len(near) > most {
					best, from, most = text, near[0].at, len(near)
				}
			}
		})
	}
	return excerpt(best, max(0, min(from-before, len(best)-width)), width)
}

// excerpt cuts about width bytes from text, between words where there are spaces.
func excerpt(text string, start, width int) string {
	const slack = 20
	boundary := func(at int) int {
		if i := strings.IndexAny(text[at:min(len(text), at+slack)], " \n"); i >= 0 {
			return at + i
		}
		for at < len(text) && !utf8.RuneStart(text[at]) {
			at++
		}
		return at
	}
	end, lead, tail := len(text), "", ""
	if start+width+slack < end {
		end, tail = boundary(start+width), "…"
	}
	if start > 0 {
		start, lead = boundary(start), "…"
	}
	return lead + strings.Join(strings.Fields(text[start:end]), " ") + tail
}
