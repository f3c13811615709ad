package sentineltest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/picket/picket/integrity/event"
)

const sample = "-- after/a.py --\nx = 1  # want `first` \"second\"\n# want a pony\n-- want --\nblock gone\n"

func TestMissingAndExtraFindingsBothFail(t *testing.T) {
	for _, data := range []string{sample, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n")} {
		f, err := parseFixture([]byte(data))
		require.NoError(t, err)
		require.Equal(t, "x = 1\n# want a pony\n", f.After["a.py"])
		require.Equal(t, []string{"unexpected finding: a.py:2: warn r: second", "no finding matches `second` at a.py:1"}, f.compare([]event.Finding{
			{Path: "a.py", Line: 1, Severity: event.Warn, Rule: "r", Message: "first"},
			{Path: "a.py", Line: 2, Severity: event.Warn, Rule: "r", Message: "second"},
			{Path: "b.py", Severity: event.Block, Rule: "gone", Message: "m"},
		}))
	}
}

func TestMistakesInAFixtureAreNamed(t *testing.T) {
	for data, want := range map[string]string{
		"": "no section", "-- --": "no section", "-- afer/a --\n": "afer/a: no such section", "-- after/a --\n\nx // want `(`\n": "line 2", "-- event.json --\n{\"knd\": 1}": "knd",
	} {
		_, err := parseFixture([]byte(data))
		require.ErrorContains(t, err, want)
	}
}

func FuzzFixture(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, data []byte) {
		if f, err := parseFixture(data); err == nil {
			require.Len(t, f.compare(nil), len(f.wants))
		}
	})
}

func TestOperations(t *testing.T) {
	var got []string
	for _, c := range (Change{
		Before: map[string]string{"same": "s\n", "old": "1\n2\n3\n", "gone": "g\n"},
		After:  map[string]string{"same": "s\n", "moved": "1\n2\n4\n", "new": "\x00"},
	}).changes() {
		got = append(got, fmt.Sprint(c.Op, " ", c.OldPath, ">", c.Path, " ", c.Opaque))
	}
	require.Equal(t, []string{"deleted >gone false", "renamed old>moved false", "created >new true"}, got)
}

func TestHunksTurnOneTextIntoTheOther(t *testing.T) {
	text := rapid.StringMatching(`([abc]\n){0,10}`)
	for seed := range 300 {
		before, after := text.Example(2*seed), text.Example(2*seed+1)
		change, lines := event.Change{Hunks: hunks(before, after)}, strings.Fields(before)
		for _, line := range slices.Backward(change.Removed()) {
			lines = slices.Delete(lines, line.Number-1, line.Number)
		}
		for _, line := range change.Added() {
			lines = slices.Insert(lines, line.Number-1, line.Text)
		}
		require.Equal(t, strings.Fields(after), lines)
	}
}
