package locks_test

import (
	"database/sql"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/identity"
	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/locks"
)

// BenchmarkAcquireRelease takes turns between its subjects, so that a busy machine slows all alike.
// The targets are rate/bare and authorized/bare of at least 0.5, and 10000/100 of at most 2.
func BenchmarkAcquireRelease(b *testing.B) {
	db := testkit.SQLite(b)
	must(db.Exec(`CREATE TABLE bare (name TEXT PRIMARY KEY, holder TEXT)`))
	bare := func(i int) {
		for _, query := range []string{`INSERT INTO bare VALUES (?, 'bench')`, `DELETE FROM bare WHERE name = ?`} {
			tx := must(db.Begin())
			must(tx.Exec(query, fmt.Sprintf("pkg/p%d/new/**", i%100)))
			require.NoError(b, tx.Commit())
		}
	}
	agents := must(identity.New(b.Context(), db, identity.Config{KeyDir: b.TempDir()}))
	worker := must(agents.Delegate(b.Context(), must(agents.Owner(b.Context())), identity.Grant{Name: "bench", Role: identity.Worker}))
	subjects := []func(int){
		bare,
		among(b, db, 100, agent("bench"), locks.Config{}),
		among(b, testkit.SQLite(b), 10_000, agent("bench"), locks.Config{}),
		among(b, db, 100, worker, locks.Config{Workspace: "guarded", Authorize: agents.Authorize}),
	}
	var spent [4]time.Duration
	for i := 0; b.Loop(); i++ {
		for j, subject := range subjects {
			start := time.Now()
			subject(i)
			spent[j] += time.Since(start)
		}
	}
	b.ReportMetric(float64(spent[1].Nanoseconds())/float64(b.N), "ns/op")
	b.ReportMetric(spent[0].Seconds()/spent[1].Seconds(), "rate/bare")
	b.ReportMetric(spent[2].Seconds()/spent[1].Seconds(), "10000/100")
	b.ReportMetric(spent[0].Seconds()/spent[3].Seconds(), "authorized/bare")
}

// among returns a function that acquires and releases one lease among so many live ones.
func among(b *testing.B, db *sql.DB, live int, who locks.Actor, cfg locks.Config) func(int) {
	ctx := b.Context()
	m := must(locks.New(ctx, db, cfg))
	for i := range live {
		must(m.Acquire(ctx, who, locks.Request{Paths: []string{fmt.Sprintf("pkg/p%d/old/**/*.go", i)}}))
	}
	return func(i int) {
		l := must(m.Acquire(ctx, who, locks.Request{Paths: []string{fmt.Sprintf("pkg/p%d/new/**", i%live)}}))
		require.NoError(b, m.Release(ctx, who, l.ID))
	}
}
