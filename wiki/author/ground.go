package author

import (
	"context"
	"slices"

	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/claim"
	"github.com/picket/picket/wiki/markup"
)

// placeCitations ties each sentence that lacks a current quote to one, where a source has it.
// With repair, it also deals with those that are stale or wrong, and may ask the verifier about any.
func (j *Job) placeCitations(ctx context.Context, repair bool) error {
	base, err := j.baseGists()
	if err != nil {
		return err
	}
	err = j.edit(func(e *editor) error {
		for _, s := range e.statements {
			if err := j.place(ctx, e, s, repair, repair || !base[gist(s.text)]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || !repair {
		return err
	}
	return j.relistSources()
}

func (j *Job) place(ctx context.Context, e *editor, s statement, repair, ask bool) error {
	stale := j.isStale(ctx, s)
	broken := slices.ContainsFunc(s.marks, func(m mark) bool { return j.fault(ctx, m).Reason != "" })
	quoted := slices.IndexFunc(s.cites, func(c wiki.Citation) bool { return c.Quote != "" })
	if (stale || broken) && !repair {
		return nil
	}
	candidates := targets(s.cites)
	if len(candidates) == 0 || broken {
		for _, evidence := range j.Evidence {
			candidates = append(candidates, evidence.Source)
		}
		candidates = append(candidates, j.listed(e.Doc)...)
	}
	for i := range candidates {
		candidates[i] = j.sources.latest(candidates[i])
	}
	sound := quoted >= 0 && !stale && !broken && !s.flagged()
	r, err := j.verify(ctx, s.text, candidates, ask && !sound)
	if err != nil {
		return err
	}
	tied := r.Verdict == claim.Supported
	if stale && quoted >= 0 && r.Verdict == claim.Unverified { // A paraphrase stands as long as its quote does.
		r.Source, r.Quote = j.sources.latest(s.cites[quoted].Target), s.cites[quoted].Quote
		if d, err := j.sources.open(ctx, r.Source); err == nil {
			_, tied = d.Find(r.Quote)
		}
	}
	outdated := func(m mark) bool {
		return j.fault(ctx, m).Reason != "" || slices.ContainsFunc(m.cites, func(c wiki.Citation) bool {
			// Changed code keeps its citation until the claim is checked, so that lint goes on saying so.
			return j.sources.stale(ctx, c) && (tied || j.Wiki.Dialect().IsSnapshot(c.Target)) || tied && !m.Inline && c.Quote == "" && c.Target == r.Source
		})
	}
	switch {
	case tied && !sound:
		mark, err := e.cite(ctx, r.Source, r.Quote)
		e.remark(s, outdated, mark)
		return err
	case stale && r.Verdict.Fails() && r.Model == "" && !j.has(Writer): // The source now says it a little differently.
		mark, err := e.cite(ctx, r.Source, r.Quote)
		e.replace(s.Span, markup.Escape(r.Quote, e.Syntax)+mark)
		return err
	case repair && (stale || (broken || r.Verdict.Fails()) && !s.flagged()):
		e.remark(s, outdated, e.flag())
	}
	return nil
}

// remark takes a statement's flag and some of its marks away, and ends it with another.
func (e *editor) remark(s statement, drop func(mark) bool, with string) {
	for _, m := range s.marks {
		if drop(m) {
			e.remove(m.Span)
		}
	}
	if s.flagged() {
		e.replace(s.flag, "")
	}
	e.insert(s.End, with)
}

// relistSources puts each source's latest version in "sources", in place of one that the text no longer cites.
func (j *Job) relistSources() error {
	doc, err := j.doc()
	if err != nil || doc.Front.Err != nil {
		return err
	}
	var inText, list []string
	for _, m := range j.marksOf(doc) {
		inText = append(inText, targets(m.cites)...)
	}
	for _, s := range doc.Front.List("sources") {
		if !slices.Contains(inText, s) {
			s = j.sources.latest(s)
		}
		if !slices.Contains(list, s) {
			list = append(list, s)
		}
	}
	if slices.Equal(list, doc.Front.List("sources")) {
		return nil
	}
	if doc, err = doc.Set("sources", list); err == nil {
		j.Content = doc.Source
	}
	return err
}

// baseGists returns the sentences that the page had before the run, which generating never alters.
func (j *Job) baseGists() (map[string]bool, error) {
	doc, err := markup.Parse(j.Base, j.Wiki.Dialect().Syntax(j.Path))
	if err != nil {
		return nil, err
	}
	return gists(j.statementsOf(doc)), nil
}

// verifyCitations audits the draft, and flags each sentence of this run's that did not hold.
func (j *Job) verifyCitations(ctx context.Context) error {
	base, err := j.baseGists()
	if err != nil {
		return err
	}
	audit, err := j.audit(ctx, true)
	if err != nil {
		return err
	}
	return j.edit(func(e *editor) error {
		for i, s := range e.statements {
			c := audit.Claims[i]
			// With no verifier, a paraphrase keeps the quote that it is tied to.
			if base[gist(s.text)] || s.flagged() || c.Verdict == claim.Supported || c.Verdict == claim.Unverified && c.Model == "" && len(s.marks) > 0 {
				continue
			}
			if c.Verdict == claim.Contradicted {
				j.reject(s.text, "%s contradicts it: %s", c.Source, c.Reason)
				e.remove(s.Span)
			} else {
				j.note("Flagged %q as %s: %s.", s.text, c.Verdict, c.Reason)
				e.remark(s, func(mark) bool { return true }, e.flag())
			}
		}
		return nil
	})
}
