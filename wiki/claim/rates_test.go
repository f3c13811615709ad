package claim_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/wiki/claim"
)

// TestRates measures the checker on human-labelled claims, and on their sources' sentences with one thing altered.
func TestRates(t *testing.T) {
	once := func(pattern string, change func(string) string) func(string) string {
		re := regexp.MustCompile(pattern)
		return func(s string) string {
			if at := re.FindStringSubmatchIndex(s); at != nil {
				return s[:at[2]] + change(s[at[2]:at[3]]) + s[at[3]:]
			}
			return s
		}
	}
	alterations := map[string]func(string) string{
		"number":           once(`\b(\d+)\b`, func(s string) string { n, _ := strconv.Atoi(s); return strconv.Itoa(n + 3) }),
		"date":             once(`\b(January|March|April|June|July|August|October|December)\b`, func(string) string { return "February" }),
		"name":             once(`[a-z,] ([A-Z][a-z]{2,})\b`, func(string) string { return "Okonkwo" }),
		"added negation":   once(`\b(is|was|are|were|can|has) `, func(s string) string { return s + " not" }),
		"dropped negation": once(`\b((?:not|never|no) )`, func(string) string { return "" }),
	}
	for _, set := range []string{"scifact", "fm2"} {
		data, err := os.ReadFile(testkit.Shared(t, "wiki/data/"+set+"-claims.jsonl"))
		require.NoError(t, err)
		hits, totals := map[string]int{}, map[string]int{}
		tally := func(what string, hit bool) {
			if totals[what]++; hit {
				hits[what]++
			}
		}
		for line := range strings.Lines(string(data)) {
			var row struct{ Claim, Source, Label string }
			require.NoError(t, json.Unmarshal([]byte(line), &row))
			s := claim.NewSource(row.Source)
			v := s.Check(row.Claim).Verdict
			if row.Label == "supported" {
				tally("true called supported", v == claim.Supported)
				tally("true called wrong", v.Fails())
			} else {
				tally("false called supported", v == claim.Supported)
				tally("false caught", v.Fails())
			}
			_, body, _ := strings.Cut(row.Source, "\n\n")
			for _, sentence := range claim.Sentences(body) {
				tally("quotes called supported", s.Check(sentence).Verdict == claim.Supported)
				for kind, alter := range alterations {
					if altered := alter(sentence); altered != sentence {
						v := s.Check(altered).Verdict
						tally(kind, v.Fails())
						tally("altered caught", v.Fails())
						tally("altered called supported", v == claim.Supported)
					}
				}
			}
		}
		rate := func(what string) float64 {
			t.Logf("%s, %s: %d of %d", set, what, hits[what], totals[what])
			return float64(hits[what]) / float64(totals[what])
		}
		assert.LessOrEqual(t, rate("false called supported"), 0.01)
		assert.LessOrEqual(t, rate("altered called supported"), 0.01)
		assert.LessOrEqual(t, rate("true called wrong"), 0.05)
		assert.GreaterOrEqual(t, rate("quotes called supported"), 0.99)
		assert.GreaterOrEqual(t, rate("altered caught"), 0.9)
		for kind := range alterations {
			assert.GreaterOrEqual(t, rate(kind), 0.9, kind)
		}
		rate("true called supported")
		rate("false caught")
	}
}
