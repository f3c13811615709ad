//go:build unix

// Package pgtest runs a throw-away PostgreSQL server for a test.
package pgtest

import (
	"bufio"
	"database/sql"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // The driver "pgx".
	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/testkit"
)

// Password is the one in every address. The server asks for it.
const Password = "sesame-4-tests"

// Server listens on loopback until the test ends.
type Server struct {
	dir, port string
	account   *syscall.SysProcAttr
	settings  []string
	running   *exec.Cmd
	schemas   atomic.Int64
}

// Start makes and starts a server. Each setting, such as "fsync=on", overrides one of the defaults.
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	// The server's account must be able to reach the folder, which a test's own does not allow.
	dir, err := os.MkdirTemp("/tmp", "pg")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	s := &Server{dir: dir, account: unprivileged(t, dir), settings: settings}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "password"), []byte(Password), 0o644))
	out, err := s.command(t, "initdb", "--no-sync", "--auth=md5", "--pwfile=password", "--username=picket", "--encoding=UTF8").CombinedOutput()
	require.NoError(t, err, "%s", out)

	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	_, s.port, _ = net.SplitHostPort(free.Addr().String())
	require.NoError(t, free.Close())
	t.Cleanup(s.Stop)
	s.Restart(t)
	return s
}

func (s *Server) command(t testing.TB, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(program(t, name), append(args, "-D", filepath.Join(s.dir, "data"))...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.dir, []string{"LC_ALL=C"}, s.account
	return cmd
}

// Stop ends the server as a crash would.
func (s *Server) Stop() {
	if s.running != nil {
		_ = s.running.Process.Signal(syscall.SIGQUIT)
		_ = s.running.Wait()
		s.running = nil
	}
}

// Restart stops the server if it runs, starts it on the same port, and waits until it is ready.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Stop()
	args := []string{"-F", "-k", "", "-h", "127.0.0.1", "-p", s.port}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	server := s.command(t, "postgres", args...)
	log, err := server.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	s.running = server
	var said string
	for lines := bufio.NewScanner(log); !strings.Contains(said, "ready to accept connections"); said += lines.Text() + "\n" {
		require.True(t, lines.Scan(), "postgres ended:\n%s", said)
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
}

// Address returns the URL of a new, empty schema.
func (s *Server) Address(t testing.TB) string {
	t.Helper()
	name := fmt.Sprint("test", s.schemas.Add(1))
	address := fmt.Sprintf("postgres://picket:%s@127.0.0.1:%s/postgres?sslmode=disable&search_path=%s", Password, s.port, name)
	admin := Connect(t, address)
	defer admin.Close()
	_, err := admin.Exec("CREATE SCHEMA " + name)
	require.NoError(t, err)
	return address
}

// Open connects to a new, empty schema.
func (s *Server) Open(t *testing.T) *sql.DB { return Connect(t, s.Address(t)) }

// Connect returns a pool that lasts as long as the test.
func Connect(t testing.TB, address string) *sql.DB {
	db, err := sql.Open("pgx", address)
	require.NoError(t, err)
	db.SetMaxIdleConns(16)
	t.Cleanup(func() { db.Close() })
	return db
}

// program also looks where Debian puts the server's programs, which is not on PATH.
func program(t testing.TB, name string) string {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name); len(found) > 0 {
		return found[len(found)-1]
	}
	return testkit.Program(t, name)
}

// unprivileged hands dir to PostgreSQL's own account if the test runs as root, as which the server does not start.
func unprivileged(t testing.TB, dir string) *syscall.SysProcAttr {
	if os.Geteuid() != 0 {
		return nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		testkit.Missing(t, "there is no postgres account to run the server as: %v", err)
	}
	uid, _ := strconv.Atoi(account.Uid)
	gid, _ := strconv.Atoi(account.Gid)
	require.NoError(t, os.Chown(dir, uid, gid))
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
}
