//go:build unix

package dispatch_test

import (
	"context"
	"database/sql"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/picket/picket/dispatch"
	"github.com/picket/picket/identity"
	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/internal/testkit/pgtest"
	"github.com/picket/picket/locks"
)

// round is how many operations each subject makes before the next has its turn.
const round = 512

const bareSchema = `
CREATE TABLE agents (name TEXT PRIMARY KEY, revoked BOOLEAN NOT NULL);
INSERT INTO agents VALUES ('bench', false);
CREATE TABLE leases (name TEXT COLLATE "C" PRIMARY KEY, token BIGSERIAL UNIQUE, holder TEXT NOT NULL, expires TIMESTAMPTZ NOT NULL);
CREATE TABLE tasks (id BIGSERIAL PRIMARY KEY, priority INTEGER NOT NULL, state TEXT NOT NULL, holder TEXT, scope TEXT NOT NULL);
CREATE INDEX ON tasks (state, priority DESC, id)`

const (
	bareStanding = `SELECT revoked FROM agents WHERE name = $1`
	bareLease    = `INSERT INTO leases (name, holder, expires) VALUES ($1, 'bench', now() + interval '15 minutes') ON CONFLICT (name) DO NOTHING RETURNING token`
	bareClaim    = `UPDATE tasks SET state = 'claimed', holder = $1 WHERE id =
		(SELECT id FROM tasks WHERE state = 'ready' ORDER BY priority DESC, id LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING scope`
)

// BenchmarkPostgresGrant compares Picket with hand-written SQL on a server that flushes each
// commit. The target is a rate/bare of at least 0.5. "bare" does the same job: it asks
// whether the agent is revoked, then takes the lease, or in one transaction a task and its
// scope's lease. "floor" is the one write alone, which for a claim takes no lease.
func BenchmarkPostgresGrant(b *testing.B) {
	server := pgtest.Start(b, "fsync=on")
	for _, job := range []string{"lease", "claim"} {
		for _, clients := range []int{1, 8, 64} {
			b.Run(fmt.Sprintf("%s/clients=%d", job, clients), func(b *testing.B) {
				db := pgtest.Connect(b, server.Address(b))
				db.SetMaxIdleConns(clients)
				subjects := leaseSubjects
				if job == "claim" {
					subjects = claimSubjects
				}
				all := subjects(newRace(b, db, (b.N+2)*round))
				var spent [3]time.Duration
				for i := range b.N + 2 {
					for j, subject := range all {
						if took := race(b, clients, subject); i >= 2 { // The first rounds connect and prepare.
							spent[j] += took
						}
					}
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(b.N*round)/spent[0].Seconds(), "ops/s")
				b.ReportMetric(spent[1].Seconds()/spent[0].Seconds(), "rate/bare")
				b.ReportMetric(spent[2].Seconds()/spent[0].Seconds(), "rate/floor")
			})
		}
	}
}

// BenchmarkPostgresRenewal renews claims. Those of one workspace take turns, as do its workers' heartbeats.
func BenchmarkPostgresRenewal(b *testing.B) {
	server := pgtest.Start(b, "fsync=on")
	for _, clients := range []int{1, 8, 64} {
		b.Run(fmt.Sprintf("clients=%d", clients), func(b *testing.B) {
			db := pgtest.Connect(b, server.Address(b))
			db.SetMaxIdleConns(clients)
			r := newRace(b, db, round)
			d := r.dispatcher()
			var n atomic.Int64
			renew := func(ctx context.Context) error {
				_, err := d.Claim(ctx, r.worker, fmt.Sprint("t", 1+n.Add(1)%round), 0)
				return err
			}
			race(b, clients, renew)
			var spent time.Duration
			for b.Loop() {
				spent += race(b, clients, renew)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(b.N*round)/spent.Seconds(), "ops/s")
		})
	}
}

func race(b *testing.B, clients int, op func(context.Context) error) time.Duration {
	var g errgroup.Group
	var taken atomic.Int64
	start := time.Now()
	for range clients {
		g.Go(func() (err error) {
			for err == nil && taken.Add(1) <= round {
				err = op(b.Context())
			}
			return err
		})
	}
	require.NoError(b, g.Wait())
	return time.Since(start)
}

// racing is what the subjects of one benchmark share. Each of them makes ops operations.
type racing struct {
	*testing.B
	db       *sql.DB
	ops      int
	registry *identity.Registry
	worker   *identity.Actor
}

func newRace(b *testing.B, db *sql.DB, ops int) racing {
	_, err := db.Exec(bareSchema)
	require.NoError(b, err)
	registry, err := identity.New(b.Context(), db, identity.Config{KeyDir: b.TempDir()})
	require.NoError(b, err)
	owner, err := registry.Owner(b.Context())
	require.NoError(b, err)
	worker, err := registry.Delegate(b.Context(), owner, identity.Grant{Name: "bench", Role: identity.Orchestrator})
	require.NoError(b, err)
	return racing{b, db, ops, registry, worker}
}

func (r racing) standing(ctx context.Context) error {
	return r.db.QueryRowContext(ctx, bareStanding, "bench").Scan(new(bool))
}

func leaseSubjects(r racing) [3]func(context.Context) error {
	m, err := locks.New(r.Context(), r.db, locks.Config{Authorize: r.registry.Authorize})
	require.NoError(r, err)
	var n atomic.Int64
	path := func() string { return fmt.Sprintf("pkg/p%d/**", n.Add(1)) }
	floor := func(ctx context.Context) error { return r.db.QueryRowContext(ctx, bareLease, path()).Scan(new(int64)) }
	return [3]func(context.Context) error{func(ctx context.Context) error {
		_, err := m.Acquire(ctx, r.worker, locks.Request{Paths: []string{path()}})
		return err
	}, func(ctx context.Context) error {
		if err := r.standing(ctx); err != nil {
			return err
		}
		return floor(ctx)
	}, floor}
}

// dispatcher has a task ready for each operation.
func (r racing) dispatcher() *dispatch.Dispatcher {
	d, err := dispatch.New(r.Context(), r.db, dispatch.Config{Dir: testkit.NewRepo(r, map[string]string{"a.txt": "a\n"}).Dir, Identity: r.registry})
	require.NoError(r, err)
	plan := make([]dispatch.Task, r.ops)
	for i := range plan {
		plan[i] = dispatch.Task{Title: "Work", Priority: i % 7, Scope: []string{fmt.Sprintf("pkg/p%d/**", i)}}
	}
	_, err = d.AddPlan(r.Context(), r.worker, plan)
	require.NoError(r, err)
	return d
}

func claimSubjects(r racing) [3]func(context.Context) error {
	d := r.dispatcher()
	_, err := r.db.Exec(fmt.Sprintf(`INSERT INTO tasks (priority, state, scope) SELECT i %% 7, 'ready', 'pkg/p' || i || '/**' FROM generate_series(1, %d) i;
		ANALYZE tasks, picket_dispatch_tasks`, 2*r.ops))
	require.NoError(r, err)
	return [3]func(context.Context) error{func(ctx context.Context) error {
		_, err := d.Claim(ctx, r.worker, "", 0)
		return err
	}, func(ctx context.Context) error {
		if err := r.standing(ctx); err != nil {
			return err
		}
		tx, err := r.db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		var scope string
		if err := tx.QueryRowContext(ctx, bareClaim, "bench").Scan(&scope); err != nil {
			return err
		}
		if err := tx.QueryRowContext(ctx, bareLease, scope).Scan(new(int64)); err != nil {
			return err
		}
		return tx.Commit()
	}, func(ctx context.Context) error {
		return r.db.QueryRowContext(ctx, bareClaim, "bench").Scan(new(string))
	}}
}
