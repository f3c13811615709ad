package store

import (
	"context"
	"sync/atomic"
	"time"
)

// ServerNow is PostgreSQL's time in nanoseconds, as an expression.
const ServerNow = `((extract(epoch FROM clock_timestamp()) * 1000000)::bigint * 1000)`

// A clock runs on from the server's time as it was last read. It is behind by less than a round trip.
type clock struct{ last atomic.Pointer[reading] }

type reading struct{ server, local time.Time }

func (c *clock) set(nanos int64, err error) {
	if err == nil {
		c.last.Store(&reading{time.Unix(0, nanos), time.Now()})
	}
}

// stale reports whether the reading is old, or this machine has slept or had its time set since.
func (c *clock) stale() bool {
	r := c.last.Load()
	if r == nil {
		return false
	}
	now := time.Now()
	elapsed := now.Sub(r.local)
	return elapsed > time.Minute || (now.Round(0).Sub(r.local)-elapsed).Abs() > 100*time.Millisecond
}

func (c *clock) refresh(ctx context.Context, q querier) error {
	if !c.stale() {
		return nil
	}
	return c.read(ctx, q)
}

func (c *clock) read(ctx context.Context, q querier) error {
	var nanos int64
	err := q.QueryRowContext(ctx, `SELECT `+ServerNow).Scan(&nanos)
	c.set(nanos, err)
	return err
}

// Now returns the database's time: the server's on PostgreSQL, once [DB.Migrate] or
// [DB.Ping] has been called, and this machine's on SQLite. It makes no query.
func (db *DB) Now() time.Time {
	if r := db.clock.last.Load(); r != nil {
		return r.server.Add(time.Since(r.local))
	}
	return time.Now()
}

// Ping reaches a PostgreSQL server and reads its clock.
func (db *DB) Ping(ctx context.Context) error {
	return db.run(ctx, "SELECT", func(q querier) error { return db.clock.read(ctx, q) })
}
