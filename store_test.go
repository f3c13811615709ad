//go:build unix

package picket_test

import (
	"context"
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/picket/picket"
	"github.com/picket/picket/dispatch"
	"github.com/picket/picket/dispatch/mail"
	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity/ledger"
	"github.com/picket/picket/internal/store"
	"github.com/picket/picket/internal/store/sqlite"
	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/locks"
)

// busyRepo has a session under way, and a little of everything in its SQLite store.
func busyRepo(t *testing.T, content string) (*hooked, *picket.Workspace) {
	ctx := t.Context()
	h := &hooked{Repo: repoOf(t, content), t: t, cfg: storeAt("")}
	h.fire(fields{"hook_event_name": "SessionStart", "source": "startup"})
	h.fire(fields{"hook_event_name": "UserPromptSubmit", "prompt": "Écris b.txt"})
	h.write("b.txt", "b\n")
	h.stop("I created c.txt.")
	ws := openWith(t, h.cfg, h.Repo)
	owner, worker := localOf(t, ws), workerOf(t, ws, "w")
	got(ws.Dispatch.AddPlan(ctx, owner, append([]dispatch.Task{{ID: "a", Title: "First", Scope: []string{"src"}}},
		slices.Repeat([]dispatch.Task{{Title: "Then", After: []string{"a"}}}, 120)...)))
	got(ws.Dispatch.Claim(ctx, worker, "a", 0))
	got(ws.Dispatch.Mail.Ask(ctx, worker, "deploy "+content, 0))
	return h, ws
}

// dump returns every row of a SQLite store, but for the counter of tokens, which may only rise.
func dump(t *testing.T, path string) (rows []string) {
	pool := got(sqlite.Open(path))
	defer pool.Close()
	db := store.New(pool, "")
	for _, table := range got(store.All(t.Context(), db, store.One[string], `SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'picket%' AND name NOT LIKE '%counters'`)) {
		columns := got(store.All(t.Context(), db, store.One[string], `SELECT 'quote("' || name || '")' FROM pragma_table_info(?)`, table))
		rows = append(rows, got(store.All(t.Context(), db, store.One[string], `SELECT '`+table+`' || `+strings.Join(columns, " || ',' || ")+` FROM `+table))...)
	}
	slices.Sort(rows)
	return rows
}

func copyThereAndBack(t *testing.T, address string) {
	ctx, there := t.Context(), picket.CopyOptions{Store: address}
	// A neighbour has the same numbers for its rows.
	next, neighbour := busyRepo(t, "neighbour")
	got(neighbour.CopyStore(ctx, localOf(t, neighbour), there))

	h, local := busyRepo(t, "ours")
	owner, file := localOf(t, local), h.Path(".git/picket/state.db")
	_, err := local.CopyStore(ctx, got(local.Identity.As(ctx, owner, "w")), there)
	require.ErrorIs(t, err, identity.ErrDenied)
	_, err = local.CopyStore(ctx, owner, picket.CopyOptions{Store: address, Workspace: next.Git("rev-parse", "HEAD"), Replace: true})
	require.ErrorIs(t, err, identity.ErrUnproven)
	before, entries := dump(t, file), got(local.Ledger.Verify(ctx)).Head.Seq
	require.Equal(t, entries, got(local.CopyStore(ctx, owner, there)).Entries)
	_, err = local.CopyStore(ctx, owner, there)
	require.ErrorIs(t, err, fs.ErrExist)

	shared := openWith(t, storeAt(address), h.Repo)
	got(local.Ledger.Append(ctx, owner, ledger.Record{Kind: "left behind"}))
	back := got(shared.CopyStore(ctx, localOf(t, shared), picket.CopyOptions{}))
	require.Equal(t, before, dump(t, file))
	require.Len(t, dump(t, filepath.Join(back.SetAside, "state.db")), len(before)+1, "what was replaced is kept")

	// The session, the lease and the request carry on there, and new rows come after them.
	h.cfg = storeAt(address)
	require.False(t, h.stop("I created b.txt.").Get("decision").Exists())
	require.Equal(t, "block", h.stop("I created d.txt.").Get("decision").Str)
	_, err = shared.Locks.Acquire(ctx, owner, onPaths("src"))
	require.ErrorAs(t, err, new(*locks.HeldError))
	lease := got(shared.Locks.Acquire(ctx, owner, onPaths("docs")))
	require.Greater(t, lease.Token, got(shared.Locks.List(ctx))[0].Token)
	require.Equal(t, "deploy ours", got(shared.Dispatch.Mail.Grant(ctx, owner, 1, "")).Action)

	got(neighbour.Backup(ctx, localOf(t, neighbour), next.Path("was.db")))
	neighbour = openWith(t, storeAt(address), next.Repo)
	got(neighbour.Backup(ctx, localOf(t, neighbour), next.Path("is.db")))
	require.Equal(t, dump(t, next.Path("was.db")), dump(t, next.Path("is.db")))

	got(shared.CopyStore(ctx, owner, picket.CopyOptions{}))
	require.Greater(t, got(local.Locks.Acquire(ctx, owner, onPaths("web"))).Token, lease.Token)
	require.Equal(t, got(shared.Ledger.Verify(ctx)), got(local.Ledger.Verify(ctx)))
	there.Replace = true
	got(local.CopyStore(ctx, owner, there))
	require.Len(t, got(shared.Locks.List(ctx)), 3)
}

func TestBackupWhileAgentsWork(t *testing.T) { backupWhileAgentsWork(t, "") }

func backupWhileAgentsWork(t *testing.T, address string) {
	ctx, cfg, repo := t.Context(), storeAt(address), repoOf(t, "a")
	ws, path := openWith(t, cfg, repo), filepath.Join(t.TempDir(), "backup.db")
	owner := localOf(t, ws)
	working, stop := context.WithCancel(ctx)
	defer stop()
	g, begun := new(errgroup.Group), make(chan bool, 1)
	g.Go(func() (err error) {
		// Each of these writes to three tables at once.
		for i := 0; err == nil && working.Err() == nil; i++ {
			if _, err = ws.Identity.Delegate(ctx, owner, identity.Grant{Name: fmt.Sprint("w", i), Role: identity.Worker}); i == 0 {
				close(begun)
			}
		}
		return err
	})
	<-begun
	backup := got(ws.Backup(ctx, owner, path))
	stop()
	require.NoError(t, g.Wait())
	_, err := ws.Backup(ctx, owner, path)
	require.ErrorIs(t, err, fs.ErrExist)

	got(ws.Dispatch.Mail.Send(ctx, owner, mail.Draft{To: "w0", Text: "After the backup"}))
	lost := got(ws.Locks.Acquire(ctx, owner, onPaths("src")))
	require.DirExists(t, got(cfg.RestoreStore(ctx, repo.Dir, path)).SetAside)
	require.Greater(t, got(ws.Locks.Acquire(ctx, owner, onPaths("src"))).Token, lost.Token)
	require.Len(t, got(ws.Identity.Agents(ctx)), int(backup.Entries)+1)
	require.Len(t, got(ws.Identity.Keys(ctx)), int(backup.Entries)+1)
	require.Empty(t, got(ws.Dispatch.Mail.Inbox(ctx, "w0")))
	require.Equal(t, backup.Entries+1, got(ws.Ledger.Verify(ctx)).Head.Seq)
}

func TestAStoreThatCannotBeWrittenSaysWhy(t *testing.T) {
	for option, remedy := range map[string]string{"mode=ro": "cannot be written", "_pragma=max_page_count(1)": "disk is full"} {
		repo := testkit.NewRepo(t, nil)
		ws := openWith(t, storeAt(""), repo)
		owner := localOf(t, ws)
		db := got(sql.Open("sqlite", "file:"+repo.Path(".git/picket/state.db")+"?"+option))
		defer db.Close()
		cramped := openWith(t, picket.Config{DB: db, Workspace: "default"}, repo)
		_, err := cramped.Dispatch.Add(t.Context(), owner, dispatch.Task{Title: "Long", Brief: strings.Repeat("x", 30_000)})
		require.Contains(t, picket.StoreRemedy(err), remedy, "%v", err)
		require.Empty(t, got(ws.Dispatch.Tasks(t.Context(), dispatch.TaskQuery{})))
	}
	require.Empty(t, picket.StoreRemedy(os.ErrPermission))
}
