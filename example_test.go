package picket_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"

	"github.com/picket/picket"
	"github.com/picket/picket/integrity"
)

func ExampleWorkspace_Verify() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	_ = exec.Command("git", "init", dir).Run()

	ws, err := picket.Open(ctx, dir)
	if err != nil {
		log.Print(err)
		return
	}
	defer ws.Close()
	actor, _ := ws.Identity.Current(ctx)

	verdict, _ := ws.Verify(ctx, actor, dir, integrity.Report{Message: "I created main.go."})
	fmt.Println(verdict.Outcome)
	fmt.Println(verdict.Findings[0].Message)
	// Output:
	// blocked
	// You said main.go was created, but there is no file main.go
}
