// Package lockstest checks that a database can carry package locks.
// [Run] covers the rules, and [RunProcesses] races real processes and kills them.
package lockstest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/locks"
)

// Run runs every case on an empty database from open.
func Run(t *testing.T, open func(*testing.T) *sql.DB) {
	for name, test := range map[string]func(*suite){
		"Conflicts":          (*suite).conflicts,
		"Refusal":            (*suite).refusal,
		"SharedAndResources": (*suite).sharedAndResources,
		"AllOrNone":          (*suite).allOrNone,
		"Expiry":             (*suite).expiry,
		"Break":              (*suite).breaking,
		"Transaction":        (*suite).transaction,
		"Workspaces":         (*suite).workspaces,
		"Fairness":           (*suite).fairness,
		"GivingUp":           (*suite).givingUp,
		"FrozenWaiter":       (*suite).frozenWaiter,
		"Deadlock":           (*suite).deadlock,
		"UpgradeDeadlock":    (*suite).upgradeDeadlock,
		"OwnLease":           (*suite).ownLease,
		"Hold":               (*suite).hold,
	} {
		t.Run(name, func(t *testing.T) {
			s := &suite{Assertions: require.New(t), t: t, ctx: t.Context(), db: open(t)}
			s.configure(locks.Config{})
			test(s)
		})
	}
}

type actor string

func (a actor) Name() string { return string(a) }

const first, second, third actor = "first", "second", "third"

type suite struct {
	*require.Assertions
	t     *testing.T
	ctx   context.Context
	db    *sql.DB
	clock testkit.Clock
	m     *locks.Manager
}

func (s *suite) configure(cfg locks.Config) {
	cfg.Now, cfg.TTL = s.clock.Now, time.Minute
	m, err := locks.New(s.ctx, s.db, cfg)
	s.NoError(err)
	s.m = m
}

func exclusive(paths ...string) locks.Request { return locks.Request{Paths: paths} }
func shared(paths ...string) locks.Request    { return locks.Request{Paths: paths, Shared: true} }

func (s *suite) granted(who actor, r locks.Request) locks.Lease {
	s.t.Helper()
	l, err := s.m.Acquire(s.ctx, who, r)
	s.NoError(err)
	return l
}

func (s *suite) refused(who actor, r locks.Request) locks.HeldError {
	s.t.Helper()
	var held *locks.HeldError
	_, err := s.m.Acquire(s.ctx, who, r)
	s.ErrorAs(err, &held)
	return *held
}

func (s *suite) release(l locks.Lease) {
	s.t.Helper()
	s.NoError(s.m.Release(s.ctx, actor(l.Holder), l.ID))
}

func (s *suite) list() []locks.Lease {
	all, err := s.m.List(s.ctx)
	s.NoError(err)
	return all
}

func (s *suite) conflicts() {
	for _, c := range []struct{ a, b, path string }{
		{"src/**/*.go", "src/api/*", "src/api/x.go"},
		{"a/*x", "a/y*", "a/yx"},
		{"src", "src/api/user.go", "src/api/user.go"},
		{"./src/../docs/", "docs/a.md", "docs/a.md"},
		{"{api,web}/[a-m]?", "web/m1", "web/m1"},
		{"**/go.mod", "tools", "tools/go.mod"},
		{"v1.2", "v1.2/notes", "v1.2/notes"},
		{"文档/*", "文档/部署.md", "文档/部署.md"},
		{"100%_", "100%_/it's", "100%_/it's"},
		{"*.go", "*.md", ""},
		{"**/*.go", "**/*.md", ""},
		{"**/*.go", "docs/README.md", ""},
		{"src", "src2", ""},
		{"src", "src-old/a", ""},
		{"src/*.go", "src/api/a.go", ""},
		{"[a-m]*", "[n-z]*", ""},
		{"Src", "src", ""},
	} {
		for _, pair := range [][2]string{{c.a, c.b}, {c.b, c.a}} {
			l := s.granted(first, exclusive(pair[0]))
			if c.path == "" {
				s.release(s.granted(second, exclusive(pair[1])))
			} else {
				s.Equal(c.path, s.refused(second, exclusive(pair[1])).Path, pair)
			}
			s.release(l)
			path, err := s.m.Conflict(pair[:1], pair[1:])
			s.NoError(err)
			s.Equal(c.path, path, pair)
		}
	}
	s.configure(locks.Config{IgnoreCase: func() bool { return true }})
	s.granted(first, exclusive("Été/[A-M]*"))
	s.refused(second, exclusive("éTÉ/b.go"))
	s.granted(second, exclusive("éTÉ/x.go"))
}

func (s *suite) refusal() {
	l := s.granted(first, locks.Request{Paths: []string{"docs", "src/*.go"}, Resources: []string{"db"}, Reason: "a rename"})
	held := s.refused(second, exclusive("src/main.go"))
	s.Equal(l, held.Lease)
	s.EqualError(&held, `first holds src/main.go for "a rename" until 2026-01-10T12:01:00Z (`+l.ID+`)`)
	for path, want := range map[string][]locks.Lease{"src/a.go": {l}, "docs/[id]/a.md": {l}, "src/a.md": {}, "db": {}, "../docs": {}} {
		got, err := s.m.Covering(s.ctx, path)
		s.NoError(err)
		s.Equal(want, got, path)
	}
}

func (s *suite) sharedAndResources() {
	s.granted(first, shared("src"))
	s.granted(second, shared("src/*.go"))
	s.refused(third, exclusive("src/a.md"))
	s.granted(first, locks.Request{Resources: []string{"port:80"}})
	s.Equal("port:80", s.refused(second, locks.Request{Resources: []string{"port:80"}, Shared: true}).Resource)
	s.granted(second, locks.Request{Resources: []string{"port:8080", "port:*", "src"}, Paths: []string{"port:80"}})
}

func (s *suite) allOrNone() {
	l := s.granted(first, exclusive("file149"))
	var many []string
	for i := range 150 {
		many = append(many, fmt.Sprint("file", i))
	}
	s.refused(second, exclusive(many...))
	s.Equal([]locks.Lease{l}, s.list())
	s.release(l)
	s.granted(second, exclusive(many...))
	s.Equal(many, s.list()[0].Paths)
}

func (s *suite) expiry() {
	old := s.granted(first, exclusive("src"))
	s.clock.Advance(50 * time.Second)
	renewed, err := s.m.Renew(s.ctx, first, old.ID, 0)
	s.NoError(err)
	s.Equal(old.Token, renewed.Token)
	s.clock.Advance(time.Minute - 1)
	s.refused(second, exclusive("src"))
	s.clock.Advance(1)
	s.Empty(s.list())

	fenced := func(id string, want error) {
		_, err := s.m.Renew(s.ctx, first, id, 0)
		s.ErrorIs(err, want)
		_, err = s.m.Check(s.ctx, first, id)
		s.ErrorIs(err, want)
		s.ErrorIs(s.m.Release(s.ctx, first, id), want)
	}
	fenced(old.ID, locks.ErrLost)
	successor := s.granted(second, exclusive("src"))
	s.Greater(successor.Token, old.Token)
	fenced(old.ID, locks.ErrLost)
	fenced(successor.ID, locks.ErrNotHolder)
	fenced("nonsense", locks.ErrLost)

	s.clock.Advance(-time.Minute)
	s.Equal([]locks.Lease{successor}, s.list(), "a clock set back revives nothing")
	s.release(successor)
	s.Greater(s.granted(first, exclusive("src")).Token, successor.Token)
}

func (s *suite) breaking() {
	denied, failure := errors.New("denied"), errors.New("the record is full")
	var record string
	s.configure(locks.Config{
		Authorize: func(_ context.Context, who locks.Actor, capability string, paths ...string) error {
			if (capability == "lease.break" && who != third) || (len(paths) > 0 && paths[0] == "secret") {
				return denied
			}
			return nil
		},
		RecordBreak: func(_ context.Context, by locks.Actor, l locks.Lease, reason string) error {
			record = by.Name() + " " + l.Holder + " " + reason
			return failure
		},
	})
	_, err := s.m.Acquire(s.ctx, first, exclusive("src/../secret"))
	s.ErrorIs(err, denied)
	l := s.granted(first, exclusive("src"))
	for who, want := range map[actor]error{second: denied, third: failure} {
		_, err = s.m.Break(s.ctx, who, l.ID, "stuck")
		s.ErrorIs(err, want)
		s.Len(s.list(), 1)
	}
	failure, record = nil, ""
	_, err = s.m.Break(s.ctx, third, l.ID, "stuck")
	s.NoError(err)
	s.Equal("third first stuck", record)
	s.Empty(s.list())
}

func (s *suite) transaction() {
	for kept, end := range []func(*sql.Tx) error{(*sql.Tx).Rollback, (*sql.Tx).Commit} {
		tx, err := s.db.BeginTx(s.ctx, nil)
		s.NoError(err)
		ctx := s.m.WithTx(s.ctx, tx)
		_, err = s.m.Acquire(ctx, first, exclusive("src"))
		s.NoError(err)
		_, err = s.m.Acquire(ctx, second, locks.Request{Paths: []string{"src"}, Wait: time.Hour})
		s.ErrorIs(err, locks.ErrInvalid)
		s.NoError(end(tx))
		s.Len(s.list(), kept)
	}
}

func (s *suite) workspaces() {
	here, l := s.m, s.granted(first, exclusive("src"))
	s.configure(locks.Config{Workspace: "another"})
	s.release(s.granted(first, exclusive("src")))
	s.m = here
	s.Equal([]locks.Lease{l}, s.list())
}
