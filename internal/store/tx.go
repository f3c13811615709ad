package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

// txKey is per pool, so that one context can hold transactions on several databases.
type txKey struct{ pool *sql.DB }

// Join returns a context in which every call on pool runs in tx, which the caller ends.
func Join(ctx context.Context, pool *sql.DB, tx *sql.Tx) context.Context {
	return context.WithValue(ctx, txKey{pool}, querier(tx))
}

func (db *DB) current(ctx context.Context) querier {
	tx, _ := ctx.Value(txKey{db.pool}).(querier)
	return tx
}

// InTx reports whether ctx carries a transaction on this database.
func (db *DB) InTx(ctx context.Context) bool { return db.current(ctx) != nil }

// Tx runs f in a write transaction, or in the one that ctx already carries.
// Only the outermost call commits, and it runs f again after contention, so f
// must have no effect outside the database.
func (db *DB) Tx(ctx context.Context, f func(context.Context) error) error {
	if db.InTx(ctx) {
		return f(ctx)
	}
	var after []func(context.Context)
	err := retry(ctx, func() error {
		after = nil
		return db.attempt(context.WithValue(ctx, afterKey{db.pool}, &after), f)
	})
	for i := 0; err == nil && i < len(after); i++ {
		after[i](ctx)
	}
	return err
}

type afterKey struct{ pool *sql.DB }

// AfterCommit has f called once the transaction that [DB.Tx] began for ctx has committed.
// In one that was given to [Join], whose end is not seen here, f is never called.
func (db *DB) AfterCommit(ctx context.Context, f func(context.Context)) {
	if after, ok := ctx.Value(afterKey{db.pool}).(*[]func(context.Context)); ok {
		*after = append(*after, f)
	}
}

func (db *DB) attempt(ctx context.Context, f func(context.Context) error) error {
	conn, err := db.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()

	// A deferred SQLite transaction cannot wait for the write lock, and database/sql
	// has no portable way to ask for an immediate one.
	begin := "BEGIN IMMEDIATE"
	if db.postgres {
		begin = "BEGIN"
	}
	// Interrupting BEGIN or COMMIT would leave it unknown whether they took effect.
	steady := context.WithoutCancel(ctx)
	if _, err := conn.ExecContext(steady, begin); err != nil {
		return err
	}
	committed := false
	defer func() {
		if committed {
			return
		}
		if _, err := conn.ExecContext(steady, "ROLLBACK"); err != nil {
			_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // Keep it out of the pool.
		}
	}()
	if err := f(context.WithValue(ctx, txKey{db.pool}, querier(conn))); err != nil {
		return err
	}
	_, err = conn.ExecContext(steady, "COMMIT")
	committed = err == nil
	return err
}

// Lock makes transactions that lock the same name in this workspace take turns.
// Call it before reading what the transaction's writes depend on. SQLite has one
// writer at a time already.
func (db *DB) Lock(ctx context.Context, name string) error {
	return db.lock(ctx, db.Workspace+"/"+name)
}

func (db *DB) lock(ctx context.Context, key string) error {
	if !db.postgres {
		return nil
	}
	_, err := db.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended(?, 0))`, key)
	return err
}

type patienceKey struct{}

// WithPatience returns a context in which a call waits only so long for a lock, instead of a minute.
func WithPatience(ctx context.Context, d time.Duration) context.Context {
	return context.WithValue(ctx, patienceKey{}, d)
}

func retry(ctx context.Context, f func() error) error {
	patience, ok := ctx.Value(patienceKey{}).(time.Duration)
	if !ok {
		patience = time.Minute
	}
	start := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, 32*time.Millisecond) {
		err := f()
		if !contended(err) {
			return err
		}
		if time.Since(start) > patience {
			return fmt.Errorf("another process has kept the store locked for %s: %w", patience, err)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("another process keeps the store locked: %w", ctx.Err())
		case <-time.After(rand.N(pause)):
		}
	}
}

// contended reports whether err says only that someone else was in the way.
func contended(err error) bool {
	var lite interface{ Code() int }
	if errors.As(err, &lite) {
		const busy, locked, protocol = 5, 6, 15
		code := lite.Code() & 0xff
		return code == busy || code == locked || code == protocol
	}
	var pg interface{ SQLState() string }
	if errors.As(err, &pg) {
		const serialization, deadlock = "40001", "40P01"
		return pg.SQLState() == serialization || pg.SQLState() == deadlock
	}
	return false
}
