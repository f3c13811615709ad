// Package store is the thin layer between Picket's subsystems and database/sql.
// It hides the differences between SQLite and PostgreSQL, retries on contention,
// and carries a transaction in a context so that calls can commit together.
// It imports no driver.
package store

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
)

// DB is a database as one workspace sees it. Queries are written with "?" for
// each argument, and run in the context's transaction if it has one.
type DB struct {
	// Workspace is the key that every row carries.
	Workspace string

	pool     *sql.DB
	postgres bool
	prepared *prepared
	clock    *clock
}

// New wraps pool. The workspace key defaults to "default".
func New(pool *sql.DB, workspace string) *DB {
	if workspace == "" {
		workspace = "default"
	}
	driver := strings.ToLower(fmt.Sprintf("%T", pool.Driver()))
	return &DB{Workspace: workspace, pool: pool, postgres: !strings.Contains(driver, "sqlite"), clock: new(clock)}
}

// Postgres reports whether the database is PostgreSQL rather than SQLite.
func (db *DB) Postgres() bool { return db.postgres }

// Exec runs a statement and returns the number of rows that it changed.
func (db *DB) Exec(ctx context.Context, query string, args ...any) (changed int64, err error) {
	err = db.run(ctx, func(q querier) error {
		result, err := q.ExecContext(ctx, db.bind(query), args...)
		if err != nil {
			return err
		}
		changed, err = result.RowsAffected()
		return err
	})
	return changed, err
}

// Scanner copies a row into variables.
type Scanner interface{ Scan(dest ...any) error }

type scanFunc func(dest ...any) error

func (f scanFunc) Scan(dest ...any) error { return f(dest...) }

// Row runs a query for one row when its result is scanned. No row is [sql.ErrNoRows].
func (db *DB) Row(ctx context.Context, query string, args ...any) Scanner {
	return scanFunc(func(dest ...any) error {
		return db.run(ctx, func(q querier) error {
			return q.QueryRowContext(ctx, db.bind(query), args...).Scan(dest...)
		})
	})
}

// Each calls f for every row of a query. f must not use the database.
func (db *DB) Each(ctx context.Context, f func(Scanner) error, query string, args ...any) error {
	var rows *sql.Rows
	err := db.run(ctx, func(q querier) (err error) {
		rows, err = q.QueryContext(ctx, db.bind(query), args...)
		return err
	})
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := f(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// All returns every row of a query, as read by scan. The list is never nil.
func All[T any](ctx context.Context, db *DB, scan func(Scanner) (T, error), query string, args ...any) ([]T, error) {
	all := []T{}
	err := db.Each(ctx, func(row Scanner) error {
		v, err := scan(row)
		all = append(all, v)
		return err
	}, query, args...)
	if err != nil {
		return nil, err
	}
	return all, nil
}

// One scans a row of one column. It is an argument for [All].
func One[T any](row Scanner) (v T, err error) {
	err = row.Scan(&v)
	return v, err
}

type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// run leaves retrying to whoever began the transaction, if there is one.
func (db *DB) run(ctx context.Context, f func(querier) error) error {
	if tx := db.current(ctx); tx != nil {
		return f(tx)
	}
	if db.prepared != nil {
		return retry(ctx, func() error { return f(db.prepared) })
	}
	return retry(ctx, func() error { return f(db.pool) })
}

func (db *DB) bind(query string) string {
	if !db.postgres {
		return query
	}
	var b strings.Builder
	for i, part := range strings.Split(query, "?") {
		if i > 0 {
			b.WriteString("$" + strconv.Itoa(i))
		}
		b.WriteString(part)
	}
	return b.String()
}
