package wiki

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/picket/picket/internal/text"
)

// Finding is something that lint found.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Page     string   `json:"page"` // An ID, or "" if the file is not a page.
	Path     string   `json:"path"`
	Line     int      `json:"line"`
	Message  string   `json:"message"`
	// Target is the link or citation at fault, as written, or the page that disagrees.
	Target string `json:"target,omitempty"`
	// Passage is the text that is stale or contradicted.
	Passage string `json:"passage,omitempty"`

	beyondHermes bool // Hermes has the rule, but would not apply it here.
}

// LintReport is the result of lint. Its findings are in order of severity, then of place.
type LintReport struct {
	Dialect Dialect `json:"dialect"`
	Pages   int     `json:"pages"`
	// Health is the mean score of the pages and of any other file with a finding. Each starts
	// at 1 and loses 0.5, 0.2 or 0.05 for a finding, by severity, down to 0.
	Health float64 `json:"health"`
	// HermesHealth is Hermes Wiki's own score, which ignores size. Other dialects have none.
	HermesHealth *float64  `json:"hermes_health,omitempty"`
	Summary      Counts    `json:"summary"`
	Findings     []Finding `json:"findings"`
	// Unavailable counts Longterm Wiki's citations of its database, which cannot be checked from files.
	Unavailable int `json:"unavailable_citations,omitempty"`
}

// Counts is how many findings there are, by severity.
type Counts struct {
	Total  int `json:"total"`
	High   int `json:"high"`
	Medium int `json:"medium"`
	Low    int `json:"low"`
}

// LintOptions narrow a lint. Only one of the whole wiki is added to the trend.
type LintOptions struct {
	Pages []string // Only these IDs, and nothing about the wiki as a whole.
	Rules []string // Only these rules.
}

type linter struct {
	w     *Wiki
	cat   *Catalog
	citer *citer
	rules map[string]Rule // Those in force.
	pages map[string]bool // Those selected, or nil for all.
	draft *Page           // It stands in for the file at its path.
	tags  []string

	anchors map[*record]anchors // Of the pages whose headings are linked to.

	unavailable atomic.Int64
	mu          sync.Mutex
	findings    []Finding
}

// Lint checks the wiki by the [Rules] of its dialect. It changes nothing in it.
func (w *Wiki) Lint(ctx context.Context, opts LintOptions) (*LintReport, error) {
	c, err := w.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	l, err := c.newLinter(opts)
	if err != nil {
		return nil, err
	}
	report, err := l.run(ctx)
	if err == nil && len(opts.Pages)+len(opts.Rules) == 0 {
		w.recordTrend(report, c.Graph())
	}
	return report, err
}

// LintDraft returns what lint would say of a page if it had this content, without saving it.
// Whether other pages link to it is left out.
func (w *Wiki) LintDraft(ctx context.Context, id, content string) ([]Finding, error) {
	name, err := w.pathOf(id)
	if err != nil {
		return nil, err
	}
	p, err := w.parse(name, content)
	if err != nil {
		return nil, err
	}
	c, err := w.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	if old := c.at(name); old == nil || old.Version != p.Version {
		c = c.with(name, w.record(p))
	}
	l, err := c.newLinter(LintOptions{Pages: []string{p.ID}})
	if err != nil {
		return nil, err
	}
	l.draft = p
	delete(l.rules, "orphan_page")
	delete(l.rules, "missing_from_index")
	report, err := l.run(ctx)
	if err != nil {
		return nil, err
	}
	return report.Findings, nil
}

func (c *Catalog) newLinter(opts LintOptions) (*linter, error) {
	l := &linter{w: c.w, cat: c, citer: c.w.newCiter(), rules: map[string]Rule{}, anchors: map[*record]anchors{}, tags: c.w.Schema().Taxonomy, findings: []Finding{}}
	var names []string
	for _, rule := range Rules() {
		names = append(names, rule.Name)
		if slices.Contains(rule.Dialects, c.w.dialect) && (len(opts.Rules) == 0 || slices.Contains(opts.Rules, rule.Name)) {
			l.rules[rule.Name] = rule
		}
	}
	for _, name := range opts.Rules {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no rule %q; did you mean %s?", name, text.Nearest(name, names))
		}
	}
	if len(opts.Pages) > 0 {
		l.pages = map[string]bool{}
	}
	for _, id := range opts.Pages {
		page := c.find(id)
		if page == nil {
			return nil, c.notFound(id)
		}
		l.pages[page.ID] = true
	}
	return l, nil
}

func (l *linter) selected(id string) bool { return l.pages == nil || l.pages[id] }

func (l *linter) wants(rules ...string) bool {
	return slices.ContainsFunc(rules, func(name string) bool { return l.rules[name].Name != "" })
}

// add keeps a finding if its rule is in force.
func (l *linter) add(f Finding) {
	if rule, ok := l.rules[f.Rule]; ok && l.selected(f.Page) {
		f.Severity, f.Line = rule.Severity, max(f.Line, 1)
		l.mu.Lock()
		defer l.mu.Unlock()
		l.findings = append(l.findings, f)
	}
}

func (l *linter) read(page *record) (*Page, error) {
	if l.draft != nil && l.draft.Path == page.Path {
		return l.draft, nil
	}
	return l.w.readPage(page.Path)
}

func (l *linter) run(ctx context.Context) (*LintReport, error) {
	l.checkCatalog()
	if l.pages == nil {
		l.checkFiles()
	}
	for _, rule := range l.rules {
		if rule.readsPages {
			if err := l.readPages(ctx); err != nil {
				return nil, err
			}
			break
		}
	}
	slices.SortFunc(l.findings, func(a, b Finding) int {
		return cmp.Or(a.Severity.rank()-b.Severity.rank(), strings.Compare(a.Path, b.Path), a.Line-b.Line, strings.Compare(a.Rule, b.Rule), strings.Compare(a.Message, b.Message))
	})
	r := &LintReport{Dialect: l.w.dialect, Pages: len(l.cat.pages), Findings: l.findings, Unavailable: int(l.unavailable.Load())}
	if l.pages != nil {
		r.Pages = len(l.pages)
	}
	r.score(l.rules)
	return r, nil
}

// readPages applies the rules that need a page's text, on every core.
func (l *linter) readPages(ctx context.Context) error {
	pages, err := l.toRead(ctx)
	if err != nil {
		return err
	}
	var next atomic.Int64
	var g errgroup.Group
	stated := make([][]statement, min(runtime.GOMAXPROCS(0), 8))
	for worker := range stated {
		g.Go(func() error {
			reader := l.newReader()
			for i := next.Add(1); i <= int64(len(pages)) && ctx.Err() == nil; i = next.Add(1) {
				p, err := l.read(pages[i-1])
				if err != nil {
					continue // The catalog says why.
				}
				if l.selected(p.ID) {
					l.checkPage(p)
				}
				if l.wants("contradiction") {
					stated[worker] = append(stated[worker], statements(reader, pages[i-1], p.Doc)...)
				}
			}
			return ctx.Err()
		})
	}
	if err := g.Wait(); err != nil {
		return err
	}
	l.checkContradictions(slices.Concat(stated...))
	return nil
}

// toRead returns the selected pages, and those like them, which might contradict them.
func (l *linter) toRead(ctx context.Context) ([]*record, error) {
	const few = 20
	if l.pages == nil || len(l.pages) > few && l.wants("contradiction") {
		return l.cat.pages, nil
	}
	var pages []*record
	for id := range l.pages {
		pages = append(pages, l.cat.find(id))
		p, err := l.read(l.cat.find(id))
		if err != nil || !l.wants("contradiction") {
			continue
		}
		hits, err := l.w.Similar(ctx, p, few)
		if err != nil {
			return nil, err
		}
		for _, h := range hits {
			if other := l.cat.at(h.Path); other != nil && !l.pages[other.ID] && !slices.Contains(pages, other) {
				pages = append(pages, other)
			}
		}
	}
	return pages, nil
}
