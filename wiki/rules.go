package wiki

import (
	"math"
	"slices"
)

// Severity is how much a finding matters.
type Severity string

// The severities, from the worst.
const (
	High   Severity = "high"
	Medium Severity = "medium"
	Low    Severity = "low"
)

// Rule describes one check of lint.
type Rule struct {
	Name     string    `json:"name"`
	Severity Severity  `json:"severity"`
	Dialects []Dialect `json:"dialects"`
	// Hermes says that Hermes Wiki has the rule too, so that it counts towards its score.
	Hermes bool `json:"hermes"`

	readsPages bool // The index alone cannot answer it.
}

// Rules lists lint's rules.
func Rules() []Rule {
	all, kept, byName := Dialects(), []Dialect{Hermes, LLMWiki}, []Dialect{LLMWiki, Obsidian}
	const hermes, ours, reads, indexed = true, false, true, false
	return []Rule{
		{"broken_link", High, all, hermes, indexed},
		{"missing_frontmatter_field", High, []Dialect{Hermes, LLMWiki, Longterm}, hermes, reads},
		{"invalid_frontmatter", High, []Dialect{Obsidian}, ours, reads},
		{"missing_citation", High, kept, hermes, reads},
		{"unresolved_citation", High, all, hermes, reads},
		{"invalid_tag", High, kept, hermes, reads},
		{"history_in_body", High, []Dialect{Hermes}, hermes, reads},
		{"raw_snapshot_mutation", High, all, hermes, indexed},
		{"cross_consistency", High, all, hermes, indexed},
		{"unreadable_page", High, all, ours, indexed},
		{"invalid_data", High, all, ours, indexed},
		{"broken_fact", High, all, ours, reads},
		{"duplicate_id", High, []Dialect{Longterm}, ours, indexed},
		{"entity_name_mismatch", High, []Dialect{Longterm}, ours, reads},
		{"orphan_page", Medium, all, hermes, indexed},
		{"missing_from_index", Medium, kept, hermes, indexed},
		{"unresolved_contested", Medium, all, hermes, reads},
		{"stale_unverified", Medium, all, hermes, reads},
		{"stale_content", Medium, all, hermes, reads},
		{"external_source_drift", Medium, all, hermes, reads},
		{"oversized_inbox_item", Medium, all, hermes, indexed},
		{"stale_citation", Medium, all, ours, reads},
		{"contradiction", Medium, all, ours, reads},
		{"broken_anchor", Medium, byName, ours, indexed},
		{"ambiguous_link", Medium, []Dialect{LLMWiki, Longterm, Obsidian}, ours, indexed},
		{"page_too_long", Low, kept, hermes, reads},
		{"log_too_long", Low, kept, hermes, indexed},
		{"low_confidence", Low, []Dialect{LLMWiki}, ours, reads},
		{"duplicate_title", Low, all, ours, indexed},
		{"moved_citation", Low, all, ours, reads},
		{"unpinned_citation", Low, all, ours, reads},
		{"entity_link_style", Low, []Dialect{Longterm}, ours, reads},
	}
}

func (s Severity) rank() int { return slices.Index([]Severity{High, Medium, Low}, s) }

// cost returns the points of 100 that a finding takes from its page, and what it takes from Hermes's score.
func (s Severity) cost() (points, hermes float64) {
	switch s {
	case High:
		return 50, 0.20
	case Medium:
		return 20, 0.08
	}
	return 5, 0.03
}

func (s *Counts) count(severity Severity) {
	s.Total++
	switch severity {
	case High:
		s.High++
	case Medium:
		s.Medium++
	case Low:
		s.Low++
	}
}

// score sets a report's counts and scores from its findings.
func (r *LintReport) score(rules map[string]Rule) {
	lost, hermes := map[string]float64{}, 1.0
	places := r.Pages
	for _, f := range r.Findings {
		r.Summary.count(f.Severity)
		if _, seen := lost[f.Path]; !seen && f.Page == "" {
			places++
		}
		points, share := f.Severity.cost()
		lost[f.Path] += points
		if rules[f.Rule].Hermes && !f.beyondHermes {
			hermes -= share
		}
	}
	total := 0.0
	for _, points := range lost {
		total += min(points, 100)
	}
	// It is rounded down, so that only a wiki with no findings scores 1.
	r.Health = math.Floor(1e4-100*total/float64(max(places, 1))) / 1e4
	if r.Dialect == Hermes {
		r.HermesHealth = new(round(max(hermes, 0), 3))
	}
}
