package sqlite

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAKeptStatementBehavesLikeANewOne(t *testing.T) {
	db, err := Open(filepath.Join(t.TempDir(), "a.db"))
	require.NoError(t, err)
	defer db.Close()
	tx, err := db.Begin()
	require.NoError(t, err)
	_, err = tx.Exec(`CREATE TABLE t (n INTEGER UNIQUE)`)
	require.NoError(t, err)
	for i, n := range []int{1, 2, 2, 3} {
		_, err = tx.Exec(`INSERT INTO t VALUES (?)`, n)
		require.Equal(t, i == 2, err != nil, err)
	}
	const query = `SELECT n FROM t WHERE n >= ? ORDER BY n`
	for range 3 {
		outer, err := tx.Query(query, 1)
		require.NoError(t, err)
		var seen []int
		for outer.Next() {
			var n, inner int
			require.NoError(t, outer.Scan(&n))
			require.NoError(t, tx.QueryRow(query, 3).Scan(&inner))
			seen = append(seen, n, inner)
		}
		require.Equal(t, []int{1, 3, 2, 3, 3, 3}, seen)
	}
	require.NoError(t, tx.Commit())
}
