package testkit

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
)

// NodeDir returns the folder in which wiki/internal/figure/install.sh puts the parsers of diagrams and estimates.
func NodeDir(t testing.TB) string {
	t.Helper()
	if testing.Short() {
		t.Skip("the parsers are slow to load")
	}
	Program(t, "node")
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache"))
	dir := cmp.Or(os.Getenv("PICKET_NODE_DIR"), filepath.Join(cache, "picket-ci", "node"))
	if _, err := os.Stat(filepath.Join(dir, "pinned")); err != nil {
		Missing(t, "Mermaid and Squiggle are not installed; run wiki/internal/figure/install.sh")
	}
	return dir
}
