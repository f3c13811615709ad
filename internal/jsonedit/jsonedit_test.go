package jsonedit

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAppendMatchesTheLayout(t *testing.T) {
	d, err := Parse([]byte("{\r\n\t\"z\": 1 // why\r\n}"))
	require.NoError(t, err)
	require.NoError(t, d.Append([]string{"a", "b"}, "x > y"))
	require.Equal(t, "{\r\n\t\"z\": 1,\r\n\t\"a\": {\r\n\t\t\"b\": [\r\n\t\t\t\"x > y\"\r\n\t\t]\r\n\t} // why\r\n}", string(d.Bytes()))
	require.EqualError(t, d.Append([]string{"z"}, 1), `"z" is not a list`)
	require.EqualError(t, d.Append([]string{"z", "y"}, 1), `"z" is not an object`)
}

func TestPruneKeepsNeighbours(t *testing.T) {
	d, err := Parse([]byte(`{"a": [1], /* keep */ "b": 2, "c": 3}`))
	require.NoError(t, err)
	d.Prune([]string{"b"})
	d.Prune([]string{"a", "0"})
	d.Prune([]string{"missing"})
	require.JSONEq(t, `{"c": 3}`, d.bare)
	require.Contains(t, string(d.Bytes()), "/* keep */")
	_, err = Parse(d.Bytes())
	require.NoError(t, err)
}

func TestBadInputNamesItsLine(t *testing.T) {
	_, err := Parse([]byte("{\n\"a\": 1,\n}"))
	require.ErrorContains(t, err, "line 3")
	_, err = Parse([]byte("[]"))
	require.ErrorContains(t, err, "not a JSON object")
}

func FuzzPruneUndoesAppend(f *testing.F) {
	for _, seed := range []string{`{"a":1}`, "\ufeff{\n  \"u\": \"http://x\" /* c */\n}\n", `{"a":{"b":[]}}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := Parse([]byte(text))
		if err != nil || len(d.children(d.root())) == 0 || len(d.walk([]string{"new"})) > 1 {
			t.Skip()
		}
		require.NoError(t, d.Append([]string{"new", "list"}, 1))
		require.EqualValues(t, 1, d.Get("new.list.0").Int())
		d.Prune([]string{"new", "list", "0"})
		require.Equal(t, text, string(d.Bytes()))
	})
}
