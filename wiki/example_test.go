package wiki_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/picket/picket/wiki"
)

func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	w, err := wiki.Create(ctx, wiki.Named("me"), filepath.Join(dir, "notes"), wiki.Config{Dialect: wiki.Obsidian, CacheDir: dir})
	if err != nil {
		log.Fatal(err)
	}
	defer w.Close()

	if _, err := w.Write(ctx, wiki.Named("me"), "Home", "Call `get_cwd` first. See [[Paths]].\n", wiki.WriteOptions{}); err != nil {
		log.Fatal(err)
	}
	hits, _ := w.Search(ctx, "getCwd", wiki.SearchOptions{})
	fmt.Println(hits[0].ID+":", hits[0].Snippet)
	report, _ := w.Lint(ctx, wiki.LintOptions{})
	fmt.Println(report.Findings[0].Message)
	// Output:
	// Home: Call get_cwd first. See Paths.
	// the link to "Paths" leads nowhere
}
