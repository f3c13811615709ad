package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/picket/picket/wiki/author"
	"github.com/picket/picket/wiki/claim"
	"github.com/picket/picket/wiki/source"
)

func (a *app) wikiCheckClaimCommand() *cobra.Command {
	var file string
	u := a.authoring("check-claim --source FILE CLAIM", "Check a claim against a file, and exit 1 unless it is supported", takes(1, -1))
	u.cmd.Flags().StringVar(&file, "source", "", "the `FILE` to check against: text, Markdown, HTML or PDF")
	return u.runs(func(cmd *cobra.Command, args []string) error {
		statement := strings.Join(args, " ")
		if file == "" || strings.TrimSpace(statement) == "" {
			return errors.New("give --source FILE and a claim")
		}
		text, err := a.readSource(file)
		if err != nil {
			return err
		}
		checker, err := u.cfg.Checker()
		if err != nil {
			return err
		}
		r, err := checker.Check(cmd.Context(), statement, claim.NewSource(text))
		if err != nil {
			return err
		}
		return holds(r.Verdict == claim.Supported, a.print(r, func() { a.sayVerdict(r) }))
	})
}

func (a *app) readSource(name string) (string, error) {
	f, err := a.open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	doc, err := source.Read(name, f)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return doc.Text, nil
}

func (a *app) sayVerdict(r claim.Result) {
	if a.say("%s: %s", r.Verdict, r.Reason); r.Quote != "" {
		a.say("    source: %s", r.Quote)
	}
}

func (a *app) wikiAuditCommand() *cobra.Command {
	u := a.authoring("audit ID", "Check a page's claims, and exit 1 on one that is unsupported or contradicted", takes(1, 1))
	u.budgetFlags()
	return u.reads(func(ctx context.Context, au *author.Author, args []string) error {
		audit, err := au.Audit(ctx, args[0], u.opts)
		if err != nil {
			return err
		}
		return holds(audit.OK, a.print(audit, func() { a.sayClaims(audit) }))
	})
}

func (a *app) sayClaims(audit *author.Audit) {
	supported := 0
	for _, c := range audit.Claims {
		if c.Verdict == claim.Supported {
			supported++
		} else {
			a.say("%s:%d: %s", audit.ID, c.Line, c.Claim)
			a.say("    %s: %s", c.Verdict, c.Reason)
		}
		if c.Stale {
			a.say("%s:%d: its source has changed; run `picket wiki refresh`", audit.ID, c.Line)
		}
	}
	a.say("%s: %d of %d claims supported.", audit.ID, supported, len(audit.Claims))
}

func (a *app) wikiToolCommand() *cobra.Command {
	var input author.Args
	var all bool
	u := a.authoring("tool [NAME [ID...]]", "Run one authoring tool on some pages, or list the tools", takes(0, -1))
	u.budgetFlags()
	u.researchFlags()
	flags := u.cmd.Flags()
	flags.BoolVar(&all, "all", false, "run it on every page")
	flags.BoolVar(&u.opts.DryRun, "dry-run", false, "show the change, and save no page")
	flags.StringVar(&input.Query, "query", "", "the `WORDS` to research or look for")
	flags.StringVar(&input.Claim, "claim", "", "the `SENTENCE` to verify")
	flags.StringVar(&input.Source, "source", "", "the snapshot at `PATH` to verify it against")
	flags.StringVar(&input.Section, "section", "", "the `HEADING` to rewrite (default: the lead)")
	flags.StringVar(&input.Instruction, "instruction", "", "`TEXT` for the writer")
	return u.writes(func(ctx context.Context, d desk, args []string) error {
		if len(args) == 0 {
			return a.print(map[string]any{"tools": author.Tools()}, func() {
				for _, t := range author.Tools() {
					a.say("%-20s %s", t.Name, strings.Join(append([]string{t.Doc}, t.Args...), " --"))
				}
			})
		}
		ids, err := pageIDs(ctx, d.wiki, args[1:], all)
		if err != nil {
			return err
		}
		outcomes, err := d.Use(ctx, d.actor, args[0], ids, input, u.opts)
		if err != nil && (a.json || len(outcomes) <= 1) {
			return err
		}
		return holds(!slices.ContainsFunc(outcomes, author.Outcome.Fails), errors.Join(err, a.print(map[string]any{"outcomes": outcomes}, func() {
			for _, out := range outcomes {
				a.sayOutcome(out)
			}
		})))
	})
}

func (a *app) sayOutcome(out author.Outcome) {
	switch {
	case out.Error != "": // It goes to stderr with the others.
	case out.Audit != nil:
		a.sayClaims(out.Audit)
	case out.Claim != nil:
		a.sayVerdict(out.Claim.Result)
	case out.Diff != "":
		a.sayPatch(out.Diff)
	default:
		a.say("%s", strings.TrimPrefix(out.ID+": "+out.Summary, ": "))
	}
	for _, s := range out.Sources {
		a.say("  %s  %s", s.Path, s.Title)
	}
	for _, e := range out.Evidence {
		a.say("  %s  %s (%s)", e.ID, e.Claim, e.Source)
	}
	for _, r := range out.Rejected {
		a.say("Rejected %q: %s", r.Text, r.Reason)
	}
	a.sayLeft(out.Findings, out.Notes)
}
