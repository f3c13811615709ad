//go:build unix

package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A meter is the path of the program in testdata/peak.
type meter string

func newMeter(t testing.TB) meter {
	program := filepath.Join(t.TempDir(), "peak")
	out, err := exec.Command("go", "build", "-o", program, "./testdata/peak").CombinedOutput()
	require.NoError(t, err, "%s", out)
	return meter(program)
}

// A reading is how a command ended, and what it cost with the processes that it started.
type reading struct {
	status int
	output string
	cpu    time.Duration
	peak   int64 // bytes, in the largest of the processes
}

func (m meter) run(t testing.TB, cmd *exec.Cmd) reading {
	t.Helper()
	file := filepath.Join(t.TempDir(), "peak")
	cmd.Path, cmd.Args = string(m), append([]string{string(m), file}, cmd.Args...)
	out, _ := cmd.CombinedOutput()
	peak, err := os.ReadFile(file)
	require.NoError(t, err, "%s", out)
	r := reading{status: cmd.ProcessState.ExitCode(), output: string(out), cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
	r.peak, err = strconv.ParseInt(string(peak), 10, 64)
	require.NoError(t, err)
	return r
}

// given returns a command of the runner with its input.
func (p *project) given(input io.Reader, args ...string) *exec.Cmd {
	cmd := p.command(p.program, args...)
	cmd.Stdin = input
	return cmd
}

// numbered repeats a text n times, with the count in place of each "#".
func numbered(n int, text string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
	}
	return b.String()
}
