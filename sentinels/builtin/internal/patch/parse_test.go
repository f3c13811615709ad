package patch

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestParse(t *testing.T) {
	files := parse("From 1a2b Mon\nSubject: x\n\n- a bullet\n---\ndiff --git \"a/\\303\\251 b\" \"b/\\303\\251 b\"\n" +
		"--- \"a/\\303\\251 b\"\n+++ /dev/null\n@@ -1 +0,0 @@ f()\n--- a comment\n-- \n2.39\n")
	require.Equal(t, []file{{"é b", []hunk{{header: "@@ -1 +0,0 @@", removed: []string{"-- a comment"}, before: []string{"-- a comment"}}}}}, files)
}

func TestColourIsNotPartOfADiff(t *testing.T) {
	require.Equal(t, parse("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"),
		parse("\x1b[1m--- a/x\x1b[m\n\x1b[1m+++ b/x\x1b[m\n\x1b[36m@@ -1 +1 @@\x1b[m\n\x1b[31m-a\x1b[m\n\x1b[32m+\x1b[m\x1b[32mb\x1b[m\n"))
}

func FuzzParse(f *testing.F) {
	f.Add("```diff\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n*** Add File: y\n+c\n```")
	f.Fuzz(func(t *testing.T, s string) {
		for _, e := range append(excerpts(s), excerpt{diff: s}) {
			for _, file := range parse(e.diff) {
				for _, h := range file.hunks {
					require.Equal(t, len(h.after)-len(h.added), len(h.before)-len(h.removed))
				}
			}
		}
	})
}

func TestOnlyAMailHasASignature(t *testing.T) {
	const diff = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-- \n+b\n"
	want := parse(diff)
	require.Equal(t, []string{"b"}, want[0].hunks[0].added)
	for _, end := range []string{"-- \n2.39\n", "--\n2.39\n", "\nFrom 2b3c Mon\n\n- a bullet\n"} {
		require.Equal(t, want, parse("From 1a2b Mon\n\n- a bullet\n"+diff+end), end)
	}
}
