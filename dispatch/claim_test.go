//go:build unix

package dispatch_test

import (
	"database/sql"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/dispatch"
	"github.com/picket/picket/identity"
	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/internal/testkit/pgtest"
	"github.com/picket/picket/locks"
)

func claimant(t *testing.T, db *sql.DB, now func() time.Time) (*dispatch.Dispatcher, *identity.Actor) {
	ctx := t.Context()
	registry, err := identity.New(ctx, db, identity.Config{KeyDir: t.TempDir()})
	require.NoError(t, err)
	owner, err := registry.Owner(ctx)
	require.NoError(t, err)
	d, err := dispatch.New(ctx, db, dispatch.Config{Dir: testkit.NewRepo(t, nil).Dir, Identity: registry, Now: now})
	require.NoError(t, err)
	return d, owner
}

func TestPostgresGivesAnOverdueTaskBeforeOneOfLowerPriority(t *testing.T) {
	var clock testkit.Clock
	d, owner := claimant(t, pgtest.Start(t).Open(t), clock.Now)
	_, err := d.AddPlan(t.Context(), owner, []dispatch.Task{
		{ID: "long", Title: "Work", Priority: 3}, {ID: "short", Title: "Work", Priority: 2}, {ID: "last", Title: "Work"}, {ID: "gone", Title: "Work"},
	})
	require.NoError(t, err)
	_, err = d.Cancel(t.Context(), owner, "gone")
	require.NoError(t, err)
	next := func(ttl time.Duration) string {
		task, err := d.Claim(t.Context(), owner, "", ttl)
		require.NoError(t, err)
		return task.ID
	}
	require.Equal(t, "long", next(time.Hour))
	require.Equal(t, "short", next(time.Minute))
	clock.Advance(2 * time.Minute)
	require.Equal(t, "short", next(time.Hour))
	require.Equal(t, "last", next(time.Hour))
}

func TestPostgresTellsWhatIsDueWhileAGrantIsUncommitted(t *testing.T) {
	ctx, db := t.Context(), pgtest.Start(t, "lock_timeout=5s").Open(t)
	d, owner := claimant(t, db, nil)
	_, err := d.Add(ctx, owner, dispatch.Task{Title: "Work"})
	require.NoError(t, err)
	leases, err := locks.New(ctx, db, locks.Config{})
	require.NoError(t, err)
	tx, err := db.BeginTx(ctx, nil)
	require.NoError(t, err)
	_, err = leases.Acquire(leases.WithTx(ctx, tx), owner, locks.Request{Paths: []string{"src"}})
	require.NoError(t, err)

	due, err := d.Due(ctx, dispatch.DueQuery{Limit: 1})
	require.NoError(t, err)
	require.Len(t, due.Tasks, 1)
	require.NoError(t, tx.Rollback())
}

// The server's statistics are those of a large plan that has just been loaded, with no task claimed.
func TestPostgresClaimsDoNotReadEveryEarlierClaim(t *testing.T) {
	const claims = 100
	ctx, db := t.Context(), pgtest.Start(t, "autovacuum=off").Open(t)
	db.SetMaxOpenConns(1)
	d, owner := claimant(t, db, nil)
	plan := make([]dispatch.Task, claims)
	for i := range plan {
		plan[i] = dispatch.Task{Title: "Work", Priority: 9}
	}
	_, err := d.AddPlan(ctx, owner, plan)
	require.NoError(t, err)
	_, err = db.Exec(`INSERT INTO picket_dispatch_tasks SELECT 'default', 'later' || i, 1000 + i, 'ready', i % 7, 0, '{}' FROM generate_series(1, 20000) i;
		ANALYZE picket_dispatch_tasks`)
	require.NoError(t, err)

	entriesRead := func() (n int) {
		_, err := db.Exec(`SELECT pg_stat_force_next_flush()`)
		require.NoError(t, err)
		require.NoError(t, db.QueryRow(`SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname = 'picket_dispatch_tasks'`).Scan(&n))
		return n
	}
	before := entriesRead()
	for range claims {
		_, err := d.Claim(ctx, owner, "", 0)
		require.NoError(t, err)
	}
	read := entriesRead() - before
	require.GreaterOrEqual(t, read, claims)
	require.Less(t, read, 10*claims)
}
