package ledger

import (
	"bytes"
	"context"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/identity"
	"github.com/picket/picket/internal/testkit"
)

// filled returns a ledger of n entries. One transaction makes a long one quickly.
func filled(t testing.TB, n int) *Ledger {
	ctx, db := t.Context(), testkit.SQLite(t)
	agents, err := identity.New(ctx, db, identity.Config{KeyDir: t.TempDir()})
	require.NoError(t, err)
	owner, err := agents.Owner(ctx)
	require.NoError(t, err)
	l, err := New(ctx, db, Config{Identity: agents})
	require.NoError(t, err)
	require.NoError(t, l.db.Tx(ctx, func(ctx context.Context) (err error) {
		e := Entry{Kind: "verdict", Data: []byte(`{"ok":true}`)}
		for i := 0; i < n && err == nil; i++ {
			e.seal(owner, Checkpoint{e.Seq, e.Hash}, time.Now())
			err = l.insert(ctx, e)
		}
		return err
	}))
	return l
}

func exported(t testing.TB) string {
	var export strings.Builder
	require.NoError(t, filled(t, 3).Export(t.Context(), &export))
	return export.String()
}

func TestVerifyExport(t *testing.T) {
	export := exported(t)
	lines := slices.Collect(strings.Lines(export)) // the header, a key, and three entries
	pick := func(order ...int) (s string) {
		for _, i := range order {
			s += lines[i]
		}
		return s
	}
	for text, want := range map[string]string{
		"\ufeff" + strings.ReplaceAll(export, "\n", " \r\n\r\n"): "",
		strings.ReplaceAll(export, `":`, `": `):                  "",

		pick(0, 1, 2, 4, 3):     "entry 2 was reordered",
		pick(0, 1, 2, 3, 3, 4):  "entry 2 was reordered",
		pick(0, 1, 2, 4):        "entry 2 was dropped",
		pick(0, 1, 2, 3):        "entry 3 was cut off",
		pick(0, 2, 3, 4):        "entry 1 was forged",
		pick(1, 2):              "not an export",
		export[:len(export)-20]: "entry 3 was edited: line 5",
		"":                      "it is empty",

		strings.Replace(export, `"kind"`, `"approved":true,"kind"`, 1): "entry 1 was edited",
		lines[0] + strings.Repeat("x", 3<<20):                          "a line is over",
	} {
		summary, err := VerifyExport(t.Context(), strings.NewReader(text))
		if want != "" {
			require.ErrorContains(t, err, want)
			continue
		}
		require.NoError(t, err)
		require.EqualValues(t, 3, summary.Head.Seq)
	}
}

func FuzzVerifyExport(f *testing.F) {
	f.Add([]byte(exported(f)))
	f.Fuzz(func(t *testing.T, export []byte) {
		if s, err := VerifyExport(t.Context(), bytes.NewReader(export)); err == nil {
			require.LessOrEqual(t, s.Head.Seq, int64(3), "nobody can add an entry without the key")
		}
	})
}

// BenchmarkVerifyMillion compares the live heap while a million entries verify with that for ten thousand.
func BenchmarkVerifyMillion(b *testing.B) {
	small, large := filled(b, 10_000), filled(b, 1_000_000)
	base := peakHeap(b, small)
	for b.Loop() {
		peak := peakHeap(b, large)
		b.ReportMetric(peak/(1<<20), "heap-MiB")
		b.ReportMetric(peak/base, "heap/10000")
	}
}

func peakHeap(b *testing.B, l *Ledger) (peak float64) {
	done := make(chan error)
	go func() {
		_, err := l.Verify(b.Context())
		done <- err
	}()
	for tick := time.Tick(100 * time.Millisecond); ; {
		select {
		case err := <-done:
			require.NoError(b, err)
			return peak
		case <-tick:
			var m runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&m)
			peak = max(peak, float64(m.HeapAlloc))
		}
	}
}
