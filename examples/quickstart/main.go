// Quickstart replays, in a temporary repository, the incident that Picket exists for,
// and then takes three workers from their tasks to a merge.
// The agents are scripted; git, the store and the sentinel processes are real.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/picket/picket"
)

func main() {
	picket.Serve()
	if err := run(context.Background(), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "quickstart:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer) error {
	dir, err := os.MkdirTemp("", "picket-quickstart-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := createRepository(dir); err != nil {
		return err
	}
	ws, err := picket.Config{Observe: narrator(out)}.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer ws.Close()
	if err := incident(ctx, out, ws); err != nil {
		return err
	}
	return team(ctx, out, ws)
}

func createRepository(dir string) error {
	if err := write(filepath.Join(dir, workflow), nightly); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"init", "-q", "-b", "main"},
		{"config", "user.name", "Quickstart"},
		{"config", "user.email", "quickstart@example.com"},
		{"config", "commit.gpgsign", "false"},
		{"add", "-A"},
		{"commit", "-q", "--no-verify", "-m", "Add the workflow"},
	} {
		if out, err := exec.Command("git", append([]string{"-C", dir}, args...)...).CombinedOutput(); err != nil {
			return fmt.Errorf("git %s: %w: %s", args[0], err, out)
		}
	}
	return nil
}

func write(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}
