package dispatch_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/dispatch"
	"github.com/picket/picket/identity"
	"github.com/picket/picket/internal/testkit"
)

// BenchmarkClaim claims the next task among 1,000 and among 100,000, by turns.
func BenchmarkClaim(b *testing.B) {
	ctx, repo := b.Context(), testkit.NewRepo(b, map[string]string{"a.txt": "a\n"})
	claimer := func(tasks int) func() time.Duration {
		db := testkit.SQLite(b)
		registry, err := identity.New(ctx, db, identity.Config{KeyDir: b.TempDir()})
		require.NoError(b, err)
		owner, err := registry.Owner(ctx)
		require.NoError(b, err)
		d, err := dispatch.New(ctx, db, dispatch.Config{Dir: repo.Dir, Identity: registry})
		require.NoError(b, err)
		plan := make([]dispatch.Task, tasks)
		for i := range plan {
			if plan[i] = (dispatch.Task{Title: "Work", Priority: i % 7, Scope: []string{"src/**"}}); i%2 == 1 {
				plan[i].After = []string{"t1"}
			}
		}
		_, err = d.AddPlan(ctx, owner, plan)
		require.NoError(b, err)
		return func() time.Duration {
			start := time.Now()
			t, err := d.Claim(ctx, owner, "", 0)
			took := time.Since(start)
			require.NoError(b, err)
			_, err = d.Release(ctx, owner, t.ID)
			require.NoError(b, err)
			return took
		}
	}
	amongFew, amongMany := claimer(1000), claimer(100_000)
	var few, many time.Duration
	for b.Loop() {
		few, many = few+amongFew(), many+amongMany()
	}
	b.ReportMetric(float64(few.Microseconds())/float64(b.N), "1k-µs")
	b.ReportMetric(float64(many.Microseconds())/float64(b.N), "100k-µs")
	b.ReportMetric(float64(many)/float64(few), "100k/1k")
}
