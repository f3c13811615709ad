// Package worktree does dispatch's work with git: it makes and removes worktrees,
// commits and merges in them, and moves branches. Each operation can be run again
// after a crash in the middle of it.
package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/picket/picket/internal/atomicfile"
	"github.com/picket/picket/internal/git"
)

// Main is a repository, seen from its main checkout.
type Main struct{ *git.Repo }

// Find returns the repository that dir is in, or that its worktree belongs to.
func Find(dir string) (Main, error) {
	repo, err := git.Find(dir)
	if err != nil {
		return Main{}, err
	}
	if above, err := git.Find(filepath.Dir(repo.CommonDir)); err == nil && above.GitDir == repo.CommonDir {
		return Main{above}, nil
	}
	// A submodule's git folder is not beside its files, but they may be around this worktree.
	if above, err := git.Find(filepath.Dir(repo.Root)); err == nil && above.CommonDir == repo.CommonDir {
		return Main{above}, nil
	}
	return Main{repo}, nil
}

// Tree is one worktree.
type Tree struct {
	*git.Repo
	main Main
}

// Open returns the worktree at dir. Without this check, git would act on the checkout around it.
func (m Main) Open(dir string) (Tree, error) {
	repo, err := git.Find(dir)
	if err != nil || repo.Root != git.Resolve(dir) || repo.CommonDir != m.CommonDir {
		return Tree{}, fmt.Errorf("%s is not a worktree of this repository: %w", dir, fs.ErrNotExist)
	}
	return Tree{repo, m}, nil
}

// locked makes callers take turns, since git fails on meeting a worktree that is half made.
func (m Main) locked(ctx context.Context, f func() error) error {
	lock := flock.New(filepath.Join(m.CommonDir, "picket-worktrees.lock"))
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	return f()
}

// Add makes a worktree at dir, in place of whatever is there. It is on a branch that
// is set to commit or, if branch is empty, detached at commit.
func (m Main) Add(ctx context.Context, dir, branch, commit string) (Tree, error) {
	if err := m.Remove(ctx, dir); err != nil {
		return Tree{}, err
	}
	on := []string{"--detach"}
	if branch != "" {
		on = []string{"--no-track", "-B", branch}
		_ = os.Remove(filepath.Join(m.CommonDir, "refs", "heads", branch+".lock"))
	}
	err := m.locked(ctx, func() error {
		_, err := m.Run(ctx, append(append([]string{"worktree", "add", "--quiet", "--no-checkout"}, on...), dir, commit)...)
		return err
	})
	if err != nil {
		return Tree{}, err
	}
	t, err := m.Open(dir)
	if err == nil {
		_, err = t.Do(ctx, git.Call{Args: []string{"read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"}, Config: []string{"checkout.workers=0"}})
	}
	if err == nil {
		t.settle(ctx)
	}
	return t, err
}

// settle dates back the files that were written in the same second as the index. Git cannot
// trust their times, and would read them all again each time it looks for changes.
func (t Tree) settle(ctx context.Context) {
	const worthwhile = 100
	index, err := os.Stat(filepath.Join(t.GitDir, "index"))
	if err != nil {
		return
	}
	second := index.ModTime().Truncate(time.Second)
	var recent []string
	_ = filepath.WalkDir(t.Root, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil && !info.ModTime().Before(second) {
				recent = append(recent, path)
			}
		}
		return nil
	})
	if len(recent) < worthwhile {
		return
	}
	for _, path := range recent {
		_ = os.Chtimes(path, time.Time{}, second.Add(-2*time.Second))
	}
	_, _ = t.Run(ctx, "update-index", "-q", "--refresh") // If this fails, git is only slower.
}

// Remove deletes a worktree and git's record of it, however little of either is left.
// Unlike `git worktree prune`, it leaves alone the user's worktrees on absent disks.
func (m Main) Remove(ctx context.Context, dir string) error {
	dir = git.Resolve(dir)
	if os.RemoveAll(dir) != nil {
		// Some tools leave folders that are read-only.
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = os.Chmod(path, 0o700)
			}
			return nil
		})
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	return m.locked(ctx, func() error {
		records := filepath.Join(m.CommonDir, "worktrees")
		entries, _ := os.ReadDir(records)
		for _, entry := range entries {
			record := filepath.Join(records, entry.Name())
			if linked := linkedDir(record); linked == dir || linked == "" && entry.Name() == filepath.Base(dir) {
				if err := os.RemoveAll(record); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// Linked returns the folders of the worktrees whose names end in suffix.
func (m Main) Linked(suffix string) (dirs []string) {
	records := filepath.Join(m.CommonDir, "worktrees")
	entries, _ := os.ReadDir(records)
	for _, entry := range entries {
		if dir := linkedDir(filepath.Join(records, entry.Name())); strings.HasSuffix(dir, suffix) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// linkedDir returns the folder that git's record of a worktree names, if it has got that far.
func linkedDir(record string) string {
	link, _ := os.ReadFile(filepath.Join(record, "gitdir"))
	path := strings.TrimSpace(string(link))
	if path == "" {
		return ""
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(record, path)
	}
	return filepath.Dir(path)
}

// Exclude has git overlook paths, given from the top of a checkout, in every worktree.
func (m Main) Exclude(ctx context.Context, paths ...string) error {
	return m.locked(ctx, func() error {
		file := filepath.Join(m.CommonDir, "info", "exclude")
		old, err := os.ReadFile(file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		content := bytes.Clone(old)
		escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `)
		for _, path := range paths {
			line := "/" + escape.Replace(path) + "\n"
			if bytes.Contains(append([]byte("\n"), content...), []byte("\n"+line)) {
				continue
			}
			if len(content) > 0 && content[len(content)-1] != '\n' {
				content = append(content, '\n')
			}
			content = append(content, line...)
		}
		if bytes.Equal(old, content) {
			return nil
		}
		return atomicfile.Write(file, content, 0o644)
	})
}

// Unlock removes the lock files that a killed git has left. Nothing may be running in the worktree.
func (t Tree) Unlock(branch string) {
	for _, name := range []string{"index.lock", "HEAD.lock", "ORIG_HEAD.lock"} {
		_ = os.Remove(filepath.Join(t.GitDir, name))
	}
	_ = os.Remove(filepath.Join(t.CommonDir, "refs", "heads", branch+".lock"))
}
