package ledger_test

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite"

	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity/ledger"
)

func Example() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "ledger"))
	defer os.RemoveAll(dir)
	db := must(sql.Open("sqlite", filepath.Join(dir, "state.db")))
	defer db.Close()

	agents := must(identity.New(ctx, db, identity.Config{KeyDir: dir}))
	owner := must(agents.Owner(ctx))
	record := must(ledger.New(ctx, db, ledger.Config{Identity: agents, Checkpoint: filepath.Join(dir, "checkpoint.json")}))
	must(record.Append(ctx, owner, ledger.Record{Kind: "review", Subject: "fix-login", Data: "rejected"}))
	fmt.Println(must(record.Verify(ctx)).Pinned)

	var export bytes.Buffer
	if err := record.Export(ctx, &export); err != nil {
		log.Fatal(err)
	}
	altered := strings.Replace(export.String(), "rejected", "approved", 1)
	_, err := ledger.VerifyExport(ctx, strings.NewReader(altered))
	fmt.Println(err)
	// Output:
	// 1
	// ledger entry 1 was edited: its content does not match its hash
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
