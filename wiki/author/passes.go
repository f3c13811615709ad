package author

import (
	"context"
	"fmt"
	"slices"

	"github.com/picket/picket/wiki/model"
)

// Pass is one step in making a page.
type Pass struct {
	Name string `json:"name"`
	Doc  string `json:"doc"`
	// Role is the model that it asks, if any.
	Role Role `json:"role,omitempty"`
	// Requires names what earlier passes must have produced. "page" is also there if the page exists.
	Requires []string `json:"requires"`
	Produces []string `json:"produces"`
	Tiers    []string `json:"tiers"`
	// After names the pass that one of the user's follows. By default it comes just before V1.
	After string `json:"-"`
	// Estimate guesses its calls and tokens. It may be nil if it asks no model.
	Estimate func(j *Job) Spend                      `json:"-"`
	Run      func(ctx context.Context, j *Job) error `json:"-"`
}

// cycles is how often each tier of Generate refines what the review faults.
func cycles() map[string]int {
	return map[string]int{"polish": 0, "budget": 0, "standard": 1, "premium": 2}
}

func calls(n, input, output int) Spend {
	return Spend{n, model.Usage{Input: n * input, Output: n * output}}
}

// The size of a usual page, for estimates.
const usualPerspectives, usualSections, usualSentences = 7, 6, 40

// Passes lists the built-in passes, in the order in which they run.
func Passes() []Pass {
	list := func(names ...string) []string { return append([]string{}, names...) }
	premium, standard := list("premium"), list("standard", "premium")
	writing, linking, all := list("budget", "standard", "premium"), list("polish", "standard", "premium"), list("polish", "budget", "standard", "premium")
	page := list("page")
	fixed := func(n, input, output int) func(*Job) Spend {
		return func(*Job) Spend { return calls(n, input, output) }
	}
	on := func(run func(*Job, context.Context) error) func(context.Context, *Job) error {
		return func(ctx context.Context, j *Job) error { return run(j, ctx) }
	}
	return []Pass{
		{"R1", "find perspectives", Researcher, list(), list("perspectives"), standard, "", fixed(1, 500, 400), on((*Job).findPerspectives)},
		{"R2", "research each perspective", Researcher, list(), list("evidence"), writing, "", estimateResearch, runResearch},
		{"R3", "find the neighbours in the graph", GraphAnalyst, list(), list("neighbours"), linking, "", fixed(1, 400, 100), on((*Job).findNeighbours)},
		{"R4", "find gaps against similar pages", "", list("evidence"), list("gaps"), premium, "", nil, on((*Job).findGaps)},
		{"S1", "outline", Structurer, list("evidence"), list("outline"), writing, "", fixed(1, 5000, 500), on((*Job).outline)},
		{"S2", "plan links, figures and facts", "", list("outline"), list("plan"), standard, "", nil, on((*Job).plan)},
		{"C1", "write each section", Writer, list("outline"), page, writing, "", fixed(usualSections, 1500, 600), on((*Job).write)},
		{"C2", "place citations", Verifier, page, list("citations"), standard, "", fixed(3, 900, 120), func(ctx context.Context, j *Job) error { return j.placeCitations(ctx, false) }},
		{"C3", "add links and fact references", "", page, list("links"), linking, "", nil, runLinks},
		{"E1", "add a diagram", Enricher, page, list("diagram"), linking, "", fixed(1, 4000, 500), on((*Job).addDiagram)},
		{"E2", "add an estimate", "", page, list("estimate"), premium, "", nil, on((*Job).addEstimate)},
		{"E3", "add tables", Enricher, page, list("tables"), standard, "", fixed(1, 5000, 500), on((*Job).addTables)},
		{"E4", "propose facts", Enricher, list("evidence"), list("facts"), premium, "", fixed(6, 1500, 200), on((*Job).proposeFacts)},
		{"V1", "verify citations", Verifier, page, list("verdicts"), linking, "", fixed(usualSentences, 900, 120), on((*Job).verifyCitations)},
		{"V2", "validate and fix", "", page, list("findings"), all, "", nil, on((*Job).validate)},
		{"V3", "review each section", Reviewer, page, list("scores"), all, "", fixed(usualSections, 1500, 150), func(ctx context.Context, j *Job) error { return j.review(ctx, j.opts.Tier != "budget") }},
	}
}

func estimateResearch(j *Job) Spend {
	if j.opts.Tier == "budget" {
		return calls(1, 2500, 900)
	}
	return calls(usualPerspectives*(j.depth()+btoi(j.cfg.ClientSearch)), 2500, 900)
}

func runResearch(ctx context.Context, j *Job) error {
	switch {
	case j.opts.Pass == "" && slices.ContainsFunc(j.Scores, func(s Score) bool { return s.Question != "" }):
		return j.researchFeedback(ctx)
	case len(j.Perspectives) == 0:
		return j.research(ctx, j.Topic, []Perspective{{Question: "What are the most important facts about it?"}})
	}
	return j.research(ctx, j.Topic, j.Perspectives)
}

func runLinks(ctx context.Context, j *Job) error {
	if err := j.addFactReferences(ctx); err != nil {
		return err
	}
	if err := j.addLinks(ctx); err != nil || j.opts.Tier == "polish" {
		return err
	}
	return j.addSeeAlso()
}

// withPasses puts the user's passes among the built-in ones.
func withPasses(passes, added []Pass) ([]Pass, error) {
	index := func(name string) int { return slices.IndexFunc(passes, func(p Pass) bool { return p.Name == name }) }
	for _, p := range added {
		switch {
		case !passName().MatchString(p.Name) || p.Run == nil:
			return nil, fmt.Errorf("the pass %q needs a Run, and a name of letters, digits and dashes", p.Name)
		case slices.ContainsFunc(p.Tiers, func(tier string) bool { _, ok := cycles()[tier]; return !ok }):
			return nil, fmt.Errorf("the pass %s has an unknown tier in %q: use polish, budget, standard or premium", p.Name, p.Tiers)
		case index(p.Name) >= 0:
			passes[index(p.Name)] = p
		case p.After == "":
			passes = slices.Insert(passes, index("V1"), p)
		case index(p.After) < 0:
			return nil, fmt.Errorf("the pass %s comes after %q, and there is no such pass", p.Name, p.After)
		default:
			passes = slices.Insert(passes, index(p.After)+1, p)
		}
	}
	return passes, nil
}

var passName = pattern(`^[A-Za-z0-9][A-Za-z0-9-]*$`)
