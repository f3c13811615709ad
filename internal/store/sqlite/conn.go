package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
)

// maxStatements bounds what one connection keeps compiled.
const maxStatements = 256

// inner is what the driver's connection can do.
type inner interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.SessionResetter
	driver.Validator
}

// A conn keeps a statement compiled from its second use on, since compiling takes longer than
// most of ours take to run. Unlike a sql.Stmt, that needs nothing of callers, and works on a sql.Conn.
// Such a statement is not interrupted, which spares the goroutine that the driver starts to watch a context.
type conn struct {
	inner
	statements map[string]*statement
}

type statement struct {
	compiled driver.Stmt
	open     bool // its rows are being read
}

// statement returns nil if the query is to be run plainly, which also tells why it cannot be compiled.
func (c *conn) statement(ctx context.Context, query string) *statement {
	s := c.statements[query]
	if s == nil && len(c.statements) < maxStatements {
		c.statements[query] = &statement{}
	}
	if s == nil || s.open || ctx.Err() != nil {
		return nil
	}
	if s.compiled == nil {
		compiled, err := c.PrepareContext(ctx, query)
		if err != nil {
			return nil
		}
		s.compiled = compiled
	}
	return s
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if s := c.statement(ctx, query); s != nil {
		return s.compiled.(driver.StmtExecContext).ExecContext(context.WithoutCancel(ctx), args)
	}
	return c.inner.ExecContext(ctx, query, args)
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	s := c.statement(ctx, query)
	if s == nil {
		return c.inner.QueryContext(ctx, query, args)
	}
	result, err := s.compiled.(driver.StmtQueryContext).QueryContext(context.WithoutCancel(ctx), args)
	if err != nil {
		return nil, err
	}
	s.open = true
	return rows{result, s}, nil
}

type rows struct {
	driver.Rows
	of *statement
}

func (r rows) Close() error {
	r.of.open = false
	return r.Rows.Close()
}

func (c *conn) Close() error {
	var errs []error
	for _, s := range c.statements {
		if s.compiled != nil {
			errs = append(errs, s.compiled.Close())
		}
	}
	clear(c.statements)
	return errors.Join(append(errs, c.inner.Close())...)
}
