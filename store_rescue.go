package picket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity/ledger"
	"github.com/picket/picket/internal/atomicfile"
	"github.com/picket/picket/internal/plainfile"
	"github.com/picket/picket/internal/resident"
	"github.com/picket/picket/internal/store"
)

var errDamaged = errors.New("the store is damaged")

// SQLite's result codes.
const (
	sqliteReadOnly, sqliteIO, sqliteCorrupt   = 8, 10, 11
	sqliteFull, sqliteCannotOpen, sqliteAlien = 13, 14, 26
)

func sqliteCode(err error) int {
	var coded interface{ Code() int }
	if errors.As(err, &coded) {
		return coded.Code() & 0xff
	}
	return 0
}

func damaged(err error) bool {
	return errors.Is(err, errDamaged) || sqliteCode(err) == sqliteCorrupt || sqliteCode(err) == sqliteAlien
}

// StoreRemedy says what to do about an error that comes from a store which is damaged,
// read-only, full or out of reach. For any other error it returns "".
func StoreRemedy(err error) string {
	var state string
	if pg := interface{ SQLState() string }(nil); errors.As(err, &pg) {
		state = pg.SQLState()
	}
	const readOnly, diskFull, badPassword, badLogin, noDatabase, noSchema, forbidden = "25006", "53100", "28P01", "28000", "3D000", "3F000", "42501"
	switch code := sqliteCode(err); {
	case damaged(err):
		return "The store is damaged. Run `picket store restore FILE` with a backup, or `picket store reset` to set it aside and start a new record."
	case code == sqliteFull || code == sqliteIO || errors.Is(err, syscall.ENOSPC) || state == diskFull:
		return "The store's disk is full or failing. Make room on it; what was recorded is safe."
	case code == sqliteReadOnly || code == sqliteCannotOpen || errors.Is(err, syscall.EROFS):
		return "The store cannot be written. See that you may write to the folder picket under .git, and to the files in it."
	case state == readOnly:
		return "The database is read-only. Name the primary server, not a replica."
	case state == badPassword || state == badLogin:
		return "Check the user and password in the store's URL, PGPASSWORD or ~/.pgpass."
	case state == noDatabase || state == noSchema || state == forbidden:
		return "Create the database and schema that the store's URL names, and let its user create tables there."
	case errors.Is(err, ErrStoreUnreachable):
		return "See that the server runs and that the store's URL is right."
	}
	return ""
}

// probe proves that the store is whole and can be written.
func (ws *Workspace) probe(ctx context.Context) error {
	// The store's log may have room for a small write on a disk that has none for a verdict.
	scratch := filepath.Join(ws.state, "probe")
	defer os.Remove(scratch)
	if err := atomicfile.Write(scratch, make([]byte, 256<<10), 0o600); err != nil {
		return err
	}
	db := ws.store()
	if !db.Postgres() {
		var verdict string
		if err := db.Row(ctx, `PRAGMA quick_check(1)`).Scan(&verdict); err != nil {
			return err
		} else if verdict != "ok" {
			return fmt.Errorf("%w: %s", errDamaged, verdict)
		}
	}
	_, err := db.Exec(ctx, `UPDATE picket_schema SET version = version`)
	return err
}

// A rescue is a workspace for a command that must work although its store does not.
type rescue struct {
	*Workspace
	at place
	// fault is why the store cannot be used. Without one, actor has been authorized.
	fault error
	actor *identity.Actor
}

// rescue asks the store whether this process has a capability. If the store cannot
// say, it is enough that the process shows no sign of being an agent's.
func (c Config) rescue(ctx context.Context, dir, capability string) (r rescue, err error) {
	if r.Workspace, err = c.find(dir); err != nil {
		return r, err
	}
	ctx = store.WithPatience(ctx, hookPatience)
	trust, _ := r.readTrust() // Then the clone's own store is all that can be known.
	r.at, _ = r.place(trust)
	if r.fault = r.open(ctx, r.at, trust); r.fault == nil {
		if r.actor, r.fault = r.Identity.Current(ctx); r.fault == nil {
			r.fault = cmp.Or(r.Identity.Authorize(ctx, r.actor, capability), r.probe(ctx))
		}
	}
	r.fault = cmp.Or(r.authorizeAtHome(ctx, trust, capability), r.fault)
	switch {
	case errors.Is(r.fault, identity.ErrDenied):
		err = r.fault
	case r.fault != nil && identity.UnderAgent(r.cfg.Getenv):
		err = fmt.Errorf("%w: this runs under an agent, and is for the person to do in a terminal of their own (%w)", identity.ErrDenied, r.fault)
	default:
		return r, nil
	}
	return r, errors.Join(err, r.Close())
}

// Uninstall is [Workspace.Uninstall] for whoever runs this process, and works also when the store does not.
func (c Config) Uninstall(ctx context.Context, dir string) (Setup, error) {
	r, err := c.rescue(ctx, dir, identity.Trust)
	if err != nil {
		return Setup{}, err
	}
	defer r.Close()
	if r.fault != nil {
		return r.unfit(ctx)
	}
	return r.Uninstall(ctx, r.actor)
}

// ResetStore moves the clone's own SQLite store, damaged or not, into the folder that it
// returns. A new record starts, and the hooks and the owner's trust stay. Only the owner may.
func (c Config) ResetStore(ctx context.Context, dir string) (setAside string, err error) {
	r, err := c.rescue(ctx, dir, identity.ManageStore)
	if err != nil {
		return "", err
	}
	_ = r.Close() // It is on its way out.
	switch {
	case errors.Is(r.fault, ErrStoreTooNew):
		return "", r.fault
	case r.at.Store != "" || c.DB != nil:
		return "", errors.New("only a clone's own SQLite store can be reset; in a shared one, start anew under another `workspace`")
	}
	return r.setAside()
}

func (ws *Workspace) setAside() (string, error) {
	resident.Stop(ws.state)
	dir, err := ws.aside()
	// The log goes first, since a new store would take one that was left for its own.
	for _, path := range []string{ws.storePath() + "-wal", ws.storePath() + "-shm", ws.checkpointPath(), ws.storePath()} {
		if err == nil {
			if err = os.Rename(path, filepath.Join(dir, filepath.Base(path))); errors.Is(err, fs.ErrNotExist) {
				err = nil
			}
		}
	}
	return dir, err
}

// RestoreStore puts a file from [Workspace.Backup] in place of the workspace, which is set
// aside and may be damaged. It needs the key of the backup's owner, and the ledger records it.
func (c Config) RestoreStore(ctx context.Context, dir, path string) (Transfer, error) {
	r, err := c.rescue(ctx, dir, identity.ManageStore)
	if err != nil {
		return Transfer{}, err
	}
	ws := r.Workspace
	defer func() { ws.Close() }()
	if r.fault != nil && (ws.Key != "" || r.at.Store != "" || !damaged(r.fault) && !errors.Is(r.fault, identity.ErrUnproven)) {
		return Transfer{}, r.fault
	}
	scratch, err := os.MkdirTemp(ws.state, "restoring-")
	if err != nil {
		return Transfer{}, err
	}
	defer os.RemoveAll(scratch)
	backup, err := ws.readBackup(ctx, path, filepath.Join(scratch, "state.db"))
	if err != nil {
		// The cause is not wrapped, or it would pass for a fault of the store.
		return Transfer{}, fmt.Errorf("%s cannot be restored, and nothing was changed: %s", path, err.Error())
	}
	defer backup.Close()

	data := map[string]any{}
	if pin, _ := plainfile.Settings(ws.checkpointPath()); pin != nil {
		data["replaced"], _ = ledger.ParseCheckpoint(pin)
	}
	var setAside string
	if r.fault != nil {
		_ = ws.Close() // It is on its way out.
		if setAside, err = ws.setAside(); err == nil {
			ws, err = ws.sibling(ctx, place{})
		}
		if err != nil {
			return Transfer{}, err
		}
	}
	t, err := ws.replace(ctx, backup, nil, true)
	if t.SetAside = cmp.Or(setAside, t.SetAside); err != nil {
		return t, err
	}
	owner, err := ws.Identity.Owner(ctx)
	if err == nil {
		_, err = ws.Ledger.Append(ctx, owner, ledger.Record{Kind: "store.restore", Subject: filepath.Base(path), Data: data})
	}
	return t, err
}

// readBackup opens a copy of a backup, since opening may migrate it, and proves it whole and ours.
func (ws *Workspace) readBackup(ctx context.Context, path, scratch string) (*Workspace, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	out, err := os.Create(scratch)
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(out, in)
	if err := cmp.Or(err, out.Close()); err != nil {
		return nil, err
	}
	backup, err := ws.inFile(ctx, scratch)
	if err != nil {
		return nil, err
	}
	if _, err = backup.Identity.Agent(ctx, identity.Owner); errors.Is(err, identity.ErrNotFound) {
		err = errors.New("it holds no workspace")
	} else {
		_, errOwner := backup.Identity.Owner(ctx)
		_, errLedger := backup.Ledger.Verify(ctx)
		err = cmp.Or(backup.probe(ctx), errOwner, errLedger)
	}
	if err != nil {
		return nil, errors.Join(err, backup.Close())
	}
	return backup, nil
}
