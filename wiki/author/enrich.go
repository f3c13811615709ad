package author

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/claim"
	"github.com/picket/picket/wiki/facts"
	"github.com/picket/picket/wiki/internal/figure"
	"github.com/picket/picket/wiki/markup"
	"github.com/picket/picket/wiki/model"
)

const (
	diagramHeading = "Connections"
	numbersHeading = "Figures"
	maxTables      = 4
	maxRows        = 8
)

// figuresOf returns a page's diagrams and estimates, or those of one language, with their offsets.
func figuresOf(doc *markup.Doc, only figure.Language) (found []figure.Figure, at []int) {
	add := func(language figure.Language, code string, offset int) {
		if (language == figure.Mermaid || language == figure.Squiggle) && (only == "" || language == only) {
			found, at = append(found, figure.Figure{Language: language, Code: code}), append(at, offset)
		}
	}
	for _, b := range doc.Blocks {
		if b.Kind == markup.Code {
			add(figure.Language(b.Label), b.Text, b.Start)
		}
	}
	for _, c := range doc.Components {
		add(map[string]figure.Language{"Mermaid": figure.Mermaid, "SquiggleEstimate": figure.Squiggle}[c.Name], cmp.Or(c.Value("chart"), c.Value("code")), c.Start)
	}
	return found, at
}

func hasFigure(doc *markup.Doc, language figure.Language) bool {
	found, _ := figuresOf(doc, language)
	return len(found) > 0
}

// addDiagram gives a page that has none a diagram: the enricher's, or else one of its links.
func (j *Job) addDiagram(ctx context.Context) error {
	return j.edit(func(e *editor) error {
		if hasFigure(e.Doc, figure.Mermaid) {
			return nil
		}
		edges, err := j.relations(ctx, j.quotedBy(ctx, e.statements))
		if len(edges) == 0 {
			edges = j.linkGraph(e.Doc)
		}
		if f, ok := figure.Flowchart(edges); ok {
			e.add(j.planned(func(s Section) bool { return s.Diagram }, diagramHeading), f.Markup(j.Wiki.Dialect() == wiki.Longterm))
		}
		return err
	})
}

// relations returns the enricher's edges whose evidence names both ends.
func (j *Job) relations(ctx context.Context, evidence []Evidence) (edges []figure.Edge, err error) {
	var answer struct {
		Edges []struct {
			figure.Edge
			Evidence string
		}
	}
	if len(evidence) > 0 {
		_, err = j.Ask(ctx, Enricher, model.Question{Data: map[string]any{"topic": j.Topic, "evidence": evidence}, Task: `Task: diagram. Draw how the things in the evidence relate, with at most 20 nodes. Name each node by the topic or by words of its evidence's quote.
Answer: {"edges": [{"from": "...", "to": "...", "label": "a verb", "evidence": "ID"}]}`}, &answer)
	}
	for _, edge := range answer.Edges {
		if j.quoteHas(pick(evidence, edge.Evidence), edge.From, edge.To) {
			edges = append(edges, edge.Edge)
		} else {
			j.reject(edge.From+" -> "+edge.To, "its evidence does not name both ends")
		}
	}
	return edges, err
}

// quoteHas reports whether there is evidence, and each of some phrases is the topic or is in its quote.
func (j *Job) quoteHas(evidence []Evidence, phrases ...string) bool {
	return len(evidence) > 0 && !slices.ContainsFunc(phrases, func(phrase string) bool {
		_, ok := claim.NewSource(evidence[0].Quote).Find(phrase)
		return !ok && gist(phrase) != gist(j.Topic)
	})
}

// linkGraph returns the links from the draft, and those among the pages that they lead to.
func (j *Job) linkGraph(doc *markup.Doc) (edges []figure.Edge) {
	title := func(id string) string {
		p, _ := j.catalog.Page(id)
		return p.Title
	}
	linked := j.linked(doc)
	if subjects := slices.DeleteFunc(slices.Clone(linked), func(id string) bool {
		p, _ := j.catalog.Page(id)
		return p.IsSource()
	}); len(subjects) > 0 {
		linked = subjects
	}
	linked = linked[:min(len(linked), figure.MaxNodes-1)]
	for _, id := range linked {
		edges = append(edges, figure.Edge{From: j.Topic, To: title(id)})
	}
	for _, id := range linked {
		links, _ := j.catalog.Links(id) // The catalog has named the page.
		for _, l := range links {
			if slices.Contains(linked, l.To) {
				edges = append(edges, figure.Edge{From: title(id), To: title(l.To)})
			}
		}
	}
	return edges
}

// byProperty groups facts by their property, in order of first appearance.
func byProperty(known []knownFact) (groups [][]knownFact) {
	for _, f := range known {
		if i := slices.IndexFunc(groups, func(g []knownFact) bool { return g[0].Property == f.Property && g[0].Unit == f.Unit }); i >= 0 {
			groups[i] = append(groups[i], f)
		} else {
			groups = append(groups, []knownFact{f})
		}
	}
	return groups
}

// estimate returns a model of the topic's numbers: each from the lowest to the highest that the wiki records.
func (j *Job) estimate() (figure.Figure, bool) {
	var ranges []figure.Range
	for _, group := range byProperty(slices.DeleteFunc(j.knownFacts(), func(f knownFact) bool {
		return !f.own || f.Value.Kind != facts.Number && f.Value.Kind != facts.Range
	})) {
		r := figure.Range{Name: group[0].Property, Low: group[0].Value.Number, High: group[0].Value.Number, Note: group[0].Unit + " from"}
		for _, f := range group {
			r.Low, r.High, r.Note = min(r.Low, f.Value.Number), max(r.High, f.Value.Number), r.Note+" "+f.target()
			if f.Value.Kind == facts.Range {
				r.High = max(r.High, f.Value.High)
			}
		}
		ranges = append(ranges, r)
	}
	return figure.Estimate(ranges[:min(len(ranges), 10)])
}

func (j *Job) addEstimate(context.Context) error {
	return j.edit(func(e *editor) error {
		if f, ok := j.estimate(); ok && !hasFigure(e.Doc, figure.Squiggle) {
			e.add(j.planned(func(s Section) bool { return s.Estimate }, numbersHeading), f.Markup(j.Wiki.Dialect() == wiki.Longterm))
		}
		return nil
	})
}

type table struct {
	Columns []string
	Rows    []row
}

type row struct {
	Cells    []string
	Evidence string

	target, quote string
}

// addTables adds tables of two rows or more, up to four on the page: the enricher's, whose every
// cell is in its row's quote, and one for each property that has several values in the wiki's facts.
func (j *Job) addTables(ctx context.Context) error {
	var answer struct{ Tables []table }
	if _, err := j.Ask(ctx, Enricher, model.Question{Data: map[string]any{"topic": j.Topic, "evidence": j.Evidence}, Task: `Task: tables. Where the evidence compares several things or dates on the same measures, make a table of it. Copy each cell from its row's quote.
Answer: {"tables": [{"columns": ["..."], "rows": [{"cells": ["..."], "evidence": "ID"}]}]}`}, &answer); err != nil {
		return err
	}
	var tables []table
	for _, t := range answer.Tables {
		kept := table{Columns: t.Columns}
		for _, r := range t.Rows {
			if evidence := pick(j.Evidence, r.Evidence); len(r.Cells) == len(t.Columns) && j.quoteHas(evidence, r.Cells...) {
				kept.Rows = append(kept.Rows, row{Cells: r.Cells, target: evidence[0].Source, quote: evidence[0].Quote})
			} else {
				j.reject(strings.Join(r.Cells, " | "), "its evidence does not have every cell")
			}
		}
		tables = append(tables, kept)
	}
	for _, group := range byProperty(j.knownFacts()) {
		t := table{Columns: []string{"Of", "As of", group[0].property}}
		for _, f := range group {
			t.Rows = append(t.Rows, row{Cells: []string{f.thing, f.AsOf, f.shown}, target: f.target()})
		}
		if slices.ContainsFunc(group, func(f knownFact) bool { return f.own }) {
			tables = append(tables, t)
		}
	}
	for _, t := range tables {
		if err := j.edit(func(e *editor) error { return e.addTable(ctx, t) }); err != nil {
			return err
		}
	}
	return nil
}

func (e *editor) addTable(ctx context.Context, t table) error {
	line := func(cells []string) string {
		s := "|"
		for _, cell := range cells {
			s += " " + markup.Escape(cell, e.Syntax) + " |"
		}
		return s
	}
	have := len(slices.DeleteFunc(slices.Clone(e.Blocks), func(b markup.Block) bool { return b.Kind != markup.Table }))
	if len(t.Rows) < 2 || len(t.Columns) < 2 || have >= maxTables || strings.Contains(e.Source, line(t.Columns)) {
		return nil
	}
	lines := []string{line(t.Columns), "|" + strings.Repeat(" --- |", len(t.Columns))}
	for _, r := range t.Rows[:min(len(t.Rows), maxRows)] {
		mark, err := e.cite(ctx, r.target, r.quote)
		if err != nil {
			return err
		}
		lines = append(lines, strings.TrimSuffix(line(r.Cells), " |")+mark+" |")
	}
	e.add(numbersHeading, strings.Join(lines, "\n"))
	return nil
}
