package wiki_test

import (
	"maps"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/facts"
)

// killed runs a change, stops it dead at its nth file, and reports whether it had that many.
func (f *fixture) killed(n int, change func(*fixture) error) (hit bool) {
	f.BeforeRename(func() {
		if n--; n == 0 {
			hit = true
			panic("killed")
		}
	})
	defer func() {
		if f.BeforeRename(nil); hit {
			_ = recover()
		}
	}()
	require.NoError(f.t, change(f))
	return false
}

func TestAKilledChangeIsFinishedByTheNext(t *testing.T) {
	source := put(t, filepath.Join(t.TempDir(), "tugs.md"), "# Tugs\n\nTugs pull ships into the port.\n")
	second := func(_ any, err error) error { return err }
	for name, change := range map[string]func(*fixture) error{
		"rename": func(f *fixture) error {
			return second(f.Rename(f.t.Context(), author, "concepts/ebb", "entities/ebb-tide"))
		},
		"archive": func(f *fixture) error { return second(f.Archive(f.t.Context(), author, "concepts/flow")) },
		"write": func(f *fixture) error {
			return second(f.Write(f.t.Context(), author, "concepts/neap", "Small.", wiki.WriteOptions{}))
		},
		"ingest": func(f *fixture) error {
			return second(f.Ingest(f.t.Context(), author, []string{source}, wiki.IngestOptions{}))
		},
		"fix": func(f *fixture) error { return second(f.Fix(f.t.Context(), author)) },
		"fact": func(f *fixture) error {
			return second(f.AddFact(f.t.Context(), author, facts.Fact{Thing: "port", Property: "tugs", Value: facts.Value{Kind: facts.Number, Number: 3}}))
		},
	} {
		for _, d := range []wiki.Dialect{wiki.Hermes, wiki.LLMWiki} {
			t.Run(name+"/"+string(d), func(t *testing.T) {
				t.Parallel()
				start := func() *fixture {
					f := create(t, d)
					f.write("concepts/ebb", "Out, then [in](flow.md).")
					f.write("concepts/flow", "In, then [out](ebb.md).")
					f.put("concepts/stray.md", "---\ntype: concept\n---\nBy hand.")
					return f
				}
				whole := start()
				require.NoError(t, change(whole))
				for n := 1; ; n++ {
					f := start()
					if !f.killed(n, change) {
						require.Greater(t, n, 2)
						break
					}
					require.NoError(t, change(f))
					require.Equal(t, whole.files(), f.files(), "killed at file %d", n)
				}
			})
		}
	}
}

func TestFinishingAChangeKeepsALaterEdit(t *testing.T) {
	f := open(t, files{"a.md": "", "b.md": "[[a]]", "c.md": "[[a]]"})
	require.True(t, f.killed(1, func(f *fixture) error { _, err := f.Rename(t.Context(), author, "a", "z"); return err }))
	f.put("b.md", "Mine.")
	f.write("d", "Other.")
	require.True(t, maps.Equal(files{"z.md": "", "b.md": "Mine.", "c.md": "[[z]]", "d.md": "Other."}, f.files()), f.files())
}

func TestAVersionThatIsReadAfterRecoveryHolds(t *testing.T) {
	f := open(t, files{"a.md": "Old."})
	require.True(t, f.killed(1, func(f *fixture) error {
		_, err := f.Write(t.Context(), author, "a", "New.", wiki.WriteOptions{})
		return err
	}))
	require.NoError(t, f.Recover(t.Context(), author))
	page, err := f.Read(t.Context(), "a")
	require.NoError(t, err)
	require.Equal(t, "New.", page.Content)
	_, err = f.Write(t.Context(), author, "a", "Newer.", wiki.WriteOptions{IfVersion: page.Version})
	require.NoError(t, err)
}

func TestRepeatingAKilledRenameSucceeds(t *testing.T) {
	f := open(t, files{"a.md": "", "b.md": "[[a]]"})
	require.True(t, f.killed(1, func(f *fixture) error { _, err := f.Rename(t.Context(), author, "a", "z"); return err }))
	require.NoError(t, f.Recover(t.Context(), author))
	_, err := f.Rename(t.Context(), author, "a", "y")
	require.ErrorIs(t, err, wiki.ErrNotFound)
	changed, err := f.Rename(t.Context(), author, "a", "z")
	require.NoError(t, err)
	require.Equal(t, []string{"b.md"}, changed)
}
