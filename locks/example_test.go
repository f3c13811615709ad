package locks_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite"

	"github.com/picket/picket/locks"
)

// agent is the simplest actor: a name. An *identity.Actor is one that is proved.
type agent string

func (a agent) Name() string { return string(a) }

func Example() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "locks"))
	defer os.RemoveAll(dir)
	db := must(sql.Open("sqlite", filepath.Join(dir, "state.db")))
	defer db.Close()
	leases := must(locks.New(ctx, db, locks.Config{}))

	rename := locks.Request{Paths: []string{"src/**/*.go"}, Reason: "renaming the module"}
	err := leases.Hold(ctx, agent("builder"), rename, func(ctx context.Context, _ locks.Lease) error {
		_, err := leases.Acquire(ctx, agent("tester"), locks.Request{Paths: []string{"src/api/user*"}})
		return err
	})
	if held, ok := errors.AsType[*locks.HeldError](err); ok {
		fmt.Printf("%s holds %s: %s\n", held.Lease.Holder, held.Path, held.Lease.Reason)
	}
	// Output: builder holds src/api/user.go: renaming the module
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
