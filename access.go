package picket

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/integrity/ledger"
	"github.com/picket/picket/internal/git"
	"github.com/picket/picket/internal/yamlfile"
	"github.com/picket/picket/locks"
	"github.com/picket/picket/sentinels/hooks"
)

// wireAccess builds what says who acts and who may touch what, and the ledger that both write to.
func (ws *Workspace) wireAccess(ctx context.Context, trust trustFile) (err error) {
	ignoreCase := sync.OnceValue(func() bool {
		value, _ := ws.repo.Run(context.WithoutCancel(ctx), "config", "--type=bool", "core.ignoreCase")
		return value == "true"
	})
	ws.ignoreCase = ignoreCase
	accepted := trust.roles()
	ws.Identity, err = identity.New(ctx, ws.db, identity.Config{
		KeyDir: keyDir(ws.repo), Roles: accepted.Roles, EnrolAs: accepted.EnrolAs,
		IgnoreCase: ignoreCase, Getenv: ws.cfg.Getenv, Workspace: ws.Key, Now: ws.clock,
		Record: func(ctx context.Context, by *identity.Actor, kind string, agent identity.Agent) error {
			_, err := ws.Ledger.Append(ctx, by, ledger.Record{Kind: kind, Subject: agent.Name, Data: agent})
			return err
		},
	})
	if err != nil {
		return err
	}
	ws.Ledger, err = ledger.New(ctx, ws.db, ledger.Config{
		Identity: ws.Identity, Checkpoint: ws.checkpointPath(), Workspace: ws.Key, Now: ws.clock, Logger: ws.cfg.Logger,
	})
	if err != nil {
		return err
	}
	ws.Locks, err = locks.New(ctx, ws.db, locks.Config{
		Root: ws.Root, IgnoreCase: ignoreCase, Authorize: ws.Identity.Authorize, Workspace: ws.Key, Now: ws.clock,
		RecordBreak: func(ctx context.Context, by locks.Actor, broken locks.Lease, reason string) error {
			actor, _ := by.(*identity.Actor)
			_, err := ws.Ledger.Append(ctx, actor, ledger.Record{Kind: identity.BreakLease, Subject: broken.ID, Data: map[string]any{"lease": broken, "reason": reason}})
			return err
		},
	})
	return err
}

// MachineKey returns the public key by which the clone that dir is in can join a shared
// store, and makes the pair on the first call. The owner passes it to
// [identity.Registry.AddMachine]. It needs no store, and the private key stays in the clone.
func MachineKey(dir string) (string, error) {
	repo, err := git.Find(dir)
	if err != nil {
		return "", err
	}
	return identity.MachineKey(keyDir(repo))
}

func keyDir(repo *git.Repo) string { return filepath.Join(stateDir(repo), "keys") }

// roles reads the policy that the owner accepted last, since an agent can edit the working one.
func (t trustFile) roles() Policy {
	if !bytes.Contains(t.Policy, []byte("rol")) && !bytes.ContainsRune(t.Policy, 0) {
		return Policy{} // This spares most hooks a parse. UTF-16 has zero bytes.
	}
	policy, _ := ParsePolicy(t.Policy)
	return policy
}

func (p Policy) validateRoles(file *yamlfile.File) error {
	for _, name := range sortedKeys(p.Roles) {
		if err := identity.CheckRoles(map[string][]string{name: p.Roles[name]}, ""); err != nil {
			return file.Errorf([]string{"roles", name}, "%v", err)
		}
	}
	if err := identity.CheckRoles(p.Roles, p.EnrolAs); err != nil {
		return file.Errorf([]string{"enrol_as"}, "%v", err)
	}
	// An agent whose work cannot be recorded would never be checked.
	if own, ok := p.Roles[p.EnrolAs]; p.EnrolAs == identity.Guardian || ok && !slices.Contains(own, identity.RecordWork) {
		return file.Errorf([]string{"enrol_as"}, "the role of hooked agents needs the capability %s", identity.RecordWork)
	}
	return nil
}

// leases is the sentinels' service of that name, for one event.
func (ws *Workspace) leases(e event.Event) func(context.Context, []string) ([]event.Lease, error) {
	return func(ctx context.Context, paths []string) ([]event.Lease, error) {
		repo, err := git.Find(e.Root)
		if e.Root == "" || err != nil || repo.CommonDir != ws.repo.CommonDir {
			return nil, event.ErrUnavailable
		}
		var found []event.Lease
		for _, path := range paths {
			inside := true
			if filepath.IsAbs(path) {
				path, inside = repo.Rel(path)
			}
			if !inside {
				continue
			}
			held, err := ws.Locks.Covering(ctx, path)
			if err != nil {
				return nil, err
			}
			for _, l := range held {
				down, errDown := ws.worksFor(ctx, e.Agent, l.Holder)
				up, errUp := ws.worksFor(ctx, l.Holder, e.Agent)
				if err := errors.Join(errDown, errUp); err != nil {
					return nil, err
				}
				found = append(found, event.Lease{ID: l.ID, Path: path, Holder: l.Holder, Own: down || up,
					Shared: l.Shared, Reason: l.Reason, Since: l.Since, Expires: l.Expires})
			}
		}
		return found, nil
	}
}

// worksFor reports whether helper is agent, or a sub-agent or client that was started from within it.
func (ws *Workspace) worksFor(ctx context.Context, helper, agent string) (bool, error) {
	if helper == agent || helper == "" || agent == identity.Owner {
		return helper == agent, nil
	}
	chain, err := ws.Identity.Lineage(ctx, helper)
	if errors.Is(err, identity.ErrNotFound) { // A lease can outlast its holder's session.
		return false, nil
	}
	for _, a := range chain {
		if a.Name == agent || a.Client == "" {
			return a.Name == agent, nil
		}
	}
	return false, err
}

// dismissed answers the hook of an agent that is revoked or expired. Its work can no
// longer be recorded, so its tools are denied, and it is free to stop.
func dismissed(call *hooks.Call, why error) hooks.Answer {
	if slices.ContainsFunc(call.Events, func(e event.Event) bool { return e.Kind == event.BeforeTool }) {
		return hooks.Answer{Block: true, Reason: fmt.Sprintf("Picket: %v. Use no more tools, and tell the person.", why)}
	}
	return hooks.Answer{Notice: fmt.Sprintf("Picket: %v, so its tools are denied and its work is not checked.", why)}
}
