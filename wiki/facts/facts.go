// Package facts reads typed, dated and sourced facts from YAML, in the layout of
// Longterm Wiki's fact base, and computes with them.
package facts

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/picket/picket/internal/text"
)

// ErrNotFound marks a thing or a fact that the base does not have.
var ErrNotFound = errors.New("no such fact")

// Thing is what facts are about.
type Thing struct {
	ID       string   `json:"id"` // Its slug.
	StableID string   `json:"stable_id,omitempty"`
	Name     string   `json:"name"`
	Type     string   `json:"type,omitempty"`
	Aliases  []string `json:"aliases,omitempty"`
	Facts    []Fact   `json:"facts"`
	File     string   `json:"file"` // Where it is declared, under the base's folder.
}

// Fact is the value of a thing's property at some date. Dates are a year, a month or a day, as written.
type Fact struct {
	ID       string `json:"id"`
	Thing    string `json:"thing"`
	Property string `json:"property"`
	Value    Value  `json:"value"`
	Unit     string `json:"unit,omitempty"` // Its own, else its property's.
	AsOf     string `json:"as_of,omitempty"`
	ValidEnd string `json:"valid_end,omitempty"`
	Source   string `json:"source,omitempty"`
	Notes    string `json:"notes,omitempty"`
	File     string `json:"file"`
	Line     int    `json:"line"`
}

// Kind is the type of a Value.
type Kind string

// The kinds of value.
const (
	Number  Kind = "number"
	Text    Kind = "text"
	Boolean Kind = "boolean"
	Date    Kind = "date"
	Ref     Kind = "ref" // Another thing.
	List    Kind = "list"
	Range   Kind = "range"
	AtLeast Kind = "min"
)

// Value is what a fact says.
type Value struct {
	Kind   Kind    `json:"kind"`
	Number float64 `json:"number,omitempty"` // A number, a minimum, or the low end of a range.
	High   float64 `json:"high,omitempty"`
	Text   string  `json:"text,omitempty"` // Of numbers, their spelling where it says more, as 3.10 does.
	Items  []Value `json:"items,omitempty"`
}

// String returns the value without any unit or rounding.
func (v Value) String() string {
	return v.format(func(v Value) string { return v.Text }, func(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) })
}

func (v Value) format(scalar func(Value) string, number func(float64) string) string {
	switch {
	case v.Text == "":
	case v.Kind == Number || v.Kind == Range:
		return v.Text
	case v.Kind == AtLeast:
		return "at least " + v.Text
	}
	switch v.Kind {
	case Number:
		return number(v.Number)
	case AtLeast:
		return "at least " + number(v.Number)
	case Range:
		return number(v.Number) + "–" + number(v.High)
	case List:
		items := make([]string, len(v.Items))
		for i, item := range v.Items {
			items[i] = item.format(scalar, number)
		}
		return strings.Join(items, ", ")
	}
	return scalar(v)
}

// Property describes what a fact's property means and how it is shown.
type Property struct {
	Name     string `yaml:"name"`
	DataType string `yaml:"dataType"`
	Unit     string `yaml:"unit"`
	Display  struct {
		Divisor float64 `yaml:"divisor"`
		Prefix  string  `yaml:"prefix"`
		Suffix  string  `yaml:"suffix"`
	} `yaml:"display"`
}

// Problem is a file or a fact that could not be read. The rest of the base still works.
type Problem struct {
	File    string
	Line    int
	Message string
}

// Base is a loaded set of facts.
type Base struct {
	Things     []*Thing // By file.
	Properties map[string]Property
	Problems   []Problem

	today  string
	byName map[string]*Thing
	byID   map[string]Fact
	// spellings holds the declared properties, by their letters alone.
	spellings map[string]string
}

// Load reads properties.yaml and things/ from a folder, either of which may be absent.
// Facts whose validEnd is before now have ended.
func Load(dir fs.FS, now time.Time) *Base {
	b := &Base{Things: []*Thing{}, Properties: map[string]Property{}, today: now.UTC().Format(time.DateOnly), byName: map[string]*Thing{}, byID: map[string]Fact{}, spellings: map[string]string{}}
	b.loadProperties(dir)
	b.loadThings(dir)
	return b
}

// Thing returns the thing with this slug, stable ID or numeric ID.
func (b *Base) Thing(name string) (*Thing, bool) {
	t, ok := b.byName[name]
	return t, ok
}

// ByID returns the fact with this ID.
func (b *Base) ByID(id string) (Fact, bool) {
	f, ok := b.byID[id]
	return f, ok
}

// Get returns a thing's fact of exactly the date asOf or, if that is "", the latest that has not ended.
func (b *Base) Get(thing, property, asOf string) (Fact, error) {
	t, ok := b.Thing(thing)
	if !ok {
		return Fact{}, fmt.Errorf("%w: there is no thing %q", ErrNotFound, thing)
	}
	var best *Fact
	var dates, others []string
	for i, f := range t.Facts {
		switch {
		case f.Property != property:
			others = append(others, f.Property)
			continue
		case asOf != "" && f.AsOf == asOf:
			return f, nil
		case asOf == "" && !b.ended(f) && (best == nil || f.AsOf > best.AsOf):
			best = &t.Facts[i]
		}
		dates = append(dates, strconv.Quote(f.AsOf))
	}
	switch slices.Sort(others); {
	case best != nil:
		return *best, nil
	case len(dates) == 0:
		return Fact{}, fmt.Errorf("%w: %s has no %q (it has: %s)", ErrNotFound, t.ID, property, text.List(slices.Compact(others), 8))
	case asOf == "":
		return Fact{}, fmt.Errorf("%w: every %q of %s has ended", ErrNotFound, property, t.ID)
	}
	return Fact{}, fmt.Errorf("%w: %s has no %q as of %s, only as of %s", ErrNotFound, t.ID, property, asOf, text.List(dates, 8))
}

// ended treats a year or a month as lasting to its end.
func (b *Base) ended(f Fact) bool {
	return f.ValidEnd != "" && f.ValidEnd < b.today[:min(len(f.ValidEnd), len(b.today))]
}

// Show returns a fact's value as a page shows it.
func (b *Base) Show(f Fact) string {
	property := b.Properties[f.Property]
	display := property.Display
	// The display is for the property's own unit: its "$" must not stand before euros.
	displayed := display != Property{}.Display && (property.Unit == "" || f.Unit == "" || strings.EqualFold(f.Unit, property.Unit))
	scalar := func(v Value) string {
		if t, ok := b.Thing(v.Text); ok && v.Kind == Ref {
			return t.Name
		}
		return v.Text
	}
	return f.Value.format(scalar, func(n float64) string {
		if displayed {
			return signed(display.Prefix, digits(n/cmp.Or(display.Divisor, 1), -1)) + display.Suffix
		}
		if isPercent(f.Unit) {
			return digits(n, -1) + "%"
		}
		if f.Unit == "year" || f.Unit == "" && n >= 1000 && n < 3000 && n == float64(int(n)) {
			return strconv.Itoa(int(n)) // It may be a year, which takes no comma.
		}
		if _, fraction, ok := strings.Cut(strconv.FormatFloat(n, 'f', -1, 64), "."); ok && f.Unit == "" {
			return digits(n, len(fraction)) // It may be a version or a coordinate, which must not be rounded.
		}
		return withUnit(digits(n, -1), f.Unit)
	})
}
