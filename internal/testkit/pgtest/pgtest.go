//go:build unix

// Package pgtest runs a throw-away PostgreSQL server for a test.
package pgtest

import (
	"bufio"
	"database/sql"
	"fmt"
	"io"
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

// Server listens only on a socket in a private folder, until the test ends.
type Server struct {
	address string
	admin   *sql.DB
	schemas atomic.Int64
}

// Start makes and starts a server.
func Start(t testing.TB) *Server {
	t.Helper()
	// The path of a socket must be short, and a test's own folder is not.
	dir, err := os.MkdirTemp("/tmp", "pg")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	account := unprivileged(t, dir)
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(program(t, name), append(args, "-D", filepath.Join(dir, "data"))...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, []string{"LC_ALL=C"}, account
		return cmd
	}
	out, err := command("initdb", "--no-sync", "--auth=trust", "--username=picket", "--encoding=UTF8").CombinedOutput()
	require.NoError(t, err, "%s", out)

	server := command("postgres", "-F", "-k", dir, "-c", "listen_addresses=")
	log, err := server.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGQUIT)
		_ = server.Wait()
	})
	var said string
	for lines := bufio.NewScanner(log); !strings.Contains(said, "ready to accept connections"); said += lines.Text() + "\n" {
		require.True(t, lines.Scan(), "postgres ended:\n%s", said)
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()

	s := &Server{address: "user=picket dbname=postgres host=" + dir}
	s.admin = connect(t, s.address)
	return s
}

// Address returns the connection string of a new, empty schema.
func (s *Server) Address(t *testing.T) string {
	t.Helper()
	name := fmt.Sprint("test", s.schemas.Add(1))
	_, err := s.admin.Exec("CREATE SCHEMA " + name)
	require.NoError(t, err)
	return s.address + " search_path=" + name
}

// Open connects to a new, empty schema.
func (s *Server) Open(t *testing.T) *sql.DB { return connect(t, s.Address(t)) }

func connect(t testing.TB, address string) *sql.DB {
	db, err := sql.Open("pgx", address)
	require.NoError(t, err)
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
