package locks_test

import (
	"database/sql"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/locks"
)

// BenchmarkAcquireRelease takes turns between its subjects, so that a busy machine slows all alike.
// The targets are rate/bare of at least 0.5, and 10000/100 of at most 2.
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
	subjects := []func(int){bare, among(b, db, 100), among(b, testkit.SQLite(b), 10_000)}
	var spent [3]time.Duration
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
}

// among returns a function that acquires and releases one lease among so many live ones.
func among(b *testing.B, db *sql.DB, live int) func(int) {
	ctx := b.Context()
	m := must(locks.New(ctx, db, locks.Config{TTL: time.Hour}))
	for i := range live {
		must(m.Acquire(ctx, agent("other"), locks.Request{Paths: []string{fmt.Sprintf("pkg/p%d/old/**/*.go", i)}}))
	}
	return func(i int) {
		l := must(m.Acquire(ctx, agent("bench"), locks.Request{Paths: []string{fmt.Sprintf("pkg/p%d/new/**", i%live)}}))
		require.NoError(b, m.Release(ctx, agent("bench"), l.ID))
	}
}
