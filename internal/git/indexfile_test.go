package git

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/testkit"
)

func TestOnlyAPlainIndexIsRead(t *testing.T) {
	for _, flags := range [][]string{nil, {"--assume-unchanged", "b/é.txt"}, {"--skip-worktree", "a"}, {"--index-version", "4"}, {"--split-index"}} {
		r := testkit.NewRepo(t, map[string]string{"a": "a", "b/é.txt": "b", "c2345678": "c"})
		r.Git(append([]string{"update-index"}, flags...)...)
		_, plain := readPlain([]byte(r.Read(".git/index")))
		require.Equal(t, flags == nil, plain, flags)
	}
}

func TestTreesAreThoseOfGit(t *testing.T) {
	r := testkit.NewRepo(t, map[string]string{"a": "a"})
	found, err := Find(r.Dir)
	require.NoError(t, err)
	blob := r.Git("rev-parse", "HEAD:a")
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(all ...string) string { return all[random.IntN(len(all))] }
	ourselves := 0
	for range 60 {
		var records strings.Builder
		for range 1 + random.IntN(6) {
			var parts []string
			for range 1 + random.IntN(4) {
				parts = append(parts, pick("a", "a.b", "a0", "a b", "é")) // Some sort before the slash, and some after.
			}
			fmt.Fprintf(&records, "%s %s\t%s\x00", pick("100644", "100755", "120000", "160000", "0", "0"), blob, strings.Join(parts, "/"))
		}
		own := index{found, r.Path(".git/index")}
		_, err := own.run(t.Context(), records.String(), "update-index", "-z", "--add", "--replace", "--index-info")
		require.NoError(t, err)
		if _, _, ok := newTrees([]byte(r.Read(".git/index"))); ok {
			ourselves++
		}

		view := found.WithObjects(filepath.Join(t.TempDir(), "objects"))
		staged, err := view.Staged(t.Context())
		require.NoError(t, err)
		files, err := view.Files(t.Context(), staged.Tree)
		require.NoError(t, err)
		require.Equal(t, Fields(r.Git("ls-files", "-z")), files)
		require.Equal(t, r.Git("write-tree"), staged.Tree)
	}
	require.Greater(t, ourselves, 30)
}

func TestManyChangedFoldersAreLeftToGit(t *testing.T) {
	r := testkit.NewRepo(t, map[string]string{"a": "a"})
	for i := range maxNewTrees {
		r.Write(fmt.Sprint(i, "/file"), fmt.Sprint(i))
	}
	r.Git("add", ".")
	_, _, ok := newTrees([]byte(r.Read(".git/index")))
	require.False(t, ok)

	repo, err := Find(r.Dir)
	require.NoError(t, err)
	s, err := repo.WithObjects(t.TempDir()).Snapshot(t.Context())
	require.NoError(t, err)
	require.Equal(t, r.Git("write-tree"), s.Tree)
}

func FuzzIndex(f *testing.F) {
	r := testkit.NewRepo(f, map[string]string{"a": "a", "b/c": "c", "d/e/f": "f"})
	r.Write("b/c", "changed")
	r.Git("add", ".")
	index, err := os.ReadFile(r.Path(".git/index"))
	require.NoError(f, err)
	f.Add(index)
	f.Fuzz(func(t *testing.T, index []byte) {
		if top, _, ok := newTrees(index); ok && index[11] > 0 {
			require.Len(t, top, 40)
			hidden := append([]byte{}, index...)
			hidden[12+flagsAt] |= 0x80 // The first entry is assumed unchanged.
			_, plain := readPlain(hidden)
			require.False(t, plain)
		}
	})
}
