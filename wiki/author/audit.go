package author

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/claim"
	"github.com/picket/picket/wiki/markup"
	"github.com/picket/picket/wiki/source"
)

// parallel is how many calls to a model run at once.
const parallel = 4

// Audit is the verdict on every claim of a page.
type Audit struct {
	ID string `json:"id"`
	// OK says that no claim is unsupported or contradicted.
	OK bool `json:"ok"`
	// Supported is the share of the claims that are, from 0 to 1.
	Supported float64   `json:"supported"`
	Claims    []Checked `json:"claims"`
}

// Checked is one claim of a page, and its verdict.
type Checked struct {
	claim.Result
	Source  string `json:"source,omitempty"`
	Section string `json:"section"`
	Line    int    `json:"line"`
	// Flagged says that the page marks it as unverified, and Stale that its source has changed.
	Flagged bool `json:"flagged,omitempty"`
	Stale   bool `json:"stale,omitempty"`
}

// Audit checks each sentence of a page against what it cites: its own marks, else the next in
// its paragraph, else the page's "sources". A quote or a source that does not exist makes it unsupported.
func (a *Author) Audit(ctx context.Context, id string, opts Options) (*Audit, error) {
	j, err := a.openJob(ctx, nil, id, opts)
	if err != nil {
		return nil, err
	}
	return j.audit(ctx, true)
}

// audit gives a claim for each statement, in order, and then one for each bad citation outside them.
func (j *Job) audit(ctx context.Context, ask bool) (*Audit, error) {
	doc, statements, err := j.statements()
	if err != nil {
		return nil, err
	}
	audit := &Audit{ID: j.ID, OK: true, Claims: make([]Checked, len(statements))}
	listed := j.listed(doc)
	var group errgroup.Group
	group.SetLimit(parallel)
	for i, s := range statements {
		group.Go(func() error {
			c, err := j.auditOne(ctx, s, listed, ask)
			c.Claim, c.Section, c.Line, c.Flagged, c.Stale = s.text, s.heading, doc.Line(s.Start), s.flagged(), j.isStale(ctx, s)
			audit.Claims[i] = c
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	audit.Claims = append(audit.Claims, j.faultsOutside(ctx, doc, statements)...)
	for _, item := range doc.Front.Items("sources") {
		if fault := j.fault(ctx, mark{cites: []wiki.Citation{{Target: item.Value}}}); fault.Reason != "" && j.Wiki.Dialect().IsSnapshot(item.Value) {
			fault.Claim, fault.Line = "The page relies on "+item.Value+".", doc.Line(item.Start)
			audit.Claims = append(audit.Claims, fault)
		}
	}
	supported := 0
	for _, c := range audit.Claims {
		audit.OK, supported = audit.OK && !c.Verdict.Fails(), supported+btoi(c.Verdict == claim.Supported)
	}
	audit.Supported = float64(supported) / float64(max(1, len(audit.Claims)))
	return audit, ctx.Err()
}

// faultsOutside returns the bad citations that are in no sentence, and the rows of tables that alter their sources.
func (j *Job) faultsOutside(ctx context.Context, doc *markup.Doc, statements []statement) (faults []Checked) {
	marks := j.marksOf(doc)
	for i, m := range marks {
		if at := sort.Search(len(statements), func(i int) bool { return statements[i].End > m.Start }); at < len(statements) && statements[at].Holds(m.Start) {
			continue
		}
		b, _ := doc.BlockAt(m.Start)
		fault := j.fault(ctx, m)
		if fault.Claim = text.Clip(b.Text, 200); fault.Reason == "" && b.Kind == markup.Table && (i == 0 || doc.Line(marks[i-1].Start) < doc.Line(m.Start)) {
			row, _, _ := strings.Cut(doc.Source[m.Start:b.End], "\n")
			span := markup.Span{Start: strings.LastIndexByte(doc.Source[:m.Start], '\n') + 1, End: m.Start + len(row)}
			fault = j.checkRow(ctx, plain(doc.Slice(span), doc.Syntax), within(marks, span, func(m mark) int { return m.Start }))
		}
		if fault.Line = doc.Line(m.Start); fault.Reason != "" {
			faults = append(faults, fault)
		}
	}
	return faults
}

// checkRow faults a row that quotes its sources and has a number that none of them has.
func (j *Job) checkRow(ctx context.Context, row string, marks []mark) Checked {
	var sources []*document
	for _, m := range marks {
		if len(m.cites) != 1 || m.cites[0].Quote == "" {
			return Checked{}
		}
		d, err := j.sources.open(ctx, m.cites[0].Target)
		if err != nil {
			return Checked{}
		}
		sources = append(sources, d)
	}
	for _, m := range numberPattern().FindAllStringSubmatch(row, -1) {
		if !slices.ContainsFunc(sources, func(d *document) bool { _, ok := d.Find(m[0]); return ok }) {
			return Checked{Source: marks[0].cites[0].Target, Result: claim.Result{Claim: row, Verdict: claim.Unsupported, Reason: fmt.Sprintf("the source does not mention %q", m[0])}}
		}
	}
	return Checked{}
}

func (j *Job) listed(doc *markup.Doc) []string {
	return slices.DeleteFunc(doc.Front.List("sources"), func(s string) bool { return s == j.ID || s == j.Path })
}

func (j *Job) isStale(ctx context.Context, s statement) bool {
	return slices.ContainsFunc(s.cites, func(c wiki.Citation) bool { return j.sources.stale(ctx, c) })
}

// fault says what a mark cites that does not exist. Its reason is "" if there is nothing.
func (j *Job) fault(ctx context.Context, m mark) Checked {
	unsupported := func(target, format string, args ...any) Checked {
		return Checked{Source: target, Result: claim.Result{Verdict: claim.Unsupported, Reason: fmt.Sprintf(format, args...)}}
	}
	if m.undefined {
		return unsupported("", "the footnote [^%s] is never defined", m.Label)
	}
	for _, c := range m.cites {
		if name, _, _ := strings.Cut(c.Target, "#"); name == j.ID || name == j.Path {
			return unsupported(c.Target, "the page cites itself")
		}
		d, err := j.sources.open(ctx, c.Target)
		if err != nil && !source.IsURL(c.Target) {
			return unsupported(c.Target, "its source cannot be read: %v", err)
		}
		if err == nil && c.Quote != "" {
			if _, ok := d.Find(c.Quote); !ok {
				return unsupported(c.Target, "its quote is not in the source: %q", text.Clip(c.Quote, 120))
			}
		}
	}
	return Checked{}
}

func (j *Job) auditOne(ctx context.Context, s statement, listed []string, ask bool) (Checked, error) {
	for _, m := range s.marks {
		if fault := j.fault(ctx, m); fault.Reason != "" {
			return fault, nil
		}
	}
	switch {
	case len(s.cites) > 0:
		return j.verify(ctx, s.text, targets(s.cites), ask)
	case s.flagged():
		return Checked{Result: claim.Result{Verdict: claim.Unverified, Reason: "it is flagged, and cites nothing"}}, nil
	case len(listed) == 0:
		return Checked{Result: claim.Result{Verdict: claim.Unverified, Reason: "it cites nothing that the wiki keeps"}}, nil
	}
	return j.verify(ctx, s.text, listed, ask)
}

func targets(cites []wiki.Citation) (all []string) {
	for _, c := range cites {
		all = append(all, c.Target)
	}
	return all
}

// verify returns the most telling verdict of some sources on a claim. If comparing words
// settles nothing and ask is set, the verifier is asked about the first three that mention it.
func (j *Job) verify(ctx context.Context, sentence string, targets []string, ask bool) (Checked, error) {
	order := []claim.Verdict{claim.Unverified, claim.Unsupported, claim.Contradicted, claim.Partial, claim.Supported}
	best := Checked{Result: claim.Result{Claim: sentence, Verdict: claim.Unverified, Reason: "the wiki has no copy of its source; ingest it"}}
	consider := func(r claim.Result, target string) {
		if gain := slices.Index(order, r.Verdict) - slices.Index(order, best.Verdict); gain > 0 || gain == 0 && (best.Quote == "" || r.Model != "") {
			best = Checked{Result: r, Source: target}
		}
	}
	var near, far []string
	for i, target := range targets {
		if d, err := j.sources.open(ctx, target); err == nil && !slices.Contains(targets[:i], target) {
			r := d.Check(sentence)
			if consider(r, target); r.Quote != "" {
				near = append(near, target)
			} else {
				far = append(far, target)
			}
		}
	}
	if !ask || !j.has(Verifier) || best.Verdict != claim.Unverified {
		return best, nil
	}
	system, err := j.cfg.prompt(Verifier)
	if err != nil {
		return best, err
	}
	for _, target := range append(near, far...)[:min(3, len(near)+len(far))] {
		d, _ := j.sources.open(ctx, target) // It has been opened above.
		r, err := claim.Checker{Model: j.model(Verifier), System: system}.Check(ctx, sentence, d.Source)
		if consider(r, target); err != nil || best.Verdict == claim.Supported {
			return best, err
		}
	}
	return best, nil
}
