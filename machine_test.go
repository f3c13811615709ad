//go:build unix

package picket_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket"
	"github.com/picket/picket/dispatch"
	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity/ledger"
	"github.com/picket/picket/internal/testkit"
)

// storeAt is the configuration of a process whose environment holds only the store's address.
func storeAt(address string) picket.Config {
	return picket.Config{Getenv: func(name string) string { return map[string]string{picket.StoreVariable: address}[name] }}
}

func openWith(t *testing.T, cfg picket.Config, repo *testkit.Repo) *picket.Workspace {
	t.Helper()
	ws, err := cfg.Open(t.Context(), repo.Dir)
	require.NoError(t, err)
	t.Cleanup(func() { ws.Close() })
	return ws
}

func localOf(t *testing.T, ws *picket.Workspace) *identity.Actor {
	t.Helper()
	actor, err := ws.Identity.Local(t.Context())
	require.NoError(t, err)
	return actor
}

func cloneOf(t *testing.T, repo *testkit.Repo, flags ...string) *testkit.Repo {
	dir := testkit.TempDir(t)
	repo.Git(append([]string{"clone", "-q", "file://" + repo.Dir, dir}, flags...)...)
	return repo.At(dir)
}

func machinesJoin(t *testing.T, address string) {
	ctx, cfg := t.Context(), storeAt(address)
	home := testkit.NewRepo(t, map[string]string{"a.txt": "a\n"})
	eager, away := cloneOf(t, home), cloneOf(t, home)

	_, err := picket.MachineKey(eager.Dir)
	require.NoError(t, err)
	_, err = openWith(t, cfg, eager).Identity.Current(ctx)
	require.ErrorIs(t, err, identity.ErrUnproven, "a machine that comes before the owner does not become it")

	first, second := openWith(t, cfg, home), openWith(t, cfg, away)
	owner := localOf(t, first)
	require.True(t, owner.IsOwner())
	require.Equal(t, home.Git("rev-parse", "HEAD"), second.Key)
	_, err = second.Identity.Current(ctx)
	require.ErrorIs(t, err, identity.ErrUnproven)
	require.ErrorContains(t, err, "picket machine key")

	key, err := picket.MachineKey(away.Dir)
	require.NoError(t, err)
	_, err = second.Identity.Current(ctx)
	require.ErrorContains(t, err, "picket machine add NAME "+key)
	grant := identity.Grant{Name: "builder", Role: identity.Orchestrator}
	_, err = first.Identity.AddMachine(ctx, owner, grant, key[:20])
	require.ErrorContains(t, err, "not a machine's public key")
	_, err = first.Identity.AddMachine(ctx, owner, grant, key+"\r\n")
	require.NoError(t, err)
	_, err = first.Identity.AddMachine(ctx, owner, identity.Grant{Name: "twin", Role: identity.Worker}, key)
	require.ErrorIs(t, err, identity.ErrExists)

	machine, err := second.Identity.Current(ctx)
	require.NoError(t, err)
	require.Equal(t, "builder", machine.Name())
	_, err = second.Identity.Owner(ctx)
	require.ErrorIs(t, err, identity.ErrUnproven)
	for _, capability := range []string{identity.Allow, identity.Pause, identity.ActAs, identity.BreakLease, identity.AddMachine} {
		require.ErrorIs(t, second.Identity.Authorize(ctx, machine, capability), identity.ErrDenied)
	}
	_, err = first.Identity.As(ctx, owner, "builder")
	require.ErrorIs(t, err, identity.ErrUnproven, "the owner has no copy of its key")
	_, err = first.Identity.Rotate(ctx, owner, "builder")
	require.ErrorContains(t, err, "makes its own key")

	_, err = second.Init(ctx, machine, picket.InitOptions{})
	require.NoError(t, err, "a machine says what may run on it")
	hooked, err := second.Identity.Hooked(ctx, identity.Session{Client: "claude", ID: "s"}, "")
	require.NoError(t, err)
	require.ErrorIs(t, second.Identity.Authorize(ctx, hooked, identity.Trust), identity.ErrDenied)
	require.ErrorIs(t, second.Identity.Authorize(ctx, hooked, identity.Merge), identity.ErrDenied, "it is a worker, whatever its machine is")

	task, err := first.Dispatch.Add(ctx, owner, dispatch.Task{Title: "Shared"})
	require.NoError(t, err)
	worker, err := second.Identity.Delegate(ctx, machine, identity.Grant{Name: "w", Role: identity.Worker})
	require.NoError(t, err)
	_, err = second.Dispatch.Claim(ctx, worker, task.ID, 0)
	require.NoError(t, err)
	_, err = second.Ledger.Append(ctx, worker, ledger.Record{Kind: "note"})
	require.NoError(t, err)

	require.NoError(t, first.Identity.Revoke(ctx, owner, "builder"))
	require.ErrorIs(t, second.Identity.Check(ctx, worker), identity.ErrRevoked)
	for _, ws := range []*picket.Workspace{first, second} {
		_, err = ws.Ledger.Verify(ctx)
		require.NoError(t, err)
	}
}
