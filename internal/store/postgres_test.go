//go:build unix

package store_test

import (
	"bytes"
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/store"
	"github.com/picket/picket/internal/testkit/pgtest"
)

func TestPostgres(t *testing.T) {
	server := pgtest.Start(t)
	setUp := func(t *testing.T) (*store.DB, *pgtest.Proxy, func(context.Context) error, func() []string) {
		proxy := pgtest.NewProxy(t, server.Address(t))
		db := store.New(pgtest.Connect(t, proxy.Address), "")
		require.NoError(t, db.Migrate(t.Context(), "test", `CREATE TABLE notes (note TEXT NOT NULL)`))
		add := func(ctx context.Context) error {
			_, err := db.Exec(ctx, `INSERT INTO notes VALUES (?)`, "a\x00b\xff")
			return err
		}
		return db, proxy, add, func() []string {
			notes, err := store.All(t.Context(), db, store.One[string], `SELECT note FROM notes`)
			require.NoError(t, err)
			return notes
		}
	}
	// atCommit gives the first commit a fate, and all that follows it another.
	atCommit := func(fate, later pgtest.Fate) func([]byte) pgtest.Fate {
		seen := false
		return func(request []byte) pgtest.Fate {
			if seen {
				return later
			} else if seen = bytes.Contains(request, []byte("; COMMIT")); seen {
				return fate
			}
			return pgtest.Deliver
		}
	}

	t.Run("AStoreInAnotherSchemaHasLocksOfItsOwn", func(t *testing.T) {
		ours, _, _, _ := setUp(t)
		theirs, _, _, _ := setUp(t)
		locked := func(db *store.DB) bool {
			var free bool
			require.NoError(t, db.Row(t.Context(), `SELECT pg_try_advisory_xact_lock(?`+store.InThisStore+`)`, db.Key("turn")).Scan(&free))
			return !free
		}
		require.NoError(t, ours.Tx(t.Context(), func(ctx context.Context) error {
			require.NoError(t, ours.Lock(ctx, "turn"))
			require.Equal(t, []bool{true, false}, []bool{locked(ours), locked(theirs)})
			return nil
		}))
	})
	t.Run("ACommitThatArrivesLateIsNotAppliedToo", func(t *testing.T) {
		_, proxy, add, notes := setUp(t)
		proxy.Rule(atCommit(pgtest.Delay, pgtest.Deliver))
		require.NoError(t, add(t.Context()))
		proxy.Flush()
		require.Equal(t, []string{"a\uFFFDb\uFFFD"}, notes())
	})
	t.Run("AnOutcomeThatCannotBeLearntIsSaidSo", func(t *testing.T) {
		_, proxy, add, notes := setUp(t)
		proxy.Rule(atCommit(pgtest.LoseReply, pgtest.LoseRequest))
		err := add(store.WithPatience(t.Context(), 50*time.Millisecond))
		require.ErrorIs(t, err, store.ErrUnknownOutcome)
		require.NotErrorIs(t, err, store.ErrUnreachable)
		proxy.Rule(nil)
		require.Len(t, notes(), 1)
	})
	t.Run("AFaultThatTheCallerPassesOverStillCounts", func(t *testing.T) {
		db, _, add, notes := setUp(t)
		attempts := 0
		require.NoError(t, db.Tx(t.Context(), func(ctx context.Context) error {
			err := add(ctx)
			if attempts++; attempts == 1 {
				_, _ = db.Exec(ctx, `SELECT pg_terminate_backend(pg_backend_pid())`)
			}
			return err
		}))
		require.Equal(t, 2, attempts)
		require.Len(t, notes(), 1)
	})
	t.Run("AFrozenTransactionLosesItsLock", func(t *testing.T) {
		db, _, add, notes := setUp(t)
		attempts := 0
		require.NoError(t, db.Tx(t.Context(), func(ctx context.Context) error {
			require.NoError(t, db.Lock(ctx, "turn"))
			if attempts++; attempts == 1 {
				var limit string
				require.NoError(t, db.Row(ctx, `SELECT current_setting('idle_in_transaction_session_timeout')`).Scan(&limit))
				require.Equal(t, "10s", limit)
				_, err := db.Exec(ctx, `SET LOCAL idle_in_transaction_session_timeout = '20ms'`)
				require.NoError(t, err)
				require.NoError(t, db.Tx(t.Context(), func(other context.Context) error { return db.Lock(other, "turn") }))
			}
			return add(ctx)
		}))
		require.Equal(t, 2, attempts)
		require.Len(t, notes(), 1)
	})
	t.Run("ANotificationEndsAWait", func(t *testing.T) {
		db, _, _, _ := setUp(t)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		watch := db.Watch()
		defer watch.Close()
		require.NoError(t, watch.Wait(ctx, "news", time.Hour, time.Hour), "it returns once it has begun to listen")
		require.NoError(t, db.Notify(ctx, "news"))
		require.NoError(t, watch.Wait(ctx, "news", time.Hour, time.Hour))
	})
	t.Run("ACrashOfTheServerIsWaitedOut", func(t *testing.T) {
		_, _, add, notes := setUp(t)
		server.Stop()
		require.ErrorIs(t, add(store.WithPatience(t.Context(), 0)), store.ErrUnreachable)
		done := make(chan error)
		go func() { done <- add(t.Context()) }()
		server.Restart(t)
		require.NoError(t, <-done)
		require.Len(t, notes(), 1)
	})
}
