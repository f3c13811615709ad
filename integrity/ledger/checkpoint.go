package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/picket/picket/internal/text"
)

// Checkpoint pins a ledger up to one entry. Whoever keeps one can tell later that
// nothing up to there was changed or removed, even by someone who holds the keys.
type Checkpoint struct {
	Seq  int64  `json:"seq"`
	Hash string `json:"hash"`
}

// ParseCheckpoint reads a checkpoint that was saved as JSON.
func ParseCheckpoint(data []byte) (Checkpoint, error) {
	var c struct {
		Seq  *int64
		Hash string
	}
	err := json.Unmarshal([]byte(text.Decode(data)), &c)
	if err != nil || c.Seq == nil || *c.Seq < 0 || (*c.Seq == 0) != (c.Hash == "") {
		return Checkpoint{}, errors.New(`it is not a checkpoint, which looks like {"seq": 12, "hash": "…"}`)
	}
	return Checkpoint{Seq: *c.Seq, Hash: c.Hash}, nil
}

// Checkpoint returns the place of the latest entry, and moves the checkpoint file to it.
// Append does that too, except in a transaction that was begun outside Picket.
func (l *Ledger) Checkpoint(ctx context.Context) (Checkpoint, error) {
	if l.db.InTx(ctx) {
		return Checkpoint{}, errors.New("a checkpoint cannot be taken inside a transaction, which may yet be rolled back")
	}
	head, err := l.head(ctx)
	if err != nil {
		return Checkpoint{}, err
	}
	return head, l.advance(ctx, head)
}

// advance moves the checkpoint file forward, but only along the chain that it already
// pins. Otherwise new entries would cover up a tail that had been cut off.
func (l *Ledger) advance(ctx context.Context, to Checkpoint) error {
	return l.withCheckpoint(ctx, func(saved Checkpoint) error {
		if saved.Seq > 0 {
			var hash string
			err := l.db.Row(ctx, `SELECT hash FROM picket_ledger_entries WHERE workspace = ? AND seq = ?`, l.db.Workspace, saved.Seq).Scan(&hash)
			if err != nil && !errors.Is(err, sql.ErrNoRows) {
				return err
			}
			if hash != saved.Hash {
				return &BrokenError{Seq: saved.Seq, Fault: CutOff, Detail: "the checkpoint names an entry that the ledger no longer has"}
			}
		}
		if to.Seq <= saved.Seq {
			return nil
		}
		// One write in place cannot be torn by a kill, and spares each hook the flush that a rename costs.
		f, err := os.OpenFile(l.cfg.Checkpoint, os.O_WRONLY|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		line := fmt.Sprintf("{\"seq\":%d,\"hash\":%q}\n", to.Seq, to.Hash)
		_, err = f.WriteString(line)
		return errors.Join(err, f.Truncate(int64(len(line))), f.Close())
	})
}

// withCheckpoint calls f with the saved checkpoint, or a zero one, while no other process can change it.
func (l *Ledger) withCheckpoint(ctx context.Context, f func(Checkpoint) error) error {
	path := l.cfg.Checkpoint
	if path == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// A frozen process must not hold up every hook.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return fmt.Errorf("locking %s: %w", path, err)
	}
	defer lock.Close()

	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && strings.TrimSpace(string(data)) == "") {
		return f(Checkpoint{})
	}
	if err != nil {
		return err
	}
	saved, err := ParseCheckpoint(data)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return f(saved)
}
