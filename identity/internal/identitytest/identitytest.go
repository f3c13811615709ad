// Package identitytest checks that a database can carry package identity.
package identitytest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/picket/picket/identity"
	"github.com/picket/picket/internal/secret"
	"github.com/picket/picket/internal/testkit"
)

// Run runs every case on an empty database from open.
func Run(t *testing.T, open func(*testing.T) *sql.DB) {
	for name, test := range map[string]func(*suite){
		"Proof":     (*suite).proof,
		"Roles":     (*suite).roles,
		"OwnRoles":  (*suite).ownRoles,
		"Narrowing": (*suite).narrowing,
		"Review":    (*suite).review,
		"Revoke":    (*suite).revoke,
		"Rotate":    (*suite).rotate,
		"Enrol":     (*suite).enrol,
		"Forget":    (*suite).forget,
	} {
		t.Run(name, func(t *testing.T) {
			s := &suite{Assertions: require.New(t), ctx: t.Context(), db: open(t), keys: filepath.Join(t.TempDir(), "keys")}
			s.r = s.registry(identity.Config{})
			s.owner = s.actor(s.r.Owner(s.ctx))
			test(s)
		})
	}
}

type suite struct {
	*require.Assertions
	ctx   context.Context
	db    *sql.DB
	keys  string
	clock testkit.Clock
	r     *identity.Registry
	owner *identity.Actor
}

func (s *suite) registry(cfg identity.Config) *identity.Registry {
	if cfg.Now = s.clock.Now; cfg.KeyDir == "" {
		cfg.KeyDir = s.keys
	}
	r, err := identity.New(s.ctx, s.db, cfg)
	s.NoError(err)
	return r
}

func (s *suite) actor(a *identity.Actor, err error) *identity.Actor {
	s.NoError(err)
	return a
}

func (s *suite) add(parent *identity.Actor, name, role string) *identity.Actor {
	return s.actor(s.r.Delegate(s.ctx, parent, identity.Grant{Name: name, Role: role}))
}

func failure(_ *identity.Actor, err error) error { return err }

type bareName string

func (n bareName) Name() string { return string(n) }

func (s *suite) proof() {
	worker := s.add(s.owner, "worker", identity.Worker)
	s.Equal("worker", s.actor(s.r.Authenticate(s.ctx, worker.Credential()+"\r\n")).Name())
	s.Equal("worker:REDACTED", secret.Redact(worker.Credential()))
	stolen := worker.Credential()[len("worker:"):]
	for _, forged := range []string{"", "owner", "worker", "owner:" + stolen, "nobody:" + stolen} {
		s.ErrorIs(failure(s.r.Authenticate(s.ctx, forged)), identity.ErrUnproven, forged)
	}
	stranger := s.actor(s.registry(identity.Config{Workspace: "another"}).Owner(s.ctx))
	for _, who := range []interface{ Name() string }{nil, bareName("owner"), &identity.Actor{}, (*identity.Actor)(nil), stranger} {
		s.ErrorIs(s.r.Authorize(s.ctx, who, identity.Mail), identity.ErrUnproven)
	}
	elsewhere := s.registry(identity.Config{KeyDir: s.keys + "2"})
	s.ErrorIs(failure(elsewhere.Owner(s.ctx)), identity.ErrUnproven, "the database alone makes nobody the owner")

	s.Equal(worker.Credential(), s.actor(s.r.As(s.ctx, s.owner, "worker")).Credential())
	s.ErrorIs(failure(s.r.As(s.ctx, worker, identity.Owner)), identity.ErrDenied)
	s.ErrorIs(failure(s.r.As(s.ctx, s.owner, "nobody")), identity.ErrNotFound)
	for _, name := range []string{"worker", "Owner", "", "../x", "a b", "-a"} {
		s.Error(failure(s.r.Delegate(s.ctx, s.owner, identity.Grant{Name: name, Role: identity.Worker})), name)
	}

	files, err := os.ReadDir(s.keys)
	s.NoError(err)
	s.Len(files, 3, "a refused agent leaves no key behind")
	for _, f := range files {
		info, err := f.Info()
		s.NoError(err)
		s.Equal(os.FileMode(0o600), info.Mode())
	}
}

func (s *suite) roles() {
	asked := []string{identity.AcquireLease, identity.Review, identity.Veto, identity.Merge, identity.Delegate, identity.Allow, identity.Trust}
	for role, has := range map[string][]string{
		identity.Orchestrator: asked[:5], identity.Worker: asked[:1], identity.Reviewer: asked[1:2], identity.Guardian: asked[2:3],
	} {
		actor := s.add(s.owner, "the-"+role, role)
		for _, c := range asked {
			s.NoError(s.r.Authorize(s.ctx, s.owner, c))
			err := s.r.Authorize(s.ctx, actor, c)
			if slices.Contains(has, c) {
				s.NoError(err)
			} else {
				s.Equal(&identity.DeniedError{Agent: actor.Name(), Role: role, Capability: c}, err)
			}
		}
	}
	s.ErrorContains(failure(s.r.Delegate(s.ctx, s.owner, identity.Grant{Name: "a", Role: identity.Owner})), "not a role")
}

func (s *suite) ownRoles() {
	s.r = s.registry(identity.Config{Roles: map[string][]string{"scribe": {identity.WriteWiki, "acme:publish"}, "idle": nil}})
	scribe, idle := s.add(s.owner, "a", "scribe"), s.add(s.owner, "b", "idle")
	s.r = s.registry(identity.Config{Roles: map[string][]string{"scribe": {"acme:publish", identity.Merge}, "idle": {identity.Merge}}})
	s.NoError(s.r.Authorize(s.ctx, scribe, "acme:publish"))
	s.ErrorIs(s.r.Authorize(s.ctx, scribe, identity.WriteWiki), identity.ErrDenied, "it was taken out")
	s.ErrorIs(s.r.Authorize(s.ctx, scribe, identity.Merge), identity.ErrDenied, "it was added later")
	s.ErrorIs(s.r.Authorize(s.ctx, idle, identity.Merge), identity.ErrDenied)

	for want, roles := range map[string]map[string][]string{
		"built in": {identity.Worker: nil}, "only the owner": {"x": {identity.Allow}}, "not a capability": {"x": {"marge"}},
	} {
		_, err := identity.New(s.ctx, s.db, identity.Config{KeyDir: s.keys, Roles: roles})
		s.ErrorContains(err, want)
	}
}

func (s *suite) narrowing() {
	lead := s.actor(s.r.Delegate(s.ctx, s.owner, identity.Grant{
		Name: "lead", Role: identity.Orchestrator, Paths: []string{"src"}, TTL: time.Hour,
		Capabilities: []string{identity.Delegate, identity.AcquireLease},
	}))
	narrow := identity.Grant{Name: "child", Role: identity.Worker, Capabilities: []string{identity.AcquireLease}, TTL: 2 * time.Hour}
	morePaths, moreCapabilities := narrow, narrow
	morePaths.Paths, moreCapabilities.Capabilities = []string{"**/*.go"}, nil
	s.ErrorIs(failure(s.r.Delegate(s.ctx, lead, morePaths)), identity.ErrDenied)
	s.ErrorIs(failure(s.r.Delegate(s.ctx, lead, moreCapabilities)), identity.ErrDenied)

	child := s.actor(s.r.Delegate(s.ctx, lead, narrow))
	s.NoError(s.r.Authorize(s.ctx, child, identity.AcquireLease, "src/**/*.go", "src/odd[name"))
	for _, path := range []string{"docs", "src/../docs", "s*/a", "../src"} {
		s.ErrorIs(s.r.Authorize(s.ctx, child, identity.AcquireLease, "src/a", path), identity.ErrDenied, path)
	}
	narrow.Name = "grandchild"
	s.ErrorIs(failure(s.r.Delegate(s.ctx, child, narrow)), identity.ErrDenied)
	s.clock.Advance(time.Hour)
	s.ErrorIs(s.r.Check(s.ctx, child), identity.ErrExpired)
}

func (s *suite) review() {
	lead := s.add(s.owner, "lead", identity.Orchestrator)
	worker, reviewer := s.add(lead, "worker", identity.Worker), s.add(lead, "reviewer", identity.Reviewer)
	s.NoError(s.r.AuthorizeReview(s.ctx, reviewer, "worker"))
	s.NoError(s.r.AuthorizeReview(s.ctx, reviewer, identity.Owner))
	s.NoError(s.r.AuthorizeReview(s.ctx, s.owner, "worker"))
	s.ErrorIs(s.r.AuthorizeReview(s.ctx, worker, "reviewer"), identity.ErrDenied)
	s.ErrorIs(s.r.AuthorizeReview(s.ctx, reviewer, "reviewer"), identity.ErrNotIndependent)
	s.ErrorIs(s.r.AuthorizeReview(s.ctx, reviewer, "lead"), identity.ErrNotIndependent)
	s.ErrorIs(s.r.AuthorizeReview(s.ctx, lead, "worker"), identity.ErrNotIndependent)
}

func (s *suite) revoke() {
	lead, other := s.add(s.owner, "lead", identity.Orchestrator), s.add(s.owner, "other", identity.Orchestrator)
	leaf := s.add(s.add(lead, "middle", identity.Orchestrator), "leaf", identity.Worker)
	s.ErrorIs(s.r.Revoke(s.ctx, other, "leaf"), identity.ErrDenied)
	s.ErrorIs(s.r.Revoke(s.ctx, leaf, "lead"), identity.ErrDenied)
	s.Error(s.r.Revoke(s.ctx, s.owner, identity.Owner))

	full := errors.New("the record is full")
	unrecorded := s.registry(identity.Config{Record: func(context.Context, *identity.Actor, string, identity.Agent) error { return full }})
	s.ErrorIs(unrecorded.Revoke(s.ctx, s.owner, "lead"), full)
	s.NoError(s.r.Check(s.ctx, leaf))

	s.NoError(s.r.Revoke(s.ctx, s.owner, "lead"))
	s.NoError(s.r.Revoke(s.ctx, s.owner, "lead"))
	s.ErrorIs(s.r.Authorize(s.ctx, leaf, identity.Mail), identity.ErrRevoked)
	s.ErrorIs(failure(s.r.Authenticate(s.ctx, leaf.Credential())), identity.ErrRevoked)
	s.NoError(s.r.Check(s.ctx, other))
	agent, err := s.r.Agent(s.ctx, "leaf")
	s.NoError(err)
	s.Equal(s.clock.Now(), agent.Revoked)
}

func (s *suite) rotate() {
	message := []byte("approved")
	old := s.add(s.owner, "a", identity.Reviewer)
	s.ErrorIs(failure(s.r.Rotate(s.ctx, old, identity.Owner)), identity.ErrDenied)
	s.actor(s.r.Rotate(s.ctx, s.owner, identity.Owner))
	fresh := s.actor(s.r.Rotate(s.ctx, s.actor(s.r.Owner(s.ctx)), "a"))
	s.ErrorIs(s.r.Check(s.ctx, old), identity.ErrUnproven)
	s.NoError(s.r.Check(s.ctx, fresh))

	ring, err := s.r.Keyring(s.ctx)
	s.NoError(err)
	for _, signer := range []*identity.Actor{old, fresh} {
		s.NoError(ring.Verify("a", message, signer.Sign(message)))
		s.ErrorIs(ring.Verify("a", []byte("rejected"), signer.Sign(message)), identity.ErrUnproven)
		s.ErrorIs(ring.Verify(identity.Owner, message, signer.Sign(message)), identity.ErrUnproven)
	}
}

func (s *suite) enrol() {
	s.r = s.registry(identity.Config{Workspace: "never used"})
	main, sub := identity.Session{Client: "claude", ID: "s1"}, identity.Session{Client: "claude", ID: "s1", Subagent: "a1"}
	var group errgroup.Group
	credentials := make([]string, 8)
	for i := range credentials {
		group.Go(func() error {
			owner, err := s.r.Owner(s.ctx)
			if err != nil {
				return err
			}
			actor, err := s.r.Enrol(s.ctx, owner, sub)
			if err == nil {
				credentials[i] = actor.Credential()
			}
			return err
		})
	}
	s.NoError(group.Wait())
	s.Len(slices.Compact(credentials), 1, "racing first sights make one agent")

	s.owner = s.actor(s.r.Owner(s.ctx))
	parent, child := s.actor(s.r.Enrol(s.ctx, s.owner, main)), s.actor(s.r.Enrol(s.ctx, s.owner, sub))
	s.Regexp(`^claude-[0-9a-f]{6}$`, parent.Name())
	agent, err := s.r.Agent(s.ctx, child.Name())
	s.NoError(err)
	s.Equal(fmt.Sprint(parent, " claude worker"), fmt.Sprint(agent.Parent, " ", agent.Client, " ", agent.Role))

	guard := s.add(s.owner, "guard", identity.Guardian)
	s.ErrorIs(failure(s.r.Enrol(s.ctx, guard, main)), identity.ErrUnproven)
	beneath := s.actor(s.r.Enrol(s.ctx, guard, identity.Session{Client: "codex", ID: "s1"}))
	s.ErrorIs(s.r.Authorize(s.ctx, beneath, identity.AcquireLease), identity.ErrDenied)

	s.NoError(s.r.Revoke(s.ctx, s.owner, parent.Name()))
	sub.Subagent = "a2"
	s.ErrorIs(s.r.Check(s.ctx, s.actor(s.r.Enrol(s.ctx, s.owner, sub))), identity.ErrRevoked)
}

func (s *suite) forget() {
	hooked := func(id, subagent string) *identity.Actor {
		session := identity.Session{Client: "harness", ID: id, Subagent: subagent}
		actor := s.actor(s.r.Enrol(s.ctx, s.owner, session))
		s.NoError(s.r.Bind(s.ctx, actor, session, ""))
		return actor
	}
	old, helper, revoked, parent := hooked("old", ""), hooked("old", "helper"), hooked("revoked", ""), hooked("parent", "")
	added := s.add(s.owner, "added", identity.Worker)
	s.NoError(s.r.Revoke(s.ctx, s.owner, revoked.Name()))
	s.clock.Advance(89 * 24 * time.Hour)
	child := hooked("parent", "child")
	s.NoError(s.r.Check(s.ctx, old))

	s.clock.Advance(2 * 24 * time.Hour)
	hooked("new", "")
	for _, gone := range []*identity.Actor{old, helper} {
		s.ErrorIs(s.r.Check(s.ctx, gone), identity.ErrUnproven)
		files, _ := filepath.Glob(filepath.Join(s.keys, gone.Name()+".*"))
		s.Empty(files)
	}
	s.ErrorIs(s.r.Check(s.ctx, revoked), identity.ErrRevoked)
	for _, kept := range []*identity.Actor{added, parent, child} {
		s.NoError(s.r.Check(s.ctx, s.actor(s.r.As(s.ctx, s.owner, kept.Name()))))
	}

	// The name is not used again, and the signatures of both agents verify.
	resumed := hooked("old", "")
	s.NotEqual(old.Name(), resumed.Name())
	s.Equal(resumed.Name(), hooked("old", "").Name())
	s.ErrorIs(failure(s.r.Delegate(s.ctx, s.owner, identity.Grant{Name: old.Name(), Role: identity.Worker})), identity.ErrExists)
	ring, err := s.r.Keyring(s.ctx)
	s.NoError(err)
	for _, signer := range []*identity.Actor{old, helper, resumed} {
		s.NoError(ring.Verify(signer.Name(), []byte("entry"), signer.Sign([]byte("entry"))))
	}
}
