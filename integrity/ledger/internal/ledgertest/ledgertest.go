// Package ledgertest checks that a database can carry package ledger.
package ledgertest

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity/ledger"
	"github.com/picket/picket/internal/store"
)

// Run runs every case on an empty database from open.
func Run(t *testing.T, open func(*testing.T) *sql.DB) {
	cases := map[string]func(*suite){
		"Sound":       (*suite).sound,
		"Transaction": (*suite).transaction,
		"Race":        (*suite).race,
		"CoverUp":     (*suite).coverUp,
		"PlantedKey":  (*suite).plantedKey,
	}
	const update, remove = "UPDATE picket_ledger_entries SET ", "DELETE FROM picket_ledger_entries WHERE "
	for name, c := range map[string]struct {
		seq   int64
		fault ledger.Fault
		sql   []string
	}{
		"EditedData":   {3, ledger.Edited, []string{update + `data = '"yes"' WHERE seq >= 3`}},
		"EditedActor":  {2, ledger.Edited, []string{update + `actor = 'owner' WHERE seq = 2`}},
		"EditedTime":   {5, ledger.Edited, []string{update + `time = time + 1 WHERE seq = 5`}},
		"EditedLink":   {4, ledger.Edited, []string{update + `prev = 'x' WHERE seq = 4`}},
		"DroppedFirst": {1, ledger.Dropped, []string{remove + `seq = 1`}},
		"Dropped":      {3, ledger.Dropped, []string{remove + `seq = 3`}},
		"Renumbered":   {4, ledger.Dropped, []string{remove + `seq = 4`, update + `seq = 4 WHERE seq = 5`}},
		"Swapped":      {2, ledger.Reordered, []string{update + `seq = -seq WHERE seq IN (2, 4)`, update + `seq = 6 + seq WHERE seq < 0`}},
		"Forged":       {2, ledger.Forged, []string{update + `signature = (SELECT signature FROM picket_ledger_entries WHERE seq = 1) WHERE seq = 2`}},
		"CutOff":       {4, ledger.CutOff, []string{remove + `seq > 3`}},
		"Emptied":      {1, ledger.CutOff, []string{remove + `seq > 0`}},
	} {
		cases[name] = func(s *suite) {
			s.fill(5)
			s.exec(c.sql...)
			s.broken(c.seq, c.fault)
		}
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			s := &suite{Assertions: require.New(t), ctx: t.Context(), db: open(t), dir: t.TempDir()}
			s.agents, s.ledger, s.worker = s.workspace("default")
			test(s)
		})
	}
}

type suite struct {
	*require.Assertions
	ctx    context.Context
	db     *sql.DB
	dir    string
	agents *identity.Registry
	ledger *ledger.Ledger
	worker *identity.Actor
}

func (s *suite) workspace(name string) (*identity.Registry, *ledger.Ledger, *identity.Actor) {
	agents, err := identity.New(s.ctx, s.db, identity.Config{KeyDir: s.dir, Workspace: name})
	s.NoError(err)
	owner, err := agents.Owner(s.ctx)
	s.NoError(err)
	worker, err := agents.Delegate(s.ctx, owner, identity.Grant{Name: "worker", Role: identity.Worker})
	s.NoError(err)
	l, err := ledger.New(s.ctx, s.db, ledger.Config{Identity: agents, Workspace: name, Checkpoint: filepath.Join(s.dir, name)})
	s.NoError(err)
	return agents, l, worker
}

func (s *suite) append(ctx context.Context) error {
	_, err := s.ledger.Append(ctx, s.worker, ledger.Record{Kind: "verdict", Data: "no"})
	return err
}

func (s *suite) fill(n int) {
	for range n {
		s.NoError(s.append(s.ctx))
	}
}

func (s *suite) exec(statements ...string) {
	for _, statement := range statements {
		_, err := s.db.ExecContext(s.ctx, statement)
		s.NoError(err)
	}
}

func (s *suite) export() *bytes.Buffer {
	var export bytes.Buffer
	s.NoError(s.ledger.Export(s.ctx, &export))
	return &export
}

// verified and broken hold the store and its export to the same verdict.
func (s *suite) verified(entries int64) {
	stored, err := s.ledger.Verify(s.ctx)
	s.NoError(err)
	s.Equal([2]int64{entries, entries}, [2]int64{stored.Head.Seq, stored.Pinned})
	exported, err := ledger.VerifyExport(s.ctx, s.export())
	s.NoError(err)
	s.Equal(stored, exported)
}

func (s *suite) broken(seq int64, fault ledger.Fault) {
	_, stored := s.ledger.Verify(s.ctx)
	_, exported := ledger.VerifyExport(s.ctx, s.export())
	for _, err := range []error{stored, exported} {
		var b *ledger.BrokenError
		s.ErrorAs(err, &b)
		s.Equal(ledger.BrokenError{Seq: seq, Fault: fault, Detail: b.Detail}, *b)
	}
}

func (s *suite) sound() {
	s.verified(0)
	odd := "<b>部署\u2028\x00\xff'"
	e, err := s.ledger.Append(s.ctx, s.worker, ledger.Record{Kind: "veto", Subject: odd, Tree: "abc", Data: map[string]any{odd: 1.5}})
	s.NoError(err)
	s.worker, err = s.agents.Rotate(s.ctx, s.worker, "worker")
	s.NoError(err)
	s.fill(3)
	found, err := s.ledger.Entries(s.ctx, ledger.Query{Subject: odd, Tree: "abc"})
	s.NoError(err)
	s.Equal([]ledger.Entry{e}, found)
	found, err = s.ledger.Entries(s.ctx, ledger.Query{Kind: "verdict", Last: 2})
	s.NoError(err)
	s.Equal([]int64{3, 4}, []int64{found[0].Seq, found[1].Seq})

	_, err = s.ledger.Append(s.ctx, s.worker, ledger.Record{Kind: "big", Data: strings.Repeat("x", 1<<20)})
	s.ErrorContains(err, "over the limit")
	s.NoError(s.agents.Revoke(s.ctx, s.worker, "worker"))
	s.ErrorIs(s.append(s.ctx), identity.ErrRevoked)
	s.verified(4)
}

func (s *suite) transaction() {
	for kept, end := range []error{errors.New("the change failed"), nil} {
		s.Equal(end, store.New(s.db, "").Tx(s.ctx, func(ctx context.Context) error {
			s.NoError(errors.Join(s.append(ctx), s.append(ctx)))
			return end
		}))
		s.verified(2 * int64(kept))
	}
}

func (s *suite) race() {
	var group errgroup.Group
	for range 8 {
		group.Go(func() error {
			err := errors.Join(s.append(s.ctx), s.append(s.ctx))
			_, verdict := s.ledger.Verify(s.ctx)
			return errors.Join(err, verdict)
		})
	}
	s.NoError(group.Wait())
	s.verified(16)
}

// coverUp cuts the tail, and then lets honest work carry the ledger past its old length.
func (s *suite) coverUp() {
	s.fill(3)
	kept, err := s.ledger.Checkpoint(s.ctx)
	s.NoError(err)
	s.exec(`DELETE FROM picket_ledger_entries WHERE seq = 3`)
	s.fill(3)
	s.broken(3, ledger.Forged)
	_, err = ledger.VerifyExport(s.ctx, s.export(), kept)
	s.ErrorAs(err, new(*ledger.BrokenError))
}

// plantedKey is someone who can write to the database, and brings a key of their own.
func (s *suite) plantedKey() {
	s.fill(1)
	_, _, s.worker = s.workspace("forger")
	s.exec(`UPDATE picket_identity_keys SET workspace = 'default'`,
		`UPDATE picket_identity_agents SET key_id = '`+s.worker.Sign(nil).Key+`' WHERE name = 'worker'`)
	s.fill(1)
	s.broken(2, ledger.Forged)
}
