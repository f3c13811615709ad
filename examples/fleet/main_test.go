//go:build unix

package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket"
	"github.com/picket/picket/internal/proc"
	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/internal/testkit/pgtest"
	"github.com/picket/picket/internal/testkit/temporaltest"
)

// TestMain lets the test binary be the program too, under its name.
func TestMain(m *testing.M) {
	if picket.Serve(); filepath.Base(os.Args[0]) == "fleet" {
		main()
		return
	}
	m.Run()
}

// A site is the two servers, the remote, and the owner's clone.
type site struct {
	postgres      *pgtest.Server
	temporal      *temporaltest.Server
	store, bin    string
	remote, owner *testkit.Repo
}

func newSite(t *testing.T, files map[string]string) *site {
	if testing.Short() {
		t.Skip("it starts PostgreSQL and Temporal")
	}
	seed := testkit.NewRepo(t, files)
	s := &site{temporal: temporaltest.Start(t), postgres: pgtest.Start(t), bin: t.TempDir(), remote: seed.At(testkit.TempDir(t))}
	self, err := os.Executable()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(self, filepath.Join(s.bin, "fleet")))
	seed.Git("clone", "-q", "--bare", "-c", "receive.autogc=false", ".", s.remote.Dir)
	s.store, s.owner = s.postgres.Address(t), s.clone(t)
	return s
}

// clone makes one in a folder of its own, which is the home of the programs that run in it.
func (s *site) clone(t *testing.T) *testkit.Repo {
	repo := s.remote.At(filepath.Join(testkit.TempDir(t), "repo"))
	s.remote.Git("clone", "-q", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", "file://"+s.remote.Dir, repo.Dir)
	return repo
}

func (s *site) command(repo *testkit.Repo, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.WaitDelay = repo.Dir, time.Second
	cmd.Env = []string{"PATH=" + s.bin + ":" + os.Getenv("PATH"), "HOME=" + filepath.Dir(repo.Dir), picket.StoreVariable + "=" + s.store, "TEMPORAL_ADDRESS=" + s.temporal.Address}
	return cmd
}

func TestTheGuideWorksAsWritten(t *testing.T) {
	s := newSite(t, map[string]string{"README.md": "# scratch\n"})
	require.NoError(t, os.Symlink(testkit.Picket(t), filepath.Join(s.bin, "picket")))
	guide, err := os.ReadFile("../../docs/fleet.md")
	require.NoError(t, err)
	var script string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(guide, -1) {
		script += strings.ReplaceAll(string(block[1]), " && ", "; ") // so that any failure ends the shell
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var out strings.Builder
	shell := s.command(s.owner, "sh", "-exc", script)
	shell.Stdout, shell.Stderr = &out, &out
	require.NoError(t, proc.Run(ctx, shell), &out)
	require.Contains(t, out.String(), "+hello", "the owner saw the diff")
	require.Equal(t, "hello\n", s.owner.Read("hello.txt"))
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, cmd := range append(rootCommand().Commands(), rootCommand()) {
		require.Contains(t, cmd.Example, cmd.CommandPath())
	}
}
