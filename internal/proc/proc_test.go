//go:build unix

package proc

import (
	"context"
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRunEndsTheWholeGroup(t *testing.T) {
	for script, want := range map[string]error{"sleep 600 & echo": nil, "sleep 600 & echo; wait": context.Canceled} {
		r, w, err := os.Pipe()
		require.NoError(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if want != nil {
			go func() { _, _ = r.Read(make([]byte, 1)); cancel() }()
		}
		cmd := exec.Command("sh", "-c", script)
		cmd.Stdout = w
		require.ErrorIs(t, Run(ctx, cmd), want)
		w.Close()
		_, err = io.ReadAll(r) // it returns only once the child, which holds the pipe, is gone
		require.NoError(t, err)
	}
}

func TestRunKeepsTheExitStatus(t *testing.T) {
	require.EqualError(t, Run(t.Context(), exec.Command("sh", "-c", "exit 3")), "exit status 3")
}
