package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/picket/picket"
	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/author"
	"github.com/picket/picket/wiki/embedding"
	"github.com/picket/picket/wiki/eval"
	"github.com/picket/picket/wiki/judge"
)

func (a *app) wikiJudgeCommand() *cobra.Command {
	var cfg judge.Config
	var rubrics []string
	var dir string
	var live bool
	u := a.authoring("judge [ID...]", "Have the reviewer's model grade pages by rubrics; it never gates", takes(0, -1))
	flags := u.cmd.Flags()
	flags.StringSliceVar(&rubrics, "rubric", nil, "only `NAME`: faithfulness, citations, duplicates or contradictions")
	flags.BoolVar(&cfg.DryRun, "dry-run", false, "build the questions, and ask none")
	u.budgetFlags()
	flags.StringVar(&dir, "case", "", "judge the wiki that the eval case in `DIR` builds")
	flags.BoolVar(&live, "live", false, "write the pages in the case's topics.txt anew, and record that as its run")
	flags.StringVar(&u.opts.Tier, "tier", "standard", "the `TIER` of a live run")
	u.cmd.MarkFlagsMutuallyExclusive("live", "dry-run")
	finish := func(r *judge.Report, err error) error {
		if err != nil {
			return err
		}
		return a.print(r, func() { a.sayJudged(r) })
	}
	return u.runs(func(cmd *cobra.Command, args []string) error {
		b := u.cfg.Backend(author.Reviewer)
		cfg.Model, cfg.Price, cfg.Prompts, cfg.Pages = b.Model, b.Price, u.cfg.Prompts, args
		cfg.MaxCalls, cfg.MaxCost = u.opts.MaxCalls, u.opts.MaxCost
		for _, name := range rubrics {
			cfg.Rubrics = append(cfg.Rubrics, judge.Rubric(name))
		}
		switch {
		case cfg.Model == nil && !cfg.DryRun:
			return errors.New("judging needs a model: give --client, set one in picket.yaml, or try --dry-run")
		case live && dir == "":
			return errors.New("--live needs --case")
		case live:
			return finish(judge.Case(cmd.Context(), a.path(dir), &judge.Live{Config: u.cfg, Options: u.opts}, cfg))
		case dir != "":
			return finish(judge.Case(cmd.Context(), a.path(dir), nil, cfg))
		}
		return a.inWiki(func(ctx context.Context, w *wiki.Wiki, _ []string) error { return finish(judge.Run(ctx, w, cfg)) })(cmd, args)
	})
}

func (a *app) sayJudged(r *judge.Report) {
	for _, v := range r.Verdicts {
		if v.Outcome != judge.Pass && !r.DryRun {
			a.say("%s %s %s: %s\n    %s (%s)", v.Outcome, v.Rubric, v.Page, v.Subject, v.Reason, v.Model)
		}
	}
	for _, rubric := range judge.Rubrics() {
		if score, ok := r.Scores[rubric]; ok {
			a.say("%-16s %.0f%%", rubric, 100*score)
		}
	}
	if a.say("Questions: %d; tokens %d, $%.2f.", r.Questions, r.Usage.Input+r.Usage.Output, r.Usage.Cost); r.DryRun {
		a.say("This was a dry run: nothing was asked, and the figures are estimates.")
	}
}

func (a *app) ranker(cmd *cobra.Command) (embedding.Ranker, error) {
	p, err := a.authoringPolicy(cmd)
	e := p.Embeddings
	if e.URL != "" {
		return embedding.Ranker{URL: e.URL, Model: e.Model, Key: os.Getenv(e.KeyEnv)}, nil
	} else if err == nil {
		err = fmt.Errorf("set the url and model of `authoring: embeddings:` in %s", picket.PolicyFile)
	}
	return embedding.Ranker{}, err
}

// rankedSearch uses the embedding ranker where it is on. Search by words works without it, so its failure is only told.
func (a *app) rankedSearch(cmd *cobra.Command, w *wiki.Wiki, query string, opts wiki.SearchOptions) (hits []wiki.Hit, err error) {
	if embedding.Enabled(w) {
		var r embedding.Ranker
		if r, err = a.ranker(cmd); err == nil {
			hits, err = r.Search(cmd.Context(), w, query, opts)
		}
		if err == nil {
			return hits, nil
		}
		a.warn("searching by words only: %v", err)
	}
	return w.Search(cmd.Context(), query, opts)
}

func (a *app) wikiRankerCommand() *cobra.Command {
	on := &cobra.Command{Use: "on RELEVANCE", Short: "Switch it on if it loses nothing on the queries in a relevance.yaml; else exit 1", Args: takes(1, 1)}
	on.RunE = a.inWiki(func(ctx context.Context, w *wiki.Wiki, args []string) error {
		r, errRanker := a.ranker(on)
		queries, errQueries := eval.ReadQueries(a.path(args[0]))
		if err := errors.Join(errRanker, errQueries); err != nil {
			return err
		}
		t, err := r.Gate(ctx, w, queries)
		if err != nil {
			return err
		}
		return holds(t.Enabled, a.print(t, func() {
			a.say("nDCG@10 %.4f -> %.4f, MRR %.4f -> %.4f, recall %.4f -> %.4f", t.Words.NDCG, t.Fused.NDCG, t.Words.MRR, t.Fused.MRR, t.Words.Recall, t.Fused.Recall)
			a.say("%s", map[bool]string{true: "The ranker is on.", false: "That is a loss, so the ranker is off."}[t.Enabled])
		}))
	})
	off := &cobra.Command{Use: "off", Short: "Search by words only", Args: takes(0, 0), RunE: a.inWiki(func(_ context.Context, w *wiki.Wiki, _ []string) error {
		if err := embedding.Disable(w); err != nil {
			return err
		}
		return a.print(map[string]bool{"on": false}, func() { a.say("The ranker is off.") })
	})}
	return group("ranker", "Fuse search with an embedding model", on, off)
}
