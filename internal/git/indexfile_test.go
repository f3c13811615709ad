package git

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/testkit"
)

func TestHidesNothing(t *testing.T) {
	for _, flags := range [][]string{nil, {"--assume-unchanged", "b/é.txt"}, {"--skip-worktree", "a"}, {"--index-version", "4"}, {"--split-index"}} {
		r := testkit.NewRepo(t, map[string]string{"a": "a", "b/é.txt": "b", "c2345678": "c"})
		r.Git(append([]string{"update-index"}, flags...)...)
		require.Equal(t, flags == nil, hidesNothing([]byte(r.Read(".git/index"))), flags)
	}
}

func FuzzHidesNothing(f *testing.F) {
	index, err := os.ReadFile(testkit.NewRepo(f, map[string]string{"a": "a", "b/c": "c"}).Path(".git/index"))
	require.NoError(f, err)
	f.Add(index)
	f.Fuzz(func(t *testing.T, index []byte) {
		if hidesNothing(index) && index[11] > 0 {
			hidden := append([]byte{}, index...)
			hidden[12+60] |= 0x80 // The first entry is assumed unchanged.
			require.False(t, hidesNothing(hidden))
		}
	})
}
