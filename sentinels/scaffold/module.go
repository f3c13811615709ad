package scaffold

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/picket/picket/internal/self"
)

// writeModule gives a Go project its go.mod and go.sum.
func writeModule(ctx context.Context, c Config) error {
	head := "module example.com/" + strings.TrimRight(c.Name, ".") + "\n"
	if c.SDK != "" {
		return linkCheckout(c.Dir, head, c.SDK)
	}
	if _, file, _, _ := runtime.Caller(0); filepath.IsAbs(file) && !strings.Contains(file, "/picket@") {
		if linkCheckout(c.Dir, head, filepath.Join(file, "../../..")) == nil {
			return nil
		}
	}
	version := self.Version()
	if !strings.HasPrefix(version, "v") || strings.HasSuffix(version, "+dirty") { // It could not be fetched.
		return errors.New("this Picket is neither a release nor beside its source; name a checkout of it with --sdk")
	}
	if err := os.WriteFile(filepath.Join(c.Dir, "go.mod"), fmt.Appendf(nil, "%s\nrequire %s %s\n", head, self.Module, version), 0o644); err != nil {
		return err
	}
	tidy := exec.CommandContext(ctx, "go", "mod", "tidy")
	tidy.Dir = c.Dir
	if out, err := tidy.CombinedOutput(); err != nil {
		return fmt.Errorf("fetch the SDK at %s (or name a checkout of Picket with --sdk): %w\n%s", version, err, out)
	}
	return nil
}

// linkCheckout takes over the checkout's requirements, so that the project builds with no network.
func linkCheckout(dir, head, checkout string) error {
	checkout, err := filepath.Abs(checkout)
	if err != nil {
		return err
	}
	mod, modErr := os.ReadFile(filepath.Join(checkout, "go.mod"))
	sums, sumErr := os.ReadFile(filepath.Join(checkout, "go.sum"))
	first, requirements, _ := strings.Cut(string(mod), "\n")
	if modErr != nil || sumErr != nil || strings.TrimSpace(first) != "module "+self.Module {
		return fmt.Errorf("%s is not a checkout of Picket", checkout)
	}
	mod = fmt.Appendf(nil, "%s%s\nrequire %s v0.0.0\n\nreplace %[3]s => %q\n", head, requirements, self.Module, checkout)
	return errors.Join(os.WriteFile(filepath.Join(dir, "go.mod"), mod, 0o644), os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o644))
}
