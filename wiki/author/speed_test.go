package author_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/author"
)

// BenchmarkPremium compares a premium run, whose model answers at once, with one full lint of the same 5,000 pages.
func BenchmarkPremium(b *testing.B) {
	const pages = 5000
	dir, cfg := b.TempDir(), wiki.Config{CacheDir: b.TempDir()}
	random := rand.New(rand.NewPCG(1, 2))
	zipf := rand.NewZipf(random, 1.1, 2, 50_000)
	words := func(n int) string {
		list := make([]string, n)
		for i := range list {
			for k := zipf.Uint64() + 16; k > 0; k /= 80 {
				list[i] += string("bcdfghklmnprstvz"[k%16]) + string("aeiou"[k/16%5])
			}
		}
		return strings.Join(list, " ")
	}
	for n := range pages {
		page := fmt.Sprintf("---\ntitle: %s %d\n---\n", words(3), n)
		for range 4 {
			page += fmt.Sprintf("\n## %s\n\nA %s [[page-%d]] %s. The harbour %s is %d.\n", words(2), words(30), random.IntN(pages), words(30), words(8), random.IntN(999))
		}
		file := filepath.Join(dir, fmt.Sprintf("page-%d.md", n))
		require.NoError(b, os.WriteFile(file, []byte(page), 0o666))
		require.NoError(b, os.Chtimes(file, time.Time{}, time.Now().Add(-time.Hour)))
	}
	// Each run opens the wiki anew, as a command does.
	timed := func(f func(w *wiki.Wiki) error) time.Duration {
		start := time.Now()
		w, err := wiki.Open(b.Context(), dir, cfg)
		require.NoError(b, err)
		defer w.Close()
		require.NoError(b, f(w))
		return time.Since(start)
	}
	timed(func(w *wiki.Wiki) error {
		_, err := w.Ingest(b.Context(), actor, []string{sources}, wiki.IngestOptions{SnapshotOnly: true})
		return err
	})
	var lint, run time.Duration
	for b.Loop() {
		lint += timed(func(w *wiki.Wiki) error { _, err := w.Lint(b.Context(), wiki.LintOptions{}); return err })
		run += timed(func(w *wiki.Wiki) error {
			a, err := author.New(w, (&script{}).config())
			require.NoError(b, err)
			r, err := a.Generate(b.Context(), actor, trust, author.Options{Tier: "premium"})
			require.NoError(b, err)
			require.True(b, r.Created)
			return os.Remove(filepath.Join(dir, r.ID+".md"))
		})
	}
	b.ReportMetric(lint.Seconds()/float64(b.N), "s/lint")
	b.ReportMetric(run.Seconds()/float64(b.N), "s/run")
	b.ReportMetric(float64(run)/float64(lint), "run/lint")
}
