package author

import (
	"context"
	"slices"

	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/claim"
	"github.com/picket/picket/wiki/internal/figure"
)

// gaps is what is measured of a page for the orchestrator. It has none of the page's prose, which may quote a source.
type gaps struct {
	Sections        []sectionGaps `json:"sections"`
	MissingSections []string      `json:"template_sections_missing"`
	Unlinked        int           `json:"unlinked_mentions"`
	Facts           int           `json:"wiki_facts"`
	HasDiagram      bool          `json:"has_diagram"`
	CanEstimate     bool          `json:"could_have_estimate"`
	Findings        []string      `json:"lint_rules_broken"`
}

type sectionGaps struct {
	Heading  string `json:"heading"`
	Words    int    `json:"words"`
	Unquoted int    `json:"claims_without_quote"`
	Failing  int    `json:"claims_wrong_or_flagged"`
	Stale    int    `json:"claims_stale"`
}

func (j *Job) measure(ctx context.Context) (g gaps, err error) {
	audit, err := j.audit(ctx, false)
	if err != nil {
		return g, err
	}
	doc, statements, _ := j.statements() // The audit has parsed it.
	for i, s := range statements {
		if i == 0 || s.heading != statements[i-1].heading {
			g.Sections = append(g.Sections, sectionGaps{Heading: s.heading})
		}
		section, c := &g.Sections[len(g.Sections)-1], audit.Claims[i]
		section.Words += wordCount(s.text)
		section.Unquoted += btoi(!slices.ContainsFunc(s.cites, func(c wiki.Citation) bool { return c.Quote != "" }))
		section.Failing += btoi(c.Flagged || c.Verdict.Fails() || c.Verdict == claim.Partial)
		section.Stale += btoi(c.Stale)
	}
	template, err := j.template()
	if err != nil {
		return g, err
	}
	for _, s := range template {
		if _, ok := doc.Section(s.Heading); !ok {
			g.MissingSections = append(g.MissingSections, s.Heading)
		}
	}
	_, estimable := j.estimate()
	g.Unlinked, g.Facts = len(j.unlinked(doc, statements)), len(j.knownFacts())
	g.HasDiagram, g.CanEstimate = hasFigure(doc, figure.Mermaid), estimable && !hasFigure(doc, figure.Squiggle)
	findings, err := j.Wiki.LintDraft(ctx, j.ID, j.Content)
	for _, f := range findings {
		g.Findings = append(g.Findings, f.Rule)
	}
	return g, err
}
