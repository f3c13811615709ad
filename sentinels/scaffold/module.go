package scaffold

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
)

const module = "github.com/picket/picket"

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
	version := release()
	if version == "" {
		return errors.New("this Picket is neither a release nor beside its source; name a checkout of it with --sdk")
	}
	if err := os.WriteFile(filepath.Join(c.Dir, "go.mod"), fmt.Appendf(nil, "%s\nrequire %s %s\n", head, module, version), 0o644); err != nil {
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
	if modErr != nil || sumErr != nil || strings.TrimSpace(first) != "module "+module {
		return fmt.Errorf("%s is not a checkout of Picket", checkout)
	}
	mod = fmt.Appendf(nil, "%s%s\nrequire %s v0.0.0\n\nreplace %[3]s => %q\n", head, requirements, module, checkout)
	return errors.Join(os.WriteFile(filepath.Join(dir, "go.mod"), mod, 0o644), os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o644))
}

// release returns the version of Picket in this program, if it is one that could be fetched.
func release() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	for _, m := range append(info.Deps, &info.Main) {
		if m.Path == module && strings.HasPrefix(m.Version, "v") && !strings.HasSuffix(m.Version, "+dirty") {
			return m.Version
		}
	}
	return ""
}
