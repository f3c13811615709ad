//go:build unix

package temporaltest

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/proc"
	"github.com/picket/picket/internal/testkit"
)

// Server listens on loopback until the test ends, and keeps its state across a restart.
type Server struct {
	// Address is its host and port.
	Address string

	program, dir string
	stop         func()
}

// Start starts a server, and waits until it serves the namespace "default".
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{program: testkit.Program(t, "temporal"), dir: t.TempDir(), Address: freeAddress(t), stop: func() {}}
	t.Cleanup(func() { s.stop() })
	s.Restart(t)
	return s
}

// freeAddress returns one on loopback that nothing listens on.
func freeAddress(t testing.TB) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	return free.Addr().String()
}

func (s *Server) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.program, args...)
	cmd.Env = []string{"HOME=" + s.dir, "TMPDIR=" + s.dir}
	return cmd
}

// Restart kills the server if it runs, and starts it again.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.stop()
	host, port, _ := net.SplitHostPort(s.Address)
	log, err := os.Create(filepath.Join(s.dir, "log"))
	require.NoError(t, err)
	defer log.Close()
	server := s.command("server", "start-dev", "--headless", "--ip", host, "--port", port,
		"--db-filename", filepath.Join(s.dir, "temporal.db"), "--sqlite-pragma", "synchronous=off")
	server.Stdout, server.Stderr = log, log
	group, err := proc.Start(server, proc.Options{})
	require.NoError(t, err)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = server.Wait()
	}()
	s.stop = func() { group.Kill(); <-ended }
	for deadline := time.Now().Add(2 * time.Minute); ; {
		select {
		case <-ended:
			deadline = time.Time{}
		case <-time.After(200 * time.Millisecond):
		}
		if conn, err := net.Dial("tcp", s.Address); err == nil {
			conn.Close()
			if s.command("operator", "namespace", "describe", "--namespace", "default", "--address", s.Address).Run() == nil {
				return
			}
		}
		said, _ := os.ReadFile(log.Name())
		require.True(t, time.Now().Before(deadline), "temporal did not start:\n%s", said)
	}
}
