package mail_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite"

	"github.com/picket/picket/dispatch/mail"
	"github.com/picket/picket/identity"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func Example() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)
	db := must(sql.Open("sqlite", filepath.Join(dir, "state.db")))
	defer db.Close()
	registry := must(identity.New(ctx, db, identity.Config{KeyDir: dir}))
	owner := must(registry.Owner(ctx))
	worker := must(registry.Delegate(ctx, owner, identity.Grant{Name: "auth", Role: identity.Worker}))

	box := must(mail.New(ctx, db, mail.Config{Identity: registry}))
	must(box.Send(ctx, owner, mail.Draft{To: "auth", Text: "The schema has changed."}))
	for _, m := range must(box.Read(ctx, worker, 0)) {
		fmt.Println(m.From, "says:", m.Text())
	}

	request := must(box.Ask(ctx, worker, "run the migration", 0))
	must(box.Grant(ctx, owner, request.ID, ""))
	fmt.Println(must(box.AwaitRequest(ctx, request.ID)).State)
	// Output:
	// owner says: The schema has changed.
	// granted
}
