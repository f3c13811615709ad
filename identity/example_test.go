package identity_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite"

	"github.com/picket/picket/identity"
)

func Example() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "identity"))
	defer os.RemoveAll(dir)
	db := must(sql.Open("sqlite", filepath.Join(dir, "state.db")))
	defer db.Close()

	agents := must(identity.New(ctx, db, identity.Config{KeyDir: filepath.Join(dir, "keys")}))
	owner := must(agents.Owner(ctx))
	writer := must(agents.Delegate(ctx, owner, identity.Grant{Name: "writer", Role: identity.Worker, Paths: []string{"docs"}}))

	fmt.Println(agents.Authorize(ctx, writer, identity.AcquireLease, "docs/*.md"))
	fmt.Println(agents.Authorize(ctx, writer, identity.AcquireLease, "main.go"))
	fmt.Println(agents.Authorize(ctx, writer, identity.Review))
	// Output:
	// <nil>
	// writer (worker) lacks the capability "lease.acquire" for main.go, which is outside its paths
	// writer (worker) lacks the capability "review.decide"
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
