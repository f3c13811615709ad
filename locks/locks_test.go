package locks_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/store/sqlite"
	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/locks"
	"github.com/picket/picket/locks/internal/lockstest"
)

func TestSQLite(t *testing.T) {
	lockstest.Run(t, func(t *testing.T) *sql.DB { return testkit.SQLite(t) })
}

func TestSQLiteProcesses(t *testing.T) {
	lockstest.RunProcesses(t, func(t *testing.T) string { return filepath.Join(t.TempDir(), "state.db") }, sqlite.Open)
}

func TestPathsAreNormalised(t *testing.T) {
	repo := testkit.NewRepo(t, map[string]string{"Makefile": "", "conf.d/a": "", "app/[id]/page.tsx": ""})
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(repo.Dir, link))
	m := must(locks.New(t.Context(), testkit.SQLite(t), locks.Config{Root: repo.Dir}))

	for _, c := range []struct{ dir, path, want string }{
		{"", "./src//a/../*.go", "src/*.go"},
		{"", repo.Dir + "/src/**", "src/**"},
		{"", link + "/src/{a,b}", "src/{a,b}"},
		{"", repo.Dir, "**"},
		{"", "conf.d", "conf.d/"},
		{"", "app/[id]/page.tsx", `app/\[id\]/page.tsx`},
		{repo.Path("app/[id]"), "*.css", `app/\[id\]/*.css`},
		{repo.Path("app"), "../Makefile", "Makefile"},
		{repo.Path("app"), ".", "app/"},
	} {
		l, err := m.Acquire(t.Context(), agent("a"), locks.Request{Dir: c.dir, Paths: []string{c.path}, Shared: true})
		require.NoError(t, err)
		require.Equal(t, []string{c.want}, l.Paths)
	}
	require.Empty(t, must(m.Conflict([]string{"Makefile"}, []string{"**/*.go"})), "it is known to be a file")
	require.Equal(t, "conf.d/x.go", must(m.Conflict([]string{"conf.d"}, []string{"**/x.go"})), "it is known to be a folder")
	require.Len(t, must(m.Covering(t.Context(), link+"/app/[id]/page.tsx")), 3)
}

func TestBadRequests(t *testing.T) {
	root := testkit.TempDir(t)
	m := must(locks.New(t.Context(), testkit.SQLite(t), locks.Config{Root: root}))
	paths := func(p ...string) locks.Request { return locks.Request{Paths: p} }
	for want, r := range map[string]locks.Request{
		"no path and no resource":        {},
		"it is empty":                    paths("ok", " "),
		"a [ with no ]":                  paths("src/[a"),
		`"a/../../b": it leads outside`:  paths("a/../../b"),
		`"/elsewhere": it leads outside`: paths("/elsewhere"),
		"outside the repository":         paths(root + "2/a"),
		`"{a,../b}": it leads outside`:   paths("{a,../b}"),
		"too complex":                    paths(strings.Repeat("{a,b}", 40)),
		"over the limit of 1000":         paths(make([]string, 1001)...),
		"a name is 1 to 256 bytes":       {Resources: []string{"a\nb"}},
		"cannot last -1s":                {Paths: []string{"a"}, TTL: -time.Second},
		"under ten years":                {Paths: []string{"a"}, TTL: 2400000 * time.Hour},
	} {
		_, err := m.Acquire(t.Context(), agent("a"), r)
		require.ErrorIs(t, err, locks.ErrInvalid, want)
		require.ErrorContains(t, err, want)
	}
	_, err := m.Acquire(t.Context(), nil, paths("a"))
	require.ErrorContains(t, err, "needs an actor")
	require.Empty(t, must(m.List(t.Context())))
}
