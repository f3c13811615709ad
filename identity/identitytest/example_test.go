package identitytest_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/picket/picket/identity/identitytest"
)

func ExampleRun() {
	// In a test file, this is func TestSQLite(t *testing.T).
	_ = func(t *testing.T) {
		identitytest.Run(t, func(t *testing.T) *sql.DB {
			db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "state.db"))
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { db.Close() })
			return db
		})
	}
}
