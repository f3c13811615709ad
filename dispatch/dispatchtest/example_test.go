package dispatchtest_test

import (
	"database/sql"
	"testing"

	"github.com/picket/picket/dispatch/dispatchtest"
	"github.com/picket/picket/internal/testkit"
)

func ExampleRun() {
	_ = func(t *testing.T) {
		dispatchtest.Run(t, func(t *testing.T) *sql.DB { return testkit.SQLite(t) })
	}
}
