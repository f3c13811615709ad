package store_test

import (
	"context"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/picket/picket/internal/store"
)

// The time in these tests is synctest's, and takes none.

func TestAPoolsWritersGoInTheOrderTheyCame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := open(t, filepath.Join(t.TempDir(), "state.db"))
		require.NoError(t, db.Migrate(t.Context(), "test", counters))
		var g errgroup.Group
		require.NoError(t, db.Tx(t.Context(), func(context.Context) error {
			for digit := 1; digit <= 8; digit++ {
				write := func(ctx context.Context) error {
					_, err := db.Exec(ctx, `UPDATE counters SET n = n * 10 + ?`, digit)
					return err
				}
				if digit%2 == 0 {
					g.Go(func() error { return write(t.Context()) })
				} else {
					g.Go(func() error { return db.Tx(t.Context(), write) })
				}
				synctest.Wait()
			}
			require.Zero(t, count(t, db), "a reader does not wait")
			return nil
		}))
		require.NoError(t, g.Wait())
		require.Equal(t, 12345678, count(t, db))
	})
}

func TestPatienceEndsOnlyWhenNobodyWrites(t *testing.T) {
	const patience = 4 * time.Second
	for name, each := range map[string]string{"busy": `UPDATE counters SET n = n + 1`, "stuck": `SELECT 1`} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "state.db")
				db, other := open(t, path), open(t, path)
				require.NoError(t, db.Migrate(t.Context(), "test", counters))
				var g errgroup.Group
				for i := range 20 {
					require.NoError(t, other.Tx(t.Context(), func(ctx context.Context) error {
						if i == 0 {
							g.Go(func() error {
								_, err := db.Exec(store.WithPatience(t.Context(), patience), `UPDATE counters SET n = n + 100`)
								return err
							})
						}
						<-time.After(time.Second + time.Nanosecond) // No try of the other's falls between two of these.
						_, err := other.Exec(ctx, each)
						return err
					}))
				}
				if err := g.Wait(); name == "stuck" {
					require.ErrorContains(t, err, "another process has kept the store locked for 4s")
				} else {
					require.NoError(t, err)
					require.Equal(t, 120, count(t, db))
				}
			})
		})
	}
}

func TestAWriterThatKeepsItsTurnIsNotWaitedForWithoutEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := open(t, filepath.Join(t.TempDir(), "state.db"))
		require.NoError(t, db.Migrate(t.Context(), "test", counters))
		err := db.Tx(t.Context(), func(context.Context) error {
			_, err := db.Exec(store.WithPatience(t.Context(), 0), `UPDATE counters SET n = 1`)
			return err
		})
		require.ErrorContains(t, err, "kept the store locked")
	})
}
