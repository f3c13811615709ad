package author

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/claim"
)

// Tool is one thing that can be done for a page. Using it again changes nothing more.
type Tool struct {
	Name string `json:"name"`
	Doc  string `json:"doc"`
	// Args names the fields of [Args] that it reads.
	Args      []string `json:"args"`
	NeedsPage bool     `json:"needs_page"`

	polish bool // The polish tier of Improve has it.
	run    func(ctx context.Context, j *Job, args Args, out *Outcome) error
}

// Args is what a tool is told, besides its page.
type Args struct {
	URL   string `json:"url,omitempty"`
	Query string `json:"query,omitempty"`
	Claim string `json:"claim,omitempty"`
	// Source is a citation's target to check Claim against. The default is the page's sources.
	Source string `json:"-"`
	// Section is a heading, or "" for the text before the first.
	Section     string `json:"section,omitempty"`
	Instruction string `json:"instruction,omitempty"`
}

// Outcome is what a tool did. Each sets the fields that concern it.
type Outcome struct {
	ID      string `json:"id,omitempty"`
	Changed bool   `json:"changed"`
	// Summary holds no text of a source, so that it is safe to show a model that has tools.
	Summary  string         `json:"summary"`
	Sources  []wiki.Source  `json:"sources,omitzero"`
	Evidence []Evidence     `json:"evidence,omitzero"`
	Claim    *Checked       `json:"claim,omitempty"`
	Audit    *Audit         `json:"audit,omitempty"`
	Rewrite  *Rewrite       `json:"rewrite,omitempty"`
	Findings []wiki.Finding `json:"findings,omitzero"`
	Rejected []Rejection    `json:"rejected,omitzero"`
	Notes    []string       `json:"notes,omitzero"`
	Diff     string         `json:"diff,omitempty"` // In a dry run, the change that was not saved.
	Error    string         `json:"error,omitempty"`
}

// Fails reports whether the tool found a fault: a claim that does not hold, or a high finding.
func (o Outcome) Fails() bool {
	return o.Audit != nil && !o.Audit.OK || o.Claim != nil && o.Claim.Verdict != claim.Supported ||
		slices.ContainsFunc(o.Findings, func(f wiki.Finding) bool { return f.Severity == wiki.High })
}

// Tools lists the tools.
func Tools() []Tool {
	args := func(names ...string) []string { return append([]string{}, names...) }
	edits := func(f func(*Job, context.Context) error) func(context.Context, *Job, Args, *Outcome) error {
		return func(ctx context.Context, j *Job, _ Args, _ *Outcome) error { return f(j, ctx) }
	}
	const page, anywhere, polish, later = true, false, true, false
	return []Tool{
		{"fetch_source", "Keep a snapshot of a URL, to be cited.", args("url"), anywhere, later, fetchSource},
		{"source_cache", "List the sources that the wiki keeps, or those that mention a query.", args("query"), anywhere, later, sourceCache},
		{"research", "Find facts with quotes about the page's topic, for rewrite_section to use.", args("query"), anywhere, later, researchTool},
		{"verify_claim", "Check one claim against the sources.", args("claim"), anywhere, later, verifyClaim},
		{"audit_citations", "Check every claim of the page.", args(), page, later, auditCitations},
		{"place_citations", "Tie sentences to quotes, follow sources that changed, and flag what no longer holds.", args(), page, later,
			func(ctx context.Context, j *Job, _ Args, _ *Outcome) error { return j.placeCitations(ctx, true) }},
		{"rewrite_section", "Rewrite or add one section, from its quotes and the research so far.", args("section", "instruction"), page, polish, rewriteSection},
		{"add_entity_links", "Link the first mention of each other page.", args(), page, polish, edits((*Job).addLinks)},
		{"add_fact_references", "Tie numbers to the wiki's facts.", args(), page, polish, edits((*Job).addFactReferences)},
		{"add_diagram", "Add a Mermaid diagram, if the page has none.", args(), page, later, edits((*Job).addDiagram)},
		{"add_estimate", "Add a Squiggle estimate from the wiki's facts, if the page has none.", args(), page, later, edits((*Job).addEstimate)},
		{"validate", "Fix frontmatter, IDs and MDX escaping, and report what is left.", args(), page, polish, validateTool},
	}
}

func findTool(tools []Tool, name string) (Tool, error) {
	var names []string
	for _, t := range tools {
		if names = append(names, t.Name); t.Name == strings.ReplaceAll(name, "-", "_") {
			return t, nil
		}
	}
	return Tool{}, fmt.Errorf("there is no tool %q here: use one of %s", text.Clip(name, 60), strings.Join(names, ", "))
}

// Use runs a tool on each of some pages, and saves what it changes. A tool that needs no page may
// be given none. A page that fails does not stop the others: there is an outcome for each, and the
// error joins all that went wrong. They share one budget. A dry run may ask a model, but fetches and saves nothing.
func (a *Author) Use(ctx context.Context, actor wiki.Actor, name string, ids []string, args Args, opts Options) ([]Outcome, error) {
	tool, err := findTool(Tools(), name)
	if err != nil {
		return nil, err
	}
	if len(ids) == 0 && tool.NeedsPage {
		return nil, fmt.Errorf("%s needs the ID of a page", tool.Name)
	} else if len(ids) == 0 {
		ids = []string{""}
	}
	if opts.DryRun && tool.Name == "fetch_source" {
		return nil, errors.New("fetch_source has no dry run")
	}
	j, err := a.newJob(ctx, actor, opts)
	if err != nil {
		return nil, err
	}
	var outcomes []Outcome
	var failures []error
	for _, id := range ids {
		out := Outcome{ID: id}
		if err := j.useAlone(ctx, tool, args, &out); err != nil {
			out.Error, failures = err.Error(), append(failures, err)
		}
		if outcomes = append(outcomes, out); ctx.Err() != nil {
			break
		}
	}
	return outcomes, errors.Join(failures...)
}

func (j *Job) useAlone(ctx context.Context, tool Tool, args Args, out *Outcome) (err error) {
	if j.Draft = (&Draft{}); out.ID != "" {
		if err := j.open(ctx, out.ID); err != nil {
			return err
		}
	}
	if tool.Name == "rewrite_section" {
		if err := j.research(ctx, j.Topic, []Perspective{{args.Section, args.Section + " " + args.Instruction}}); err != nil {
			return err
		}
	}
	err = j.use(ctx, tool, args, out)
	out.Rejected, out.Notes = j.Rejected, j.Notes
	switch {
	case err != nil || !out.Changed:
	case j.opts.DryRun:
		out.Diff = diff(j.Path, j.Base, j.Content)
	default:
		_, _, err = j.save(ctx, tool.Name)
	}
	return err
}

func (j *Job) use(ctx context.Context, tool Tool, args Args, out *Outcome) error {
	before := j.Content
	if err := tool.run(ctx, j, args, out); err != nil {
		return err
	}
	if out.Changed = j.Content != before; out.Changed {
		out.Summary = strings.TrimSpace("The page changed. " + out.Summary)
		return j.fixMarkup(false)
	}
	out.Summary = cmp.Or(out.Summary, "There was nothing to change.")
	return nil
}

func fetchSource(ctx context.Context, j *Job, args Args, out *Outcome) (err error) {
	urls := []string{args.URL}
	if args.URL == "" {
		urls = j.opts.URLs
	}
	if len(urls) == 0 {
		return errors.New("fetch_source needs a URL")
	}
	out.Sources, err = j.fetch(ctx, urls...)
	out.Summary = "The wiki keeps a snapshot."
	return err
}

func sourceCache(ctx context.Context, j *Job, args Args, out *Outcome) error {
	if out.Sources = slices.Clone(j.sources.all); args.Query != "" {
		pool, err := j.sources.passages(ctx, args.Query)
		if err != nil {
			return err
		}
		out.Sources = slices.DeleteFunc(out.Sources, func(s wiki.Source) bool {
			return !slices.ContainsFunc(pool, func(p passage) bool { return p.Source == s.Path })
		})
	}
	out.Summary = text.Count(len(out.Sources), "source") + "."
	return nil
}

func researchTool(ctx context.Context, j *Job, args Args, out *Outcome) error {
	subject, angle := j.Topic, args.Query
	if subject == "" {
		subject, angle = args.Query, ""
	}
	if strings.TrimSpace(subject) == "" {
		return errors.New("research needs a query or a page")
	}
	had := len(j.Evidence)
	err := j.research(ctx, subject, []Perspective{{angle, cmp.Or(angle, subject)}})
	out.Evidence = append([]Evidence{}, j.Evidence[had:]...)
	out.Summary = text.Count(len(out.Evidence), "new fact") + " with quotes."
	return err
}

func verifyClaim(ctx context.Context, j *Job, args Args, out *Outcome) error {
	var sources []string
	switch {
	case strings.TrimSpace(args.Claim) == "":
		return errors.New("verify_claim needs a claim")
	case args.Source != "":
		if _, err := j.sources.open(ctx, args.Source); err != nil {
			return err
		}
		sources = []string{args.Source}
	case j.ID != "":
		doc, err := j.doc()
		if err != nil {
			return err
		}
		sources = targets(j.Wiki.Citations(doc))
	default:
		all, err := j.sources.candidates(ctx, args.Claim)
		if err != nil {
			return err
		}
		for _, s := range all {
			sources = append(sources, s.Path)
		}
	}
	c, err := j.verify(ctx, args.Claim, sources, true)
	out.Claim, out.Summary = &c, fmt.Sprintf("The claim is %s.", c.Verdict)
	return err
}

func auditCitations(ctx context.Context, j *Job, _ Args, out *Outcome) (err error) {
	if out.Audit, err = j.audit(ctx, true); err != nil {
		return err
	}
	counts := map[claim.Verdict]int{}
	for _, c := range out.Audit.Claims {
		counts[c.Verdict]++
	}
	out.Summary = "Verdicts: " + toJSON(counts)
	return nil
}

func validateTool(ctx context.Context, j *Job, _ Args, out *Outcome) error {
	err := j.validate(ctx)
	out.Findings, out.Summary = append([]wiki.Finding{}, j.Findings...), text.Count(len(j.Findings), "finding")+" left."
	return err
}

func rewriteSection(ctx context.Context, j *Job, args Args, out *Outcome) error {
	heading := text.Clip(strings.Join(strings.Fields(args.Section), " "), 200)
	if isBackMatter(heading) {
		return fmt.Errorf("%q holds no prose to rewrite", heading)
	}
	sections, unused, err := j.arrange(heading)
	if err != nil {
		return err
	}
	section := sections[slices.IndexFunc(sections, func(s Section) bool { return strings.EqualFold(s.Heading, heading) })]
	if section.Feedback = args.Instruction; j.has(Writer) { // A writer can tell what belongs better than shared words can.
		for _, e := range unused[:min(len(unused), 30)] {
			section.Evidence = append(section.Evidence, e.ID)
		}
	}
	// A writer would reword its own work for ever, so what it leaves is remembered as done.
	done := func() (string, error) {
		out.Rewrite, err = j.describe(ctx, heading)
		if err != nil {
			return "", err
		}
		return j.stateDir("rewritten", digest(j.ID, heading, args.Instruction, j.inputs(), plain(out.Rewrite.Content, j.parsed.Syntax))), nil
	}
	file, err := done()
	if err == nil && (j.opts.Fresh || !load(file, new(bool))) {
		before := j.Content
		if err = j.rewrite(ctx, section, nil); err == nil {
			file, err = done()
		}
		if err == nil && j.has(Writer) && j.Content != before {
			err = store(file, true)
		}
	}
	if err == nil {
		out.Summary = fmt.Sprintf("The section has %s and %s.", text.Count(len(out.Rewrite.Claims), "quote"), text.Count(len(out.Rewrite.Ungrounded), "ungrounded claim"))
	}
	return err
}
