package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/picket/picket"
	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/author"
)

func (a *app) wikiAuthoringCommands() []*cobra.Command {
	return []*cobra.Command{
		a.wikiGenerateCommand(), a.wikiImproveCommand(), a.wikiRefreshCommand(), a.wikiPassesCommand(), a.wikiInboundCommand(),
		a.wikiCommunitiesCommand(), a.wikiAuditCommand(), a.wikiCheckClaimCommand(), a.wikiToolCommand(), a.wikiJudgeCommand(), a.wikiRankerCommand(),
	}
}

func (u *authoring) runFlags(tiers string) {
	u.budgetFlags()
	u.researchFlags()
	u.cmd.Flags().StringVar(&u.opts.Tier, "tier", "standard", "`TIER`: "+tiers)
	u.cmd.Flags().BoolVar(&u.opts.DryRun, "dry-run", false, "show the plan and its cost, and do nothing")
	u.opts.Progress = func(s author.Step) {
		if !u.json {
			fmt.Fprintln(u.stderr, picket.Inert(strings.TrimSpace(s.Name+" "+s.Doc)))
		}
	}
}

func (a *app) wikiGenerateCommand() *cobra.Command {
	var link bool
	u := a.authoring("generate TOPIC", "Write a page from the wiki's sources, each sentence tied to a quote", takes(1, -1))
	u.runFlags("polish, budget, standard or premium")
	flags := u.cmd.Flags()
	flags.StringVar(&u.opts.Type, "type", "", "use the template for `TYPE`: concept, entity or comparison")
	flags.StringVar(&u.opts.Pass, "pass", "", "run only the pass `NAME`, on the stored draft")
	flags.BoolVar(&link, "link", false, "also make the proposed links from other pages")
	return u.writes(func(ctx context.Context, d desk, args []string) error {
		r, err := d.Generate(ctx, d.actor, strings.Join(args, " "), u.opts)
		if err == nil && link {
			err = d.Accept(ctx, d.actor, r.Inbound...)
		}
		if err != nil {
			return err
		}
		return holds(r.Stopped == "", a.print(r, func() {
			if u.opts.Pass != "" && !r.DryRun {
				a.say("%s left its artifact in %s", r.Steps[0].Name, r.Steps[0].Artifact)
				return
			}
			if a.sayRun(r); link && len(r.Inbound) > 0 {
				a.say("Linked to it from %s.", proposers(r.Inbound))
			} else if len(r.Inbound) > 0 {
				a.say("Links to it are proposed from %s. Review them with: picket wiki inbound %q", proposers(r.Inbound), r.ID)
			}
		}))
	})
}

func proposers(proposals []author.Proposal) string {
	var pages []string
	for _, p := range proposals {
		pages = append(pages, p.Page)
	}
	return strings.Join(pages, ", ")
}

func spent(s author.Spend) string {
	return fmt.Sprintf("model calls %d, tokens %d, $%.2f", s.Calls, s.Input+s.Output, s.Cost)
}

func (a *app) sayRun(r *author.Report) {
	switch {
	case r.DryRun:
		a.say("The %s plan for %s:", r.Tier, r.ID)
		for _, s := range r.Steps {
			a.say("  %-20s %-50s %s", s.Name, s.Doc, spent(s.Spend))
		}
		a.say("Estimated: %s.", spent(r.Spend))
	case r.Created:
		a.say("Created %s.", r.ID)
	case r.Changed:
		a.say("Updated %s.", r.ID)
	default:
		a.say("Nothing changed in %s.", r.ID)
	}
	if !r.DryRun {
		a.say("Links %d, citations %d, diagrams %d, facts %d (%d new); claims %d, %.0f%% supported, %d flagged; %s.",
			r.Links, r.Citations, r.Diagrams, r.Facts, r.NewFacts, r.Claims, 100*r.Supported, r.Flagged, spent(r.Spend))
	}
	for _, rejected := range r.Rejected {
		a.say("Rejected %q: %s", rejected.Text, rejected.Reason)
	}
	a.sayLeft(r.Findings, r.Notes)
	if r.Stopped != "" {
		a.say("Stopped (%s). Run it again to go on.", r.Stopped)
	}
}

func (a *app) sayLeft(findings []wiki.Finding, notes []string) {
	a.sayWikiFindings(findings)
	for _, note := range notes {
		a.say("%s", note)
	}
}

// sayRuns prints the reports that there are, even beside an error.
func (a *app) sayRuns(reports []*author.Report, err error, none string) error {
	if err != nil && (a.json || len(reports) == 0) {
		return err
	}
	stopped := slices.ContainsFunc(reports, func(r *author.Report) bool { return r.Stopped != "" })
	return holds(!stopped, errors.Join(err, a.print(map[string]any{"pages": reports}, func() {
		for _, r := range reports {
			a.sayRun(r)
		}
		if len(reports) == 0 {
			a.say("%s", none)
		}
	})))
}

func (a *app) wikiImproveCommand() *cobra.Command {
	u := a.authoring("improve ID", "Close a page's gaps with the tools that a model, or else the gaps, choose", takes(1, 1))
	u.runFlags("polish, standard or deep")
	return u.writes(func(ctx context.Context, d desk, args []string) error {
		r, err := d.Improve(ctx, d.actor, args[0], u.opts)
		if err != nil {
			return err
		}
		return holds(r.Stopped == "", a.print(r, func() { a.sayRun(r) }))
	})
}

func (a *app) wikiRefreshCommand() *cobra.Command {
	u := a.authoring("refresh", "Improve the pages whose sources have changed", takes(0, 0))
	u.runFlags("polish, standard or deep")
	return u.writes(func(ctx context.Context, d desk, _ []string) error {
		reports, err := d.Refresh(ctx, d.actor, u.opts)
		return a.sayRuns(reports, err, "No page's sources have changed.")
	})
}

func (a *app) wikiPassesCommand() *cobra.Command {
	return &cobra.Command{Use: "passes", Short: "List the passes of generate", Args: takes(0, 0), RunE: func(*cobra.Command, []string) error {
		return a.print(map[string]any{"passes": author.Passes()}, func() {
			for _, p := range author.Passes() {
				a.say("%s  %-34s %-14s %-24s %s", p.Name, p.Doc, p.Role, strings.Join(p.Requires, ",")+" -> "+strings.Join(p.Produces, ","), strings.Join(p.Tiers, " "))
			}
		})
	}}
}

func (a *app) wikiInboundCommand() *cobra.Command {
	var apply bool
	cmd := &cobra.Command{Use: "inbound ID", Short: "Propose links to a page from others, as a patch", Args: takes(1, 1)}
	cmd.Flags().BoolVar(&apply, "apply", false, "make the changes")
	cmd.RunE = a.editWiki(func(ctx context.Context, w *wiki.Wiki, actor wiki.Actor, args []string) error {
		au, err := author.New(w, author.Config{})
		if err != nil {
			return err
		}
		proposals, err := au.Inbound(ctx, args[0])
		if err == nil && apply {
			err = au.Accept(ctx, actor, proposals...)
		}
		if err != nil {
			return err
		}
		return a.print(map[string]any{"proposals": proposals, "applied": apply}, func() {
			for _, p := range proposals {
				a.sayPatch(p.Diff)
			}
			if len(proposals) == 0 {
				a.warn("no further page should link to %s", args[0])
			} else if !apply {
				a.warn("nothing was changed; add --apply to make these links")
			}
		})
	})
	return cmd
}

// sayPatch keeps every byte for a pipe or a file, since git apply needs a page's own line ends.
func (a *app) sayPatch(patch string) {
	if isTerminal(a.stdout) {
		patch = picket.Inert(strings.ReplaceAll(patch, "\r\n", "\n"))
	}
	fmt.Fprint(a.stdout, patch)
}

func (a *app) wikiCommunitiesCommand() *cobra.Command {
	u := a.authoring("communities", "Summarise each group of linked pages, and list the pages that it lacks", takes(0, 0))
	u.budgetFlags()
	return u.reads(func(ctx context.Context, au *author.Author, _ []string) error {
		all, err := au.Communities(ctx, u.opts)
		if err != nil {
			return err
		}
		return a.print(map[string]any{"communities": all}, func() {
			for _, c := range all {
				if a.say("%s", c.Summary); len(c.Missing) > 0 {
					a.say("  Missing: %s", strings.Join(c.Missing, ", "))
				}
			}
			if len(all) == 0 {
				a.say("No pages link to each other yet.")
			}
		})
	})
}
