//go:build unix

package integrity_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/testkit/pgtest"
)

// TestPostgres runs this package's other tests again, each as one workspace of a shared database.
func TestPostgres(t *testing.T) {
	if testing.Short() {
		t.Skip("it doubles the package's time")
	}
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, "-test.run=^Test", "-test.skip=^TestPostgres$")
	cmd.Env = append(os.Environ(), storeVariable+"="+pgtest.Start(t).Address(t))
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}
