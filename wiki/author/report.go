package author

import (
	"context"
	"errors"
	"slices"

	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/internal/figure"
)

// Report says what a run did or, for a dry run, would do.
type Report struct {
	ID      string `json:"id"`
	Tier    string `json:"tier"`
	DryRun  bool   `json:"dry_run"`
	Created bool   `json:"created"`
	Changed bool   `json:"changed"`
	// Extractive says that there was no writer, so that any new sentence is a source's own.
	Extractive bool `json:"extractive"`
	// Stopped says which budget ran out, if one did.
	Stopped string `json:"stopped,omitempty"`
	Steps   []Step `json:"steps"`
	Spend   Spend  `json:"spend"`

	// The page's counts. Facts is its references to facts, and NewFacts those that the run stored.
	Links     int `json:"links"`
	Citations int `json:"citations"`
	Diagrams  int `json:"diagrams"`
	Facts     int `json:"facts"`
	NewFacts  int `json:"new_facts"`
	Claims    int `json:"claims"`
	Flagged   int `json:"flagged"`
	// Supported is the share of the claims that are, from 0 to 1.
	Supported float64 `json:"supported"`

	Scores   []Score        `json:"scores"`
	Findings []wiki.Finding `json:"findings"`
	Rejected []Rejection    `json:"rejected"`
	Inbound  []Proposal     `json:"inbound"`
	Notes    []string       `json:"notes"`
}

// Step is a pass or a tool, and what it took or would take.
type Step struct {
	Name  string `json:"name"`
	Doc   string `json:"doc"`
	Spend Spend  `json:"spend"`
	// Artifact is the file that holds the draft as the pass left it.
	Artifact string `json:"artifact,omitempty"`
	// Left is how many steps were known to remain when it started, itself included.
	Left int `json:"-"`
}

const extractiveNote = "passages selected and quoted from the sources, with no model"

func (j *Job) newReport() *Report {
	return &Report{ID: j.ID, Tier: j.opts.Tier, DryRun: j.opts.DryRun, Extractive: !j.has(Writer),
		Steps: []Step{}, Scores: []Score{}, Findings: []wiki.Finding{}, Rejected: []Rejection{}, Inbound: []Proposal{}, Notes: []string{}}
}

// plan adds an estimated step, priced by its role's model. It is free if there is none.
func (r *Report) plan(j *Job, role Role, s Step) {
	if role == "" || !j.has(role) {
		s.Spend = Spend{}
	}
	s.Spend.Cost = j.cfg.Backend(role).Price.Of(s.Spend.Usage)
	r.Steps = append(r.Steps, s)
	r.Spend.Calls, r.Spend.Cost = r.Spend.Calls+s.Spend.Calls, r.Spend.Cost+s.Spend.Cost
	r.Spend.Input, r.Spend.Output = r.Spend.Input+s.Spend.Input, r.Spend.Output+s.Spend.Output
	if note := "A model has no price, so the cost leaves it out."; s.Spend.Calls > 0 && s.Spend.Cost == 0 && !slices.Contains(r.Notes, note) {
		r.Notes = append(r.Notes, note)
	}
}

// finish saves the draft and its facts, and measures the page.
func (j *Job) finish(ctx context.Context, r *Report, logNote string) error {
	defer func() {
		r.Spend, r.Scores, r.Findings = j.meter.since(Spend{}), append(r.Scores, j.Scores...), append(r.Findings, j.Findings...)
		r.Rejected, r.Notes = append(r.Rejected, j.Rejected...), append(r.Notes, j.Notes...)
	}()
	_, statements, err := j.statements()
	if err != nil {
		return err
	}
	if j.Version == "" && len(statements) == 0 {
		if r.Stopped == "" {
			return errors.New("no sentence that the writer offered held to its evidence, so no page was saved")
		}
		j.note("No section was finished, so no page was saved.")
		return nil
	}
	if err := j.sign(r, statements); err != nil {
		return err
	}
	if r.Stopped != "" { // The run did not get as far as this.
		if err := j.validate(ctx); err != nil {
			return err
		}
	}
	if r.Created, r.Changed, err = j.save(ctx, logNote); err != nil {
		return err
	}
	for _, f := range j.Facts {
		if _, err := j.Wiki.AddFact(ctx, j.actor, f); err != nil {
			j.note("A fact was not stored: %v.", err)
		} else {
			r.NewFacts++
		}
	}
	if j.catalog, err = j.Wiki.Catalog(ctx); err != nil {
		return err
	}
	if j.adopts {
		if err := j.adopt(ctx); err != nil {
			return err
		}
	}
	if r.Created {
		if r.Inbound, err = j.inbound(ctx); err != nil {
			return err
		}
	}
	return j.count(ctx, r)
}

// sign says on the page, and in the report, that sentences were only quoted.
func (j *Job) sign(r *Report, statements []statement) error {
	base, err := j.baseGists()
	if err != nil || !r.Extractive || !slices.ContainsFunc(statements, func(s statement) bool { return !base[gist(s.text)] }) {
		return err
	}
	j.note("The new text is %s.", extractiveNote)
	doc, err := j.doc()
	if err != nil || doc.Front.Err != nil {
		return err
	}
	if doc, err = doc.Set("generated", extractiveNote); err == nil {
		j.Content = doc.Source
	}
	return err
}

// save writes the draft, unless someone else has changed the page meanwhile.
func (j *Job) save(ctx context.Context, logNote string) (created, changed bool, err error) {
	if j.Version != "" && j.Content == j.Base {
		return false, false, nil
	}
	// The title is known to be new, and text that is quoted may well be on other pages too.
	written, err := j.Wiki.Write(ctx, j.actor, j.ID, j.Content,
		wiki.WriteOptions{IfVersion: j.Version, CreateOnly: j.Version == "", AllowDuplicate: true, Touch: true, Note: logNote})
	if errors.Is(err, wiki.ErrExists) || errors.As(err, new(*wiki.VersionError)) {
		// The wiki may just have finished the write of an earlier run that was killed.
		doc, errDraft := j.doc()
		if p, errPage := j.Wiki.Read(ctx, j.ID); errDraft == nil && errPage == nil && p.Doc.Body() == doc.Body() {
			written, err = &wiki.Written{Page: p, Created: j.Version == "", Changed: true}, nil
		}
	}
	if err != nil {
		return false, false, err
	}
	j.Version, j.Content = written.Version, written.Content
	return written.Created, written.Changed, nil
}

func (j *Job) count(ctx context.Context, r *Report) error {
	doc, statements, err := j.statements()
	if err != nil {
		return err
	}
	audit := j.Audit
	if audit == nil || r.Stopped != "" {
		if audit, err = j.audit(ctx, false); err != nil {
			return err
		}
	}
	diagrams, _ := figuresOf(doc, figure.Mermaid)
	r.Links, r.Citations, r.Diagrams = len(j.linked(doc)), len(doc.Notes), len(diagrams)
	r.Claims, r.Supported, r.Facts = len(audit.Claims), audit.Supported, factReferences(j.Wiki, doc)
	for _, s := range statements {
		r.Flagged += btoi(s.flagged())
	}
	return nil
}
