//go:build unix

package ledger_test

import (
	"database/sql"
	"testing"

	"github.com/picket/picket/integrity/ledger/internal/ledgertest"
	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/internal/testkit/pgtest"
)

func TestSQLite(t *testing.T) {
	ledgertest.Run(t, func(t *testing.T) *sql.DB { return testkit.SQLite(t) })
}

func TestPostgres(t *testing.T) { ledgertest.Run(t, pgtest.Start(t).Open) }
