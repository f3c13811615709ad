package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Repo is a scratch git repository on the branch main.
type Repo struct {
	Dir string
	t   testing.TB
}

// NewRepo makes a repository whose first commit holds files. With no files it has no commit.
func NewRepo(t testing.TB, files map[string]string) *Repo {
	t.Helper()
	Program(t, "git")
	r := &Repo{Dir: TempDir(t), t: t}
	r.Git("init", "-q", "-b", "main", "--template=")
	config, err := os.ReadFile(r.Path(".git/config"))
	require.NoError(t, err)
	r.Write(".git/config", string(config)+
		"[user]\nname = Dev\nemail = dev@example.com\n[commit]\ngpgsign = false\n[gc]\nauto = 0\n[maintenance]\nauto = false\n")
	for path, content := range files {
		r.Write(path, content)
	}
	if len(files) > 0 {
		r.Commit("Start")
	}
	return r
}

// TempDir is t.TempDir with symbolic links resolved, as git reports it.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	return dir
}

// At returns the same helpers for another checkout, such as a linked worktree.
func (r *Repo) At(dir string) *Repo { return &Repo{Dir: dir, t: r.t} }

// Path returns the absolute path of a file in the repository.
func (r *Repo) Path(path string) string { return filepath.Join(r.Dir, path) }

// Write creates or replaces a file.
func (r *Repo) Write(path, content string) {
	r.t.Helper()
	require.NoError(r.t, os.MkdirAll(filepath.Dir(r.Path(path)), 0o755))
	require.NoError(r.t, os.WriteFile(r.Path(path), []byte(content), 0o644))
}

// Read returns a file's content.
func (r *Repo) Read(path string) string {
	r.t.Helper()
	data, err := os.ReadFile(r.Path(path))
	require.NoError(r.t, err)
	return string(data)
}

// Remove deletes a file or folder.
func (r *Repo) Remove(path string) {
	r.t.Helper()
	require.NoError(r.t, os.RemoveAll(r.Path(path)))
}

// Commit commits everything and returns the commit's ID.
func (r *Repo) Commit(message string) string {
	r.t.Helper()
	r.Git("add", "-A")
	r.Git("commit", "-q", "--allow-empty", "-m", message)
	return r.Git("rev-parse", "HEAD")
}

// Git runs git, which must succeed, and returns its trimmed output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir = r.Dir
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(r.t, err, "git %s: %s", strings.Join(args, " "), &stderr)
	return strings.TrimSpace(string(out))
}
