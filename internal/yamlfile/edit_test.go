package yamlfile

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSet(t *testing.T) {
	for before, after := range map[string]string{
		"":                 "s:\n  x:\n    run: [a, '*']\n",
		"# only a note":    "# only a note\ns:\n  x:\n    run: [a, '*']\n",
		"v:   1\r\n\r\n":   "v:   1\r\n\r\ns:\r\n  x:\r\n    run: [a, '*']\r\n",
		"s: {}\nv: 1\n":    "s:\n  x:\n    run: [a, '*']\nv: 1\n",
		"{v: 1}":           "{v: 1, s: {x: {run: [a, '*']}}}\n",
		"---\nv: 1\n...\n": "---\nv: 1\ns:\n  x:\n    run: [a, '*']\n...\n",
		"# above\ns:\n  # why\n  x: {run: [b], n: 4} # beside\n\n# below\nv:   1\n": "# above\ns:\n  # why\n  x: {run: [a, '*'], n: 4} # beside\n\n# below\nv:   1\n",
	} {
		got, err := Set([]byte(before), []string{"a", "*"}, "s", "x", "run")
		require.NoError(t, err)
		require.Equal(t, after, string(got))
	}
}

func TestRemovingWhatWasSetRestoresTheFile(t *testing.T) {
	for _, before := range []string{"# top\nv:  1\n\n# end\n", "s:\n  y: {n: 1}\n\n# next\nv: 1\n"} {
		data, err := Set([]byte(before), "a", "s", "x", "run")
		require.NoError(t, err)
		data, err = Set(data, nil, "s", "x")
		require.NoError(t, err)
		require.Equal(t, before, string(data))
	}
}
