package author

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/internal/terms"
	"github.com/picket/picket/wiki/markup"
	"github.com/picket/picket/wiki/model"
)

const minPerspectives, maxPerspectives = 5, 10

// depth is how many rounds of questions research asks from each perspective.
func (j *Job) depth() int {
	return cmp.Or(map[string]int{"budget": 1, "premium": 3, "deep": 3}[j.opts.Tier], 2)
}

// related returns the other pages that a search for the topic finds.
func (j *Job) related(ctx context.Context, limit int) ([]wiki.Hit, error) {
	hits, err := j.Wiki.Search(ctx, j.Topic, wiki.SearchOptions{Limit: limit + 1, NoSnippets: true})
	hits = slices.DeleteFunc(hits, func(h wiki.Hit) bool { return h.ID == j.ID })
	return hits[:min(len(hits), limit)], err
}

func (j *Job) findPerspectives(ctx context.Context) error {
	template, err := j.template()
	if err != nil {
		return err
	}
	hits, err := j.related(ctx, maxPerspectives)
	if err != nil {
		return err
	}
	var usual []Perspective
	for _, s := range template {
		usual = append(usual, Perspective{s.Heading, s.question})
	}
	titles := []string{}
	for _, h := range hits {
		if !h.IsSource() {
			titles, usual = append(titles, h.Title), append(usual, Perspective{h.Title, "How does it relate to " + h.Title + "?"})
		}
	}
	for _, word := range []string{"Who", "What", "When", "Where", "Why"} {
		if len(usual) < minPerspectives {
			usual = append(usual, Perspective{word, word + "?"})
		}
	}
	var answer struct{ Perspectives []Perspective }
	ok, err := j.Ask(ctx, Researcher, model.Question{Data: map[string]any{"topic": j.Topic, "related_pages": titles}, Task: `Task: perspectives. Name 5 to 10 different angles from which readers of the related pages would look at the topic, each with one question.
Answer: {"perspectives": [{"name": "...", "question": "..."}]}`}, &answer)
	all := slices.DeleteFunc(answer.Perspectives, func(p Perspective) bool { return strings.TrimSpace(p.Question) == "" })
	if !ok {
		all = usual
	} else if len(all) < minPerspectives {
		all = append(all, usual[:minPerspectives-len(all)]...)
	}
	j.Perspectives = all[:min(len(all), maxPerspectives)]
	return err
}

// research adds evidence on a subject from each perspective, in parallel.
func (j *Job) research(ctx context.Context, subject string, perspectives []Perspective) error {
	var queries []string
	for _, p := range perspectives {
		queries = append(queries, strings.TrimSpace(subject+" "+p.Name))
	}
	if err := j.gather(ctx, queries); err != nil {
		return err
	}
	pool, err := j.sources.passages(ctx, subject)
	if err != nil {
		return err
	}
	found := make([][]Evidence, len(perspectives))
	var group errgroup.Group // One that fails lets the others finish, since their answers are paid for.
	group.SetLimit(parallel)
	for i, p := range perspectives {
		group.Go(func() (err error) {
			found[i], err = j.inquire(ctx, subject, p.Question, pool)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if !j.has(Researcher) {
		j.addEvidence(quotes(rank(pool, "", 1), 20*j.depth())...)
	}
	j.addEvidence(slices.Concat(found...)...)
	return nil
}

// rank returns the passages that are at least so much about the topic, best first for a question.
func rank(pool []passage, question string, least int) []passage {
	wanted := termsOf(new(terms.Analyzer), question)
	ranked := slices.DeleteFunc(slices.Clone(pool), func(p passage) bool { return p.about < least })
	score := func(p passage) int { return 2*wanted.shared(p.terms) + p.about }
	slices.SortStableFunc(ranked, func(a, b passage) int { return score(b) - score(a) })
	return ranked
}

func quotes(passages []passage, limit int) (found []Evidence) {
	for _, p := range passages[:min(len(passages), limit)] {
		found = append(found, newEvidence(p.Text, p.Text, p.Source))
	}
	return found
}

// inquire asks a question and then its follow-ups, each time over passages that are new to it.
func (j *Job) inquire(ctx context.Context, subject, question string, pool []passage) (found []Evidence, err error) {
	const shown = 30
	for range j.depth() {
		ranked := rank(pool, question, 0)
		if len(ranked) == 0 {
			break
		}
		var answer struct {
			Facts     []Evidence
			Questions []string
		}
		passages := ranked[:min(len(ranked), shown)]
		ok, err := j.Ask(ctx, Researcher, model.Question{Data: map[string]any{"topic": subject, "question": question, "passages": passages}, Task: `Task: research. List up to 10 facts about the topic that answer the question, and up to 3 follow-up questions.
Answer: {"facts": [{"claim": "...", "quote": "exact words", "source": "as given"}], "questions": ["..."]}`}, &answer)
		if !ok {
			return append(found, quotes(rank(pool, question, 1), 8)...), err
		}
		for _, f := range answer.Facts[:min(len(answer.Facts), shown)] {
			if e, ok := j.admit(ctx, f, passages); ok {
				found = append(found, e)
			}
		}
		if pool, question = ranked[len(passages):], text.Clip(strings.Join(answer.Questions, " "), 1000); question == "" {
			break
		}
	}
	return found, nil
}

// admit holds a researcher's fact to the sources that it was shown. A name that it gives is never opened otherwise.
func (j *Job) admit(ctx context.Context, f Evidence, shown []passage) (Evidence, bool) {
	f.Claim = cmp.Or(f.Claim, f.Quote)
	if !slices.ContainsFunc(shown, func(p passage) bool { return p.Source == f.Source }) {
		j.reject(f.Claim, "its source, %q, is not one that the researcher was given", text.Clip(f.Source, 120))
		return f, false
	}
	d, _ := j.sources.open(ctx, f.Source) // The passages came from it.
	quote, ok := d.Find(f.Quote)
	if !ok {
		j.reject(f.Claim, "its quote is not in %s: %q", f.Source, text.Clip(f.Quote, 120))
		return f, false
	}
	if r := d.Check(f.Claim); r.Verdict.Fails() {
		j.reject(f.Claim, "%s", r.Reason)
		return f, false
	}
	return newEvidence(f.Claim, quote, f.Source), true
}

// findGaps lists the headings that the five most similar pages have and the template lacks.
func (j *Job) findGaps(ctx context.Context) error {
	template, err := j.template()
	if err != nil {
		return err
	}
	var sample strings.Builder
	for _, e := range j.Evidence {
		sample.WriteString(markup.Escape(e.Quote, markup.Syntax{}) + "\n\n")
	}
	doc, err := markup.Parse(sample.String(), markup.Syntax{})
	if err != nil {
		return err
	}
	hits, err := j.Wiki.Similar(ctx, &wiki.Page{Info: wiki.Info{ID: j.ID, Title: j.Topic}, Doc: doc}, 5)
	j.Gaps = nil
	for _, h := range hits {
		p, err := j.Wiki.Read(ctx, h.ID)
		if err != nil || h.IsSource() {
			continue
		}
		for _, s := range p.Doc.Sections() {
			heading := s.Heading.Text
			known := slices.ContainsFunc(template, func(t Section) bool { return strings.EqualFold(t.Heading, heading) })
			if s.Heading.Level == 2 && !known && !isBackMatter(heading) && heading != diagramHeading && len(strings.Fields(heading)) <= 4 && !slices.Contains(j.Gaps, heading) {
				j.Gaps = append(j.Gaps, heading)
			}
		}
	}
	j.Gaps = j.Gaps[:min(len(j.Gaps), 10)]
	return err
}
