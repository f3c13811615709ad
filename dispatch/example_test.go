package dispatch_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	_ "modernc.org/sqlite"

	"github.com/picket/picket/dispatch"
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
	must(exec.Command("sh", "-c", `cd "$0" && git init -q && git -c user.name=Dev -c user.email=dev@example.com commit -q --allow-empty -m Start`, dir).Output())
	db := must(sql.Open("sqlite", filepath.Join(dir, ".git", "state.db")))
	defer db.Close()
	registry := must(identity.New(ctx, db, identity.Config{KeyDir: filepath.Join(dir, ".git", "keys")}))
	owner := must(registry.Owner(ctx))

	d := must(dispatch.New(ctx, db, dispatch.Config{Dir: dir, Identity: registry}))
	task := must(d.Add(ctx, owner, dispatch.Task{Title: "Say hello", Checks: []string{"grep -q hello hello.txt"}}))
	w, err := d.Run(ctx, owner, task.ID, dispatch.Command("sh", "-c", "echo hello > hello.txt; echo I created hello.txt."))
	fmt.Println(w.State, "-", err)

	must(d.Approve(ctx, owner, w.Name, dispatch.Decision{}))
	w = must(d.Run(ctx, owner, task.ID, dispatch.Program{}))
	fmt.Println(w.State, "-", w.Claims[0].Status)
	// Output:
	// verified - t1-1 is not approved: it has 0 of 1 approval
	// merged - confirmed
}

func ExampleParsePlan() {
	_, err := dispatch.ParsePlan("plan.yaml", []byte(`
tasks:
  - {id: api, title: Add the endpoint, after: [docs]}
  - {id: docs, title: Describe it, after: [api]}`))
	fmt.Println(err)
	// Output: these tasks wait for each other in a cycle: api -> docs -> api
}
