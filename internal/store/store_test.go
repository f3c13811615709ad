package store_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/picket/picket/internal/store"
	"github.com/picket/picket/internal/store/sqlite"
)

const counters = `CREATE TABLE counters (id {serial}, n INTEGER NOT NULL); INSERT INTO counters (n) VALUES (0)`

func open(t *testing.T, path string) *store.DB {
	t.Helper()
	pool, err := sqlite.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { pool.Close() })
	return store.New(pool, "")
}

func count(t *testing.T, db *store.DB) (n int) {
	t.Helper()
	require.NoError(t, db.Row(t.Context(), `SELECT n FROM counters`).Scan(&n))
	return n
}

func TestWritersTakeTurnsFromTheFirstMigration(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd ?#% name", "state.db")
	var g errgroup.Group
	for range 8 {
		db := open(t, path)
		g.Go(func() error {
			err := db.Migrate(t.Context(), "test", counters)
			for i := 0; i < 25 && err == nil; i++ {
				err = db.Tx(t.Context(), func(ctx context.Context) error {
					var n int
					if err := db.Row(ctx, `SELECT n FROM counters`).Scan(&n); err != nil {
						return err
					}
					_, err := db.Exec(ctx, `UPDATE counters SET n = ?`, n+1)
					return err
				})
			}
			return err
		})
	}
	require.NoError(t, g.Wait())
	require.Equal(t, 200, count(t, open(t, path)))
	require.FileExists(t, path)
}

func TestInnerCallsRollBackWithTheOuterOne(t *testing.T) {
	db := open(t, filepath.Join(t.TempDir(), "state.db"))
	require.NoError(t, db.Migrate(t.Context(), "test", counters))
	late := errors.New("late failure")
	err := db.Tx(t.Context(), func(ctx context.Context) error {
		require.NoError(t, db.Tx(ctx, func(ctx context.Context) error {
			_, err := db.Exec(ctx, `UPDATE counters SET n = 1`)
			return err
		}))
		return late
	})
	require.ErrorIs(t, err, late)
	require.Zero(t, count(t, db))
}

func TestMigrate(t *testing.T) {
	db := open(t, filepath.Join(t.TempDir(), "state.db"))
	const second = `UPDATE counters SET n = n + 1`
	require.NoError(t, db.Migrate(t.Context(), "test", counters))
	require.NoError(t, db.Migrate(t.Context(), "test", counters, second))
	require.NoError(t, db.Migrate(t.Context(), "test", counters, second))
	require.Equal(t, 1, count(t, db), "each step runs once")

	require.ErrorContains(t, db.Migrate(t.Context(), "test", counters, second, second, "nonsense"), "test migration 4")
	require.Equal(t, 1, count(t, db), "a failed upgrade changes nothing")

	err := db.Migrate(t.Context(), "test", counters)
	require.ErrorIs(t, err, store.ErrTooNew)
	require.ErrorContains(t, err, "test tables are at version 2")
}
