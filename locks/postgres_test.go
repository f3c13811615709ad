//go:build unix

package locks_test

import (
	"database/sql"
	"testing"

	"github.com/picket/picket/internal/testkit/pgtest"
	"github.com/picket/picket/locks/internal/lockstest"
)

func TestPostgres(t *testing.T) { lockstest.Run(t, pgtest.Start(t).Open) }

func TestPostgresProcesses(t *testing.T) {
	lockstest.RunProcesses(t,
		func(t *testing.T) string { return pgtest.Start(t).Address(t) },
		func(address string) (*sql.DB, error) { return sql.Open("pgx", address) })
}
