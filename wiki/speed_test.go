//go:build unix

package wiki_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/store/sqlite"
	"github.com/picket/picket/internal/testkit"
)

// word returns the nth word of a made-up language.
func word(n uint64) string {
	s := ""
	for n += 16; n > 0; n /= 80 {
		s += string("bcdfghklmnprstvz"[n%16]) + string("aeiou"[n/16%5]) + "r"[:n%2]
	}
	return s
}

// generate writes pages of about 2 kB, with frontmatter, headings, links and a natural spread of words.
func generate(b *testing.B, dir string, pages int) {
	random := rand.New(rand.NewPCG(1, 2))
	zipf := rand.NewZipf(random, 1.1, 2, 100_000)
	words := func(n int) string {
		list := make([]string, n)
		for i := range list {
			list[i] = word(zipf.Uint64())
		}
		return strings.Join(list, " ")
	}
	for n := range pages {
		page := fmt.Sprintf("---\ntitle: %s %d\ntype: concept\nupdated: 2026-03-04\ntags: [%s, %s]\n---\n", words(3), n, words(1), words(1))
		for range 4 {
			page += fmt.Sprintf("\n## %s\n\nA %s [[page-%d]] %s. The %s is %d %s.\n", words(2), words(30), random.IntN(pages), words(30), words(8), random.IntN(999), words(8))
		}
		put(b, filepath.Join(dir, fmt.Sprintf("part-%d/page-%d.md", n%20, n)), page)
	}
}

// bareIndex times inserting the pages, already read, into a plain FTS5 table.
func bareIndex(b *testing.B, dir string) (took time.Duration) {
	db, err := sqlite.Open(filepath.Join(b.TempDir(), "bare.db"))
	require.NoError(b, err)
	defer db.Close()
	_, err = db.Exec(`CREATE VIRTUAL TABLE pages USING fts5(text, tokenize='porter unicode61')`)
	require.NoError(b, err)
	tx, err := db.Begin()
	require.NoError(b, err)
	insert, err := tx.Prepare(`INSERT INTO pages VALUES (?)`)
	require.NoError(b, err)
	files, _ := filepath.Glob(filepath.Join(dir, "*/*.md"))
	for _, file := range files {
		page, _ := os.ReadFile(file)
		start := time.Now()
		_, err := insert.Exec(string(page))
		took += time.Since(start)
		require.NoError(b, err)
	}
	start := time.Now()
	require.NoError(b, tx.Commit())
	return took + time.Since(start)
}

// BenchmarkRunner measures whole runs of the command, each beside its baseline.
func BenchmarkRunner(b *testing.B) {
	runner, grep := testkit.Picket(b), testkit.Program(b, "grep")
	for _, pages := range []int{5000, 50000} {
		b.Run(fmt.Sprint(pages), func(b *testing.B) {
			dir, home, peak := b.TempDir(), "", 0.0
			generate(b, dir, pages)
			run := func(args ...string) time.Duration {
				cmd := exec.Command(args[0], args[1:]...)
				// Output goes to a pipe, since grep stops at its first match if it goes to /dev/null.
				cmd.Env, cmd.Stdout = []string{"HOME=" + home, "LANG=C.UTF-8"}, new(strings.Builder)
				start := time.Now()
				require.NoError(b, cmd.Run())
				took, bytes := time.Since(start), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
				if runtime.GOOS != "darwin" {
					bytes *= 1024
				}
				peak = max(peak, bytes/1e6)
				return took
			}
			median := func(times []time.Duration) float64 {
				return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
			}
			for b.Loop() {
				home = b.TempDir()
				first := run(runner, "wiki", "--root", dir, "search", "tide")
				b.ReportMetric(first.Seconds()/bareIndex(b, dir).Seconds(), "index/fts5")
				b.ReportMetric(1e6*first.Seconds()/float64(pages), "index-µs/page")
				// grep is quickest with a common word, which is where an index is slowest.
				for name, words := range map[string][]string{"common": {word(5), word(20), word(60)}, "rare": {word(5000)}} {
					var ours, theirs []time.Duration
					for range 21 {
						ours = append(ours, run(runner, "wiki", "--root", dir, "search", strings.Join(words, " ")))
						theirs = append(theirs, run(grep, "-ril", words[0], dir))
					}
					b.ReportMetric(median(ours)/median(theirs), name+"/grep")
					b.ReportMetric(1e3*median(ours), name+"-ms")
				}
				b.ReportMetric(1e6*run(runner, "wiki", "--root", dir, "lint").Seconds()/float64(pages), "lint-µs/page")
				b.ReportMetric(peak, "peak-MB")
			}
		})
	}
}
