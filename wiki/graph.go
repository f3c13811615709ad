package wiki

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/picket/picket/wiki/internal/graph"
)

// Link is a link in a page, and where it leads.
type Link struct {
	From   string `json:"from"`
	Line   int    `json:"line"`
	Target string `json:"target"` // As written, with any fragment.
	// To is the ID of the page that it leads to, and File the path of a file that is not a page.
	// A link to an entity without a page, or to a screen of a site, has neither.
	To     string `json:"to,omitempty"`
	File   string `json:"file,omitempty"`
	Broken bool   `json:"broken"`
	// Others lists further files that an ambiguous name could mean.
	Others []string `json:"others,omitempty"`
}

func (r ref) String() string { return strings.TrimSuffix(r.Target+"#"+r.Fragment, "#") }

func (c *Catalog) link(from *record, r ref) Link {
	found := c.resolve(from.Path, r)
	l := Link{From: from.ID, Line: r.Line, Target: r.String(), File: found.path, Broken: found.broken, Others: found.others}
	if to := c.at(found.path); to != nil {
		l.To, l.File = to.ID, ""
	}
	return l
}

// Links returns a page's links, leaving out URLs.
func (c *Catalog) Links(id string) ([]Link, error) {
	page := c.find(id)
	if page == nil {
		return nil, c.notFound(id)
	}
	links := []Link{}
	for _, r := range page.Refs {
		links = append(links, c.link(page, r))
	}
	return links, nil
}

// Backlinks returns the links to a page from other pages.
func (c *Catalog) Backlinks(id string) ([]Link, error) {
	page := c.find(id)
	if page == nil {
		return nil, c.notFound(id)
	}
	links := []Link{}
	for _, n := range c.graph().In[c.number[page.Path]] {
		for _, r := range c.pages[n].Refs {
			if l := c.link(c.pages[n], r); l.To == page.ID {
				links = append(links, l)
			}
		}
	}
	return links, nil
}

func (c *Catalog) buildGraph() *graph.Graph {
	out := make([][]int, len(c.pages))
	for i, page := range c.pages {
		for _, r := range page.Refs {
			if to, ok := c.number[c.resolve(page.Path, r).path]; ok {
				out[i] = append(out[i], to)
			}
		}
	}
	return graph.New(out)
}

// Neighbour is a page near another.
type Neighbour struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Hops  int    `json:"hops"`
}

// Neighbours returns the pages within some hops of a page, along links either way, nearest first.
func (c *Catalog) Neighbours(id string, hops int) ([]Neighbour, error) {
	page := c.find(id)
	if page == nil {
		return nil, c.notFound(id)
	}
	near := []Neighbour{}
	for n, d := range c.graph().Walk([]int{c.number[page.Path]}, hops, true) {
		if d > 0 {
			near = append(near, Neighbour{c.pages[n].ID, c.pages[n].Title, d})
		}
	}
	slices.SortFunc(near, func(a, b Neighbour) int { return cmp.Or(a.Hops-b.Hops, strings.Compare(a.ID, b.ID)) })
	return near, nil
}

// Communities groups the IDs of pages that link among themselves more than to the rest, largest first.
func (c *Catalog) Communities() [][]string {
	all := [][]string{}
	for _, group := range c.graph().Communities() {
		ids := make([]string, len(group))
		for i, n := range group {
			ids[i] = c.pages[n].ID
		}
		slices.Sort(ids)
		all = append(all, ids)
	}
	return all
}

// GraphMetrics measures how a wiki hangs together.
type GraphMetrics struct {
	Pages int `json:"pages"`
	// Links counts the pairs of different pages of which the first links to the second.
	Links       int `json:"links"`
	BrokenLinks int `json:"broken_links"`
	// Orphans counts the pages that no other page links to.
	Orphans       int     `json:"orphans"`
	OrphanRate    float64 `json:"orphan_rate"`
	MeanOutDegree float64 `json:"mean_out_degree"`
	Components    int     `json:"components"`
	// Reachable is the share of pages that links lead to from the index, or from the home page where there is none.
	Reachable float64 `json:"reachable"`
	// IndexCoverage is the share that it lists itself.
	IndexCoverage float64 `json:"index_coverage"`
}

// Graph measures the wiki.
func (c *Catalog) Graph() GraphMetrics {
	g := c.graph()
	m := GraphMetrics{Pages: len(c.pages), Components: g.Components()}
	var listed []int
	for n, page := range c.pages {
		m.Links += len(g.Out[n])
		if len(g.In[n]) == 0 {
			m.Orphans++
		}
		if c.isHome(page) {
			listed = append(append(listed, n), g.Out[n]...)
		}
		for _, r := range page.Refs {
			if c.resolve(page.Path, r).broken {
				m.BrokenLinks++
			}
		}
	}
	if contents, err := c.contents(); err == nil {
		for name := range contents.listed {
			listed = append(listed, c.number[name])
		}
	}
	share := func(n int) float64 { return round(float64(n)/float64(max(m.Pages, 1)), 4) }
	m.OrphanRate, m.MeanOutDegree = share(m.Orphans), share(m.Links)
	m.Reachable, m.IndexCoverage = share(len(g.Walk(listed, m.Pages, false))), share(len(g.Walk(listed, 0, false)))
	return m
}

// isHome reports whether readers start at a page, in a dialect without an index.
func (c *Catalog) isHome(page *record) bool {
	return !c.w.dialect.kept() && slices.Contains([]string{"index", "readme", "home", docsDir + "index"}, strings.ToLower(page.ID))
}

func round(x float64, decimals int) float64 {
	return math.Round(x*math.Pow10(decimals)) / math.Pow10(decimals)
}
