package author

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/claim"
	"github.com/picket/picket/wiki/facts"
	"github.com/picket/picket/wiki/internal/terms"
	"github.com/picket/picket/wiki/markup"
	"github.com/picket/picket/wiki/model"
)

// A knownFact is one of the wiki's facts, with the names that prose would use.
type knownFact struct {
	facts.Fact
	thing, property, shown string
	own                    bool // It is about the page's topic.
}

func (f knownFact) target() string { return "fact:" + cmp.Or(f.ID, f.Thing+"."+f.Property) }

// slug is the name that the fact base has, or would have, for the topic.
func (j *Job) slug() string { return path.Base(wiki.Hermes.NewID(j.Topic, "")) }

// knownFacts returns the facts about the topic, and about the things that the draft or its evidence names.
func (j *Job) knownFacts() (known []knownFact) {
	base, text := j.Wiki.Facts(), j.Content
	for _, e := range j.Evidence {
		text += " " + e.Quote
	}
	text = strings.ToLower(text)
	for _, t := range base.Things {
		name := cmp.Or(t.Name, strings.ReplaceAll(t.ID, "-", " "))
		own := t.ID == j.slug() || t.ID == path.Base(j.ID) || strings.EqualFold(name, j.Topic)
		if own {
			name = j.Topic
		} else if !strings.Contains(text, strings.ToLower(name)) {
			continue
		}
		for _, f := range t.Facts {
			property := cmp.Or(base.Properties[f.Property].Name, strings.NewReplacer("-", " ", "_", " ").Replace(f.Property))
			known = append(known, knownFact{f, name, property, base.Show(f), own})
		}
	}
	return known
}

var numberPattern = pattern(`(?:\B-)?\b(\d+(?:,\d{3})*(?:\.\d+)?)(?: (thousand|million|billion|trillion)\b)?`)

// findNumber returns where a text states a number, in digits or as "4 million".
func findNumber(text string, want float64) (markup.Span, bool) {
	for _, m := range numberPattern().FindAllStringSubmatchIndex(text, -1) {
		n, _ := strconv.ParseFloat(strings.ReplaceAll(text[m[0]:m[3]], ",", ""), 64) // The pattern has seen to it.
		if m[4] >= 0 {
			n *= map[string]float64{"thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}[text[m[4]:m[5]]]
		}
		if math.Abs(n-want) <= 1e-9*math.Abs(want) {
			return markup.Span{Start: m[0], End: m[1]}, true
		}
	}
	return markup.Span{}, false
}

// statedIn reports whether a sentence has the fact's number, and names its property and, unless that is the topic, its thing.
func (f knownFact) statedIn(sentence string) (markup.Span, bool) {
	var analyzer terms.Analyzer
	span, ok := findNumber(sentence, f.Value.Number)
	return span, ok && f.Value.Kind == facts.Number && termsOf(&analyzer, f.property).shared(termsOf(&analyzer, sentence)) > 0 &&
		(f.own || strings.Contains(strings.ToLower(sentence), strings.ToLower(f.thing)))
}

// addFactReferences ties numbers to the facts that they state: by <FBF> in Longterm Wiki, and elsewhere by a footnote.
func (j *Job) addFactReferences(ctx context.Context) error {
	known := j.knownFacts()
	return j.edit(func(e *editor) error {
		for _, s := range e.statements {
			i := slices.IndexFunc(known, func(f knownFact) bool { _, ok := f.statedIn(s.text); return ok })
			if i < 0 || refersToFact(e.Doc, s) {
				continue
			}
			f := known[i]
			if j.Wiki.Dialect() != wiki.Longterm {
				mark, err := e.cite(ctx, f.target(), "")
				if err != nil {
					return err
				}
				e.insert(s.End, mark)
				continue
			}
			for _, run := range proseIn(e.Doc, s.Span) {
				if at, ok := findNumber(e.Slice(run), f.Value.Number); ok {
					at = markup.Span{Start: run.Start + at.Start, End: run.Start + at.End}
					tag := fmt.Sprintf(`<FBF entity="%s" property="%s" asOf="%s">`, html.EscapeString(f.Thing), html.EscapeString(f.Property), f.AsOf)
					e.replace(at, strings.Replace(tag, ` asOf=""`, "", 1)+e.Slice(at)+"</FBF>")
					break
				}
			}
		}
		return nil
	})
}

func refersToFact(doc *markup.Doc, s statement) bool {
	return slices.ContainsFunc(doc.Components, func(c markup.Component) bool { return s.Holds(c.Start) && facts.Shows(c) }) ||
		len(s.marks) > 0 && slices.ContainsFunc(s.cites, func(c wiki.Citation) bool { return strings.HasPrefix(c.Target, "fact:") })
}

var propertyName = pattern(`^[a-z][a-z0-9-]{0,39}$`)

// proposeFacts asks the enricher for numbers worth keeping. One is kept only if its quote has
// the number and the year, and the verifier finds that the source supports it.
func (j *Job) proposeFacts(ctx context.Context) error {
	var answer struct {
		Facts []struct {
			Property, Unit, Evidence string
			Value                    float64
			AsOf                     string `json:"as_of"`
		}
	}
	if !j.has(Enricher) {
		j.note("No new facts were proposed, since that takes a model.")
	}
	if ok, err := j.Ask(ctx, Enricher, model.Question{Data: map[string]any{"topic": j.Topic, "evidence": j.Evidence}, Task: `Task: facts. List up to 10 numbers about the topic itself that other pages might want to use.
Answer: {"facts": [{"property": "lower-case-name", "value": 1500, "unit": "or empty", "as_of": "year, or empty", "evidence": "ID"}]}`}, &answer); !ok {
		return err
	}
	thing := j.slug()
	known := j.knownFacts()
	if i := slices.IndexFunc(known, func(f knownFact) bool { return f.own }); i >= 0 {
		thing = known[i].Thing
	}
	j.Facts = nil
	for _, p := range answer.Facts[:min(len(answer.Facts), 10)] {
		said := func(value string) string {
			s := fmt.Sprintf("The %s of %s is %s", strings.ReplaceAll(p.Property, "-", " "), j.Topic, strings.TrimSpace(value+" "+p.Unit))
			return strings.TrimSuffix(s+" as of "+p.AsOf, " as of ") + "."
		}
		e := append(pick(j.Evidence, p.Evidence), Evidence{})[0]
		at, ok := findNumber(e.Quote, p.Value)
		if !ok || !propertyName().MatchString(p.Property) || !strings.Contains(e.Quote, p.AsOf[:min(4, len(p.AsOf))]) {
			j.reject(said(strconv.FormatFloat(p.Value, 'f', -1, 64)), "its evidence does not have that number and date, or the property's name is not plain")
			continue
		}
		r, err := j.verify(ctx, said(e.Quote[at.Start:at.End]), []string{e.Source}, true)
		if err != nil {
			return err
		} else if r.Verdict != claim.Supported {
			j.reject(r.Claim, "the fact is %s: %s", r.Verdict, r.Reason)
			continue
		}
		j.Facts = append(j.Facts, facts.Fact{Thing: thing, Property: p.Property, Value: facts.Value{Kind: facts.Number, Number: p.Value},
			Unit: p.Unit, AsOf: p.AsOf, Source: e.Source, Notes: e.Quote})
	}
	return nil
}

func factReferences(w *wiki.Wiki, doc *markup.Doc) (n int) {
	for _, c := range doc.Components {
		n += btoi(facts.Shows(c))
	}
	for _, c := range w.Citations(doc) {
		n += btoi(strings.HasPrefix(c.Target, "fact:"))
	}
	return n
}
