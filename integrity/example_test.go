package integrity_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/picket/picket/integrity"
)

func ExampleVerify() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	_ = exec.Command("git", "init", dir).Run()
	_ = os.WriteFile(filepath.Join(dir, "main.go"), []byte("package main\n"), 0o644)

	report := integrity.Report{Message: "I created main.go and main_test.go."}
	result, err := integrity.Verify(context.Background(), dir, report, integrity.Rules{})
	if err != nil {
		log.Print(err)
		return
	}
	for _, c := range result.Claims {
		fmt.Printf("%s: %s\n", c.Status, c.Reason)
	}
	// Output:
	// confirmed: git shows main.go as created
	// refuted: there is no file main_test.go
}
