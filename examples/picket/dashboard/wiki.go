package dashboard

import (
	"html/template"
	"net/http"
	"net/url"
	"os"
	"slices"

	"github.com/picket/picket"
	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/author"
)

type wikiView struct {
	Wikis  []event.Wiki      `json:"wikis"`
	Name   string            `json:"wiki"`
	Query  string            `json:"query,omitempty"`
	Hits   []wiki.Hit        `json:"hits,omitempty"`
	Pages  []wiki.Info       `json:"pages,omitempty"`
	Health *wiki.LintReport  `json:"health,omitempty"`
	Trend  []wiki.TrendPoint `json:"trend,omitempty"`
	Inbox  []string          `json:"inbox,omitempty"`
}

func (d *Dashboard) wikiHome(r *http.Request) (any, error) {
	ctx := r.Context()
	wikis, _, err := picket.Wikis(d.ws.Root)
	v := wikiView{Wikis: wikis, Name: r.FormValue("wiki"), Query: r.FormValue("q")}
	if err != nil || len(wikis) == 0 {
		return v, err
	}
	if v.Name == "" {
		v.Name = wikis[0].Name
	}
	w, err := d.ws.OpenWiki(ctx, v.Name)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	if v.Query != "" {
		v.Hits, err = w.Search(ctx, v.Query, wiki.SearchOptions{Limit: 30})
		return v, err
	}
	if v.Health, err = w.Lint(ctx, wiki.LintOptions{}); err != nil {
		return nil, err
	}
	catalog, err := w.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	pages := catalog.Pages()
	v.Pages, v.Trend = pages[:min(len(pages), pageSize)], w.Trend()
	v.Health.Findings = v.Health.Findings[:min(len(v.Health.Findings), pageSize)]
	waiting, _ := os.ReadDir(w.Inbox()) // A wiki need not have one.
	for _, entry := range waiting {
		v.Inbox = append(v.Inbox, entry.Name())
	}
	return v, nil
}

type pageView struct {
	Wiki string `json:"wiki"`
	wiki.Info
	// HTML is safe: the page's own markup is shown as text.
	HTML      template.HTML    `json:"html"`
	Claims    []author.Checked `json:"claims"`
	Findings  []wiki.Finding   `json:"findings"`
	Backlinks []wiki.Info      `json:"backlinks"`
	Picture   picture          `json:"-"`
}

func (d *Dashboard) wikiPage(r *http.Request) (any, error) {
	ctx, name := r.Context(), r.FormValue("wiki")
	w, err := d.ws.OpenWiki(ctx, name)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	page, err := w.Read(ctx, r.FormValue("id"))
	if err != nil {
		return nil, err
	}
	catalog, err := w.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	report, err := w.Lint(ctx, wiki.LintOptions{Pages: []string{page.ID}})
	if err != nil {
		return nil, err
	}
	checker, err := author.New(w, author.Config{}) // With no model, looking at a page costs nothing.
	if err != nil {
		return nil, err
	}
	audit, err := checker.Audit(ctx, page.ID, author.Options{})
	if err != nil {
		return nil, err
	}
	address := func(id string) string { return d.cfg.Base + "/page?" + url.Values{"wiki": {name}, "id": {id}}.Encode() }
	links, _ := catalog.Links(page.ID) // The page has just been read.
	backlinks, _ := catalog.Backlinks(page.ID)
	v := pageView{Wiki: name, Info: page.Info, Findings: report.Findings, Claims: audit.Claims,
		Backlinks: others(catalog, page.ID, backlinks)}
	v.Picture = neighbourhood(page.Info, v.Backlinks, others(catalog, page.ID, links), address)
	v.HTML, err = render(w, page, links, address)
	return v, err
}

// others returns the pages at the far end of some links, each once.
func others(catalog *wiki.Catalog, id string, links []wiki.Link) []wiki.Info {
	pages := []wiki.Info{}
	for _, l := range links {
		for _, end := range []string{l.From, l.To} {
			if info, ok := catalog.Page(end); ok && end != id && !slices.ContainsFunc(pages, func(p wiki.Info) bool { return p.ID == end }) {
				pages = append(pages, info)
			}
		}
	}
	return pages
}
