package author

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/markup"
	"github.com/picket/picket/wiki/model"
)

// Job is the work on one page, as a pass sees it.
type Job struct {
	*Draft
	Wiki *wiki.Wiki

	cfg     Config
	opts    Options
	actor   wiki.Actor
	catalog *wiki.Catalog
	sources *corpus
	meter   *meter
	dir     string // Of the stored run, or "" if nothing is stored.
	adopts  bool   // It lists its page on a source's, if nothing links to it. So does a run that follows one that was killed.
	parsed  *markup.Doc
	figures map[string]error // What the parsers have said, by code.
	mu      sync.Mutex       // Guards the draft's notes and rejections, and answers.
	answers map[string]model.Response
}

// Spend is what a run took.
type Spend struct {
	Calls int `json:"calls"`
	model.Usage
}

func (a *Author) newJob(ctx context.Context, actor wiki.Actor, opts Options) (*Job, error) {
	if opts.MaxCalls < 0 || !(opts.MaxCost >= 0) {
		return nil, errors.New("a budget cannot be negative")
	}
	j := &Job{Draft: &Draft{}, Wiki: a.wiki, cfg: a.cfg, opts: opts, actor: actor, sources: &corpus{wiki: a.wiki},
		meter: &meter{calls: opts.MaxCalls, cost: opts.MaxCost}, figures: map[string]error{}, answers: map[string]model.Response{}}
	var err error
	if j.catalog, err = a.wiki.Catalog(ctx); err != nil {
		return nil, err
	}
	return j, j.sources.list(ctx)
}

// openJob starts a job on a page that exists.
func (a *Author) openJob(ctx context.Context, actor wiki.Actor, id string, opts Options) (*Job, error) {
	j, err := a.newJob(ctx, actor, opts)
	if err != nil {
		return nil, err
	}
	return j, j.open(ctx, id)
}

func (j *Job) open(ctx context.Context, id string) error {
	p, err := j.Wiki.Read(ctx, id)
	if err == nil {
		j.start(p)
		j.Version = p.Version
	}
	return err
}

func (j *Job) start(p *wiki.Page) {
	j.Draft = &Draft{ID: p.ID, Path: p.Path, Topic: p.Title, Type: cmp.Or(j.opts.Type, p.Type, "concept"), Base: p.Content, Content: p.Content}
	j.parsed = p.Doc
}

// doc returns the draft's content, parsed.
func (j *Job) doc() (doc *markup.Doc, err error) {
	if j.parsed == nil || j.parsed.Source != j.Content {
		j.parsed, err = markup.Parse(j.Content, j.Wiki.Dialect().Syntax(j.Path))
	}
	return j.parsed, err
}

func (j *Job) note(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if note := fmt.Sprintf(format, args...); !slices.Contains(j.Notes, note) {
		j.Notes = append(j.Notes, note)
	}
}

func (j *Job) reject(what, format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	r := Rejection{what, fmt.Sprintf(format, args...)}
	if i, found := slices.BinarySearchFunc(j.Rejected, r, func(a, b Rejection) int { return strings.Compare(a.Text+a.Reason, b.Text+b.Reason) }); !found {
		j.Rejected = slices.Insert(j.Rejected, i, r)
	}
}

func (j *Job) progress(s Step) {
	if j.opts.Progress != nil {
		j.opts.Progress(s)
	}
}

func (j *Job) has(role Role) bool { return j.cfg.Backend(role).Model != nil }

// Ask puts a question to a role's model, within the budget, and reports whether answer was
// set. It is not if the role has no model, or if the model refused or talked nonsense, which is noted.
func (j *Job) Ask(ctx context.Context, role Role, q model.Question, answer any) (ok bool, err error) {
	if !j.has(role) {
		return false, nil
	}
	if q.System, err = j.cfg.prompt(role); err != nil {
		return false, err
	}
	if _, err = model.Ask(ctx, j.model(role), q, answer); errors.Is(err, model.ErrUnusable) {
		j.note("A step of the %s was done without a model, because %v.", role, err)
		return false, nil
	}
	return err == nil, err
}

// model returns a role's model, metered, and never paid twice for one request. It is nil if there is none.
func (j *Job) model(role Role) model.Model {
	b := j.cfg.Backend(role)
	if b.Model == nil {
		return nil
	}
	return model.Func(func(ctx context.Context, req model.Request) (model.Response, error) {
		key := digest(b.Name, req.Key())
		file := filepath.Join(j.dir, "answers", key+".json")
		j.mu.Lock()
		resp, known := j.answers[key]
		j.mu.Unlock()
		if known || j.dir != "" && load(file, &resp) {
			return resp, nil
		}
		settle, err := j.meter.reserve(b.Price.Of(model.Usage{Input: req.Tokens(), Output: cmp.Or(req.MaxTokens, model.DefaultMaxTokens)}))
		if err != nil {
			return resp, err
		}
		resp, err = model.Retry(b.Model, nil).Complete(ctx, req)
		resp.Usage.Cost = b.Price.Of(resp.Usage)
		if settle(resp.Usage); err != nil {
			return resp, fmt.Errorf("the %s: %w", role, err)
		}
		if j.opts.MaxCost > 0 && resp.Usage.Cost == 0 {
			j.note("The %s's model reports no cost and has no price, so the limit on cost does not hold it.", role)
		}
		j.mu.Lock()
		j.answers[key] = resp
		j.mu.Unlock()
		if j.dir == "" {
			return resp, nil
		}
		return resp, store(file, resp)
	})
}

// A meter holds calls, parallel ones too, to a budget.
type meter struct {
	calls int
	cost  float64

	mu       sync.Mutex
	spent    Spend
	reserved float64
	dearest  float64 // It stands in for the estimate of a model that has no price.
}

func (m *meter) reserve(estimate float64) (settle func(model.Usage), err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch estimate = cmp.Or(estimate, m.dearest); {
	case m.calls > 0 && m.spent.Calls >= m.calls:
		return nil, fmt.Errorf("%w at the limit of %d on calls", ErrBudget, m.calls)
	case m.cost > 0 && m.spent.Cost+m.reserved+estimate > m.cost:
		return nil, fmt.Errorf("%w, as another call could pass $%g", ErrBudget, m.cost)
	}
	m.spent.Calls++
	m.reserved += estimate
	return func(u model.Usage) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.reserved, m.dearest = m.reserved-estimate, max(m.dearest, u.Cost)
		m.spent.Usage = model.Usage{Input: m.spent.Input + u.Input, Output: m.spent.Output + u.Output, Cost: m.spent.Cost + u.Cost}
	}, nil
}

// since returns what has been spent since before.
func (m *meter) since(before Spend) Spend {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.spent
	return Spend{s.Calls - before.Calls, model.Usage{Input: s.Input - before.Input, Output: s.Output - before.Output, Cost: s.Cost - before.Cost}}
}

func toJSON(v any) string {
	data, _ := json.Marshal(v) // Only plain data comes here.
	return string(data)
}
