//go:build unix

package identity_test

import (
	"database/sql"
	"testing"

	"github.com/picket/picket/identity/internal/identitytest"
	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/internal/testkit/pgtest"
)

func TestSQLite(t *testing.T) {
	identitytest.Run(t, func(t *testing.T) *sql.DB { return testkit.SQLite(t) })
}

func TestPostgres(t *testing.T) { identitytest.Run(t, pgtest.Start(t).Open) }
