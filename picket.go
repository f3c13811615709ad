// Package picket checks what coding agents claim to have done.
//
// [Open] reads a repository's picket.yaml and wires the other packages into a
// [Workspace]. Each of them also works alone: identity says who acts, locks who may
// touch what, integrity what really happened, and sentinels runs the detectors.
package picket

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/picket/picket/dispatch"
	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity"
	"github.com/picket/picket/integrity/ledger"
	"github.com/picket/picket/internal/git"
	"github.com/picket/picket/internal/store"
	"github.com/picket/picket/internal/store/sqlite"
	"github.com/picket/picket/locks"
	"github.com/picket/picket/sentinels"
	"github.com/picket/picket/sentinels/builtin"
)

var (
	// ErrNoRepository marks a directory that is in no git checkout.
	ErrNoRepository = git.ErrNoRepository
	// ErrStoreTooNew marks a store that a later version of Picket has written. It is left untouched.
	ErrStoreTooNew = store.ErrTooNew
)

// Config says how to open a [Workspace]. Its zero value is what [Open] uses.
type Config struct {
	// Lenient opens a workspace whose picket.yaml has a mistake, with the default policy.
	Lenient bool
	// Observe, if set, is told of each change of a worker's state that this Workspace makes.
	Observe func(dispatch.Worker)
	// Now defaults to [time.Now], Getenv to [os.Getenv], and Logger to one that discards.
	Now    func() time.Time
	Getenv func(string) string
	Logger *slog.Logger
}

// Workspace is one repository and Picket's state for it, which all its worktrees
// share. It is safe for concurrent use.
type Workspace struct {
	// Root is the top of the checkout that was opened.
	Root string

	Identity  *identity.Registry
	Ledger    *ledger.Ledger
	Locks     *locks.Manager
	Integrity *integrity.Recorder
	Sentinels *sentinels.Host
	Dispatch  *dispatch.Dispatcher

	cfg   Config
	repo  *git.Repo
	state string // the folder of the store, keys and trees
	db    *sql.DB

	ignoreCase func() bool

	mu      sync.Mutex
	loaded  map[string]sentinels.Plugin // those in the host that came from a policy
	trusted *Policy                     // set by TrustRevision
}

// Open opens the workspace of the repository that dir is in. It needs no earlier set-up.
func Open(ctx context.Context, dir string) (*Workspace, error) { return Config{}.Open(ctx, dir) }

// Open is like the function [Open], with these settings.
func (c Config) Open(ctx context.Context, dir string) (*Workspace, error) {
	if _, err := os.Stat(filepath.Clean(dir)); err != nil {
		return nil, err
	}
	repo, err := git.Find(dir)
	if err != nil {
		return nil, err
	}
	ws := &Workspace{Root: repo.Root, cfg: c.withDefaults(), repo: repo, state: stateDir(repo), loaded: map[string]sentinels.Plugin{}}
	policy, err := ws.Policy()
	if err != nil && c.Lenient {
		policy, err = ParsePolicy(nil)
	}
	if err != nil {
		return nil, err
	}
	if ws.db, err = sqlite.Open(ws.storePath()); err == nil {
		err = ws.wire(ctx, policy)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the store %s: %w", ws.storePath(), err), ws.Close())
	}
	return ws, nil
}

func (c Config) withDefaults() Config {
	if c.Now == nil {
		c.Now = time.Now
	}
	if c.Getenv == nil {
		c.Getenv = os.Getenv
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	return c
}

func stateDir(repo *git.Repo) string { return filepath.Join(repo.CommonDir, "picket") }

func (ws *Workspace) storePath() string { return filepath.Join(ws.state, "state.db") }

// wire builds the subsystems.
func (ws *Workspace) wire(ctx context.Context, _ Policy) (err error) {
	now, log := ws.cfg.Now, ws.cfg.Logger
	if err := ws.wireAccess(ctx); err != nil {
		return err
	}
	ws.Integrity, err = integrity.New(ctx, ws.db, integrity.Config{Identity: ws.Identity, Ledger: ws.Ledger, Objects: filepath.Join(ws.state, "objects"), Now: now})
	if err != nil {
		return err
	}
	if err := ws.wireDispatch(ctx); err != nil {
		return err
	}
	ws.Sentinels, err = sentinels.New(sentinels.Config{StateDir: filepath.Join(ws.state, "plugins"), Now: now, Logger: log,
		Plugins: []sentinels.Plugin{{Name: builtinPlugin, Sentinels: builtin.All(), Command: builtin.Command()}}})
	return err
}

// Close ends the workspace's plugins and closes its store.
func (ws *Workspace) Close() error {
	var errs []error
	if ws.Sentinels != nil {
		errs = append(errs, ws.Sentinels.Close())
	}
	if ws.db != nil {
		errs = append(errs, ws.db.Close())
	}
	return errors.Join(errs...)
}

// Policy reads picket.yaml as it is now. Without one, the defaults hold.
func (ws *Workspace) Policy() (Policy, error) {
	data, err := ws.policyText()
	if err != nil {
		return Policy{}, err
	}
	return ParsePolicy(data)
}

// policyText falls back on the policy that `init --local` keeps out of the checkout.
func (ws *Workspace) policyText() ([]byte, error) {
	data, err := readSmall(filepath.Join(ws.Root, PolicyFile))
	if data == nil && err == nil {
		return readSmall(filepath.Join(ws.state, PolicyFile))
	}
	return data, err
}

// readSmall reads a settings file. One that does not exist is nil.
func readSmall(path string) ([]byte, error) {
	const limit = 4 << 20
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > limit:
		return nil, fmt.Errorf("%s is not a plain file of at most %d MiB", path, limit>>20)
	}
	return os.ReadFile(path)
}
