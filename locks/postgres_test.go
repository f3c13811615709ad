//go:build unix

package locks_test

import (
	"context"
	"database/sql"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/store"
	"github.com/picket/picket/internal/testkit/pgtest"
	"github.com/picket/picket/locks"
	"github.com/picket/picket/locks/internal/lockstest"
)

func TestPostgres(t *testing.T) { lockstest.Run(t, pgtest.Start(t).Open) }

// A connection may plan a grant when the table has any size, and keeps that plan as it grows.
func TestPostgresGrantsReadNoLeaseThatIsFarAway(t *testing.T) {
	db := pgtest.Start(t, "autovacuum=off").Open(t)
	db.SetMaxOpenConns(1)
	m := must(locks.New(t.Context(), db, locks.Config{}))
	for i := range 1000 {
		if i%10 == 0 {
			must(db.Exec(`DISCARD PLANS`))
		}
		must(m.Acquire(t.Context(), agent("a"), locks.Request{Paths: []string{fmt.Sprintf("pkg/p%d/**", i)}, Resources: []string{fmt.Sprint("port:", i)}}))
	}
	must(db.Exec(`SELECT pg_stat_force_next_flush()`))
	var scans, read int
	require.NoError(t, db.QueryRow(`SELECT sum(idx_scan), sum(idx_tup_read) + (SELECT seq_tup_read FROM pg_stat_user_tables WHERE relname = $1)
		FROM pg_stat_user_indexes WHERE relname = $1`, "picket_locks_targets").Scan(&scans, &read))
	require.GreaterOrEqual(t, scans, 1000)
	require.Zero(t, read)
}

func TestPostgresListShowsNoTokenWithoutThoseBelowIt(t *testing.T) {
	pool := pgtest.Start(t).Open(t)
	m, db := must(locks.New(t.Context(), pool, locks.Config{})), store.New(pool, "")
	listed := make(chan []locks.Lease, 1)
	require.NoError(t, db.Tx(t.Context(), func(ctx context.Context) error {
		require.NoError(t, db.Share(ctx, "claims")) // Its grant then commits beside others.
		must(m.Acquire(ctx, agent("slow"), locks.Request{Resources: []string{"a"}}))
		must(m.Acquire(t.Context(), agent("quick"), locks.Request{Resources: []string{"b"}}))
		go func() { listed <- must(m.List(t.Context())) }()
		for waits := false; !waits && len(listed) == 0; {
			require.NoError(t, pool.QueryRow(`SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)`).Scan(&waits))
		}
		return nil
	}))
	require.Len(t, <-listed, 2)
}

func TestPostgresProcesses(t *testing.T) {
	lockstest.RunProcesses(t,
		func(t *testing.T) string { return pgtest.Start(t).Address(t) },
		func(address string) (*sql.DB, error) { return sql.Open("pgx", address) })
}
