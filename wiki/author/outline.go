package author

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/wiki/claim"
	"github.com/picket/picket/wiki/internal/terms"
	"github.com/picket/picket/wiki/markup"
	"github.com/picket/picket/wiki/model"
)

const defaultWords, maxSections = 150, 10

var wordTarget = pattern(`\s*\(\s*(\d{1,4})\s*words\s*\)$`)

// template reads the sections of the page's type: each a heading such as "## History (180 words)"
// over the questions that it answers. A type that has no template takes the one for concepts.
func (j *Job) template() (sections []Section, err error) {
	name := "templates/" + j.Type + ".md"
	content, err := j.cfg.file(name)
	missing := errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid)
	if missing && j.opts.Type == "" {
		content, err = j.cfg.file("templates/concept.md")
	} else if missing {
		err = fmt.Errorf("the type %q has no template: use concept, entity or comparison, or add %s to the prompts", j.Type, name)
	}
	if err != nil {
		return nil, err
	}
	doc, err := markup.Parse(content, markup.Syntax{})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for _, s := range doc.Sections() {
		if s.Heading.Level != 2 {
			continue
		}
		section := Section{Heading: s.Heading.Text, Words: defaultWords, question: strings.Join(strings.Fields(doc.Slice(s.Body)), " ")}
		if m := wordTarget().FindStringSubmatch(section.Heading); m != nil {
			section.Heading = strings.TrimSuffix(section.Heading, m[0])
			section.Words, _ = strconv.Atoi(m[1])
		}
		sections = append(sections, section)
	}
	if len(sections) == 0 {
		return nil, fmt.Errorf("%s has no section such as \"## Overview (100 words)\"", name)
	}
	return sections, nil
}

// unused returns the evidence that the page neither states nor quotes.
func (j *Job) unused(statements []statement) []Evidence {
	have := gists(statements)
	for _, s := range statements {
		for _, c := range s.cites {
			have[gist(c.Quote)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(j.Evidence), func(e Evidence) bool {
		return have[gist(e.Quote)] || !slices.ContainsFunc(claim.Sentences(e.Quote), func(s string) bool { return !have[gist(s)] })
	})
}

// arrange gives each piece of unused evidence to the section whose questions it shares most words
// with. On an empty page the best piece opens the first section. The last takes what fits nowhere.
func (j *Job) arrange(extra ...string) ([]Section, []Evidence, error) {
	sections, err := j.template()
	if err != nil {
		return nil, nil, err
	}
	_, statements, err := j.statements()
	if err != nil {
		return nil, nil, err
	}
	for _, heading := range extra {
		if !slices.ContainsFunc(sections, func(s Section) bool { return strings.EqualFold(s.Heading, heading) }) {
			sections = slices.Insert(sections, len(sections)-1, Section{Heading: heading, Words: defaultWords})
		}
	}
	var analyzer terms.Analyzer
	evidence := j.unused(statements)
	for n, e := range evidence {
		words, best, most := termsOf(&analyzer, e.Claim+" "+e.Quote), len(sections)-1, 0
		for i, s := range sections[:len(sections)-1] {
			if shared := words.shared(termsOf(&analyzer, s.question)) + 2*words.shared(termsOf(&analyzer, s.Heading)); shared > most {
				best, most = i, shared
			}
		}
		if len(statements) == 0 && (n == 0 || most == 0 && n < 3) {
			best = 0
		}
		sections[best].Evidence = append(sections[best].Evidence, e.ID)
	}
	return sections, evidence, nil
}

func (j *Job) outline(ctx context.Context) error {
	sections, evidence, err := j.arrange(j.Gaps...)
	if err != nil {
		return err
	}
	if len(j.Evidence) == 0 {
		return fmt.Errorf("%w about %q; ingest one that does, or give a URL", ErrNoEvidence, j.Topic)
	}
	var template []map[string]any
	for _, s := range sections {
		template = append(template, map[string]any{"heading": s.Heading, "words": s.Words, "covers": s.question})
	}
	var answer struct{ Sections []Section }
	if len(evidence) > 0 {
		_, err = j.Ask(ctx, Structurer, model.Question{Data: map[string]any{"topic": j.Topic, "template": template, "evidence": evidence}, Task: `Task: outline. Choose the page's sections, each with a target length in words and the IDs of its evidence.
Answer: {"sections": [{"heading": "...", "words": 150, "evidence": ["ID"]}]}`}, &answer)
	}
	if j.Outline = sound(answer.Sections, evidence); len(j.Outline) == 0 {
		j.Outline = sound(sections, evidence)
	}
	return err
}

// sound keeps the sections that have a heading of their own, and evidence that no earlier one has.
func sound(sections []Section, evidence []Evidence) (kept []Section) {
	for _, s := range sections {
		next := Section{Heading: text.Clip(strings.Join(strings.Fields(s.Heading), " "), 80), Words: min(cmp.Or(max(s.Words, 0), defaultWords), 600)}
		if next.Heading == "" || isBackMatter(next.Heading) || slices.ContainsFunc(kept, func(k Section) bool { return strings.EqualFold(k.Heading, next.Heading) }) {
			continue
		}
		for _, e := range pick(evidence, s.Evidence...) {
			if !slices.ContainsFunc(kept, func(k Section) bool { return slices.Contains(k.Evidence, e.ID) }) {
				next.Evidence = append(next.Evidence, e.ID)
			}
		}
		if len(next.Evidence) > 0 && len(kept) < maxSections {
			kept = append(kept, next)
		}
	}
	return kept
}

// plan notes the pages and facts that each section's evidence mentions. The diagram goes to the
// section with most links, and the estimate to the one with most facts.
func (j *Job) plan(context.Context) error {
	known := j.knownFacts()
	var linked, counted *Section
	for i := range j.Outline {
		s := &j.Outline[i]
		s.Links, s.Facts, s.Diagram, s.Estimate = nil, nil, false, false
		for _, e := range pick(j.Evidence, s.Evidence...) {
			for _, m := range j.mentions(e.Quote) {
				s.Links = append(s.Links, m.id)
			}
			for _, f := range known {
				if _, ok := f.statedIn(e.Quote); ok {
					s.Facts = append(s.Facts, f.target())
				}
			}
		}
		s.Links, s.Facts = slices.Compact(slices.Sorted(slices.Values(s.Links))), slices.Compact(slices.Sorted(slices.Values(s.Facts)))
		if len(s.Links) > 0 && (linked == nil || len(s.Links) > len(linked.Links)) {
			linked = s
		}
		if len(s.Facts) > 0 && (counted == nil || len(s.Facts) > len(counted.Facts)) {
			counted = s
		}
	}
	if linked != nil {
		linked.Diagram = true
	}
	if counted != nil {
		counted.Estimate = true
	}
	return nil
}

// planned returns the heading of the section that the outline chose for something, or else a fallback.
func (j *Job) planned(chosen func(Section) bool, fallback string) string {
	if i := slices.IndexFunc(j.Outline, chosen); i >= 0 {
		return j.Outline[i].Heading
	}
	return fallback
}
