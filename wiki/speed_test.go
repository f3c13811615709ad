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

// A timer runs commands with a home of their own, and keeps the most memory that one took.
type timer struct {
	b    *testing.B
	home string
	peak float64 // In MB.
}

func (t *timer) run(args ...string) float64 {
	cmd := exec.Command(args[0], args[1:]...)
	// Output goes to a pipe, since grep stops at its first match if it goes to /dev/null.
	cmd.Env, cmd.Stdout = []string{"HOME=" + t.home, "LANG=C.UTF-8"}, new(strings.Builder)
	start := time.Now()
	require.NoError(t.b, cmd.Run())
	took, bytes := time.Since(start), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" {
		bytes *= 1024
	}
	t.peak = max(t.peak, bytes/1e6)
	return took.Seconds()
}

// inTurn calls each function n times, one after another, and returns their median results.
func inTurn(n int, fs ...func() float64) (medians []float64) {
	results := make([][]float64, len(fs))
	for range n {
		for i, f := range fs {
			results[i] = append(results[i], f())
		}
	}
	for _, all := range results {
		medians = append(medians, slices.Sorted(slices.Values(all))[n/2])
	}
	return medians
}

// BenchmarkRunner measures whole runs of the command, each in turn with its baseline.
// Growth is the time for a page, against that at 5,000 pages.
func BenchmarkRunner(b *testing.B) {
	runner, grep := testkit.Picket(b), testkit.Program(b, "grep")
	var small map[string]float64
	for _, size := range []struct{ pages, repeats int }{{5000, 5}, {50000, 1}} {
		b.Run(fmt.Sprint(size.pages), func(b *testing.B) {
			dir, t := b.TempDir(), &timer{b: b}
			generate(b, dir, size.pages)
			wiki := func(args ...string) func() float64 {
				return func() float64 { return t.run(append([]string{runner, "wiki", "--root", dir}, args...)...) }
			}
			for b.Loop() {
				index := inTurn(size.repeats, func() float64 {
					t.home = b.TempDir()
					return wiki("search", "tide")()
				}, func() float64 { return bareIndex(b, dir).Seconds() })
				b.ReportMetric(index[0]/index[1], "index/fts5")
				// grep is quickest with a common word, which is where an index is slowest.
				for name, words := range map[string][]string{"common": {word(5), word(20), word(60)}, "rare": {word(5000)}} {
					search := inTurn(21, wiki("search", strings.Join(words, " ")), func() float64 { return t.run(grep, "-ril", words[0], dir) })
					b.ReportMetric(search[0]/search[1], name+"/grep")
					b.ReportMetric(1e3*search[0], name+"-ms")
				}
				perPage := map[string]float64{"index": index[0] / float64(size.pages), "lint": inTurn(max(3, size.repeats), wiki("lint"))[0] / float64(size.pages)}
				for name, took := range perPage {
					if b.ReportMetric(1e6*took, name+"-µs/page"); size.pages > 5000 && small != nil {
						b.ReportMetric(took/small[name], name+"-growth")
					}
				}
				if size.pages == 5000 {
					small = perPage
				}
				b.ReportMetric(t.peak, "peak-MB")
			}
		})
	}
}
