package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/picket/picket/internal/caller"
)

// maxUntracked is the size above which an untracked file enters a tree as a note
// of its size and time, so that a stray dump is not hashed at every stop.
const maxUntracked = 8 << 20

// Snapshot is the state of a checkout at one moment.
type Snapshot struct {
	// Tree is the hash of the working files: untracked ones included, ignored ones not.
	Tree string
	// Head is empty before the first commit, and Branch on a detached HEAD.
	Head, Branch string
	// Modified lists the tracked paths that differ from Head, and Untracked the rest of the difference.
	Modified, Untracked []string
	// Nested lists submodules with uncommitted work and untracked repositories,
	// whose files Tree does not cover.
	Nested []string
}

// Snapshot takes the tree of the working files. It works on a copy of the index,
// and changes nothing of the user's.
func (r *Repo) Snapshot(ctx context.Context) (Snapshot, error) {
	dir, err := os.MkdirTemp("", "picket-index-")
	if err != nil {
		return Snapshot{}, err
	}
	defer os.RemoveAll(dir)
	ix := index{r, filepath.Join(dir, "index")}
	copied, err := copyIndex(filepath.Join(r.GitDir, "index"), ix.path)
	if err != nil {
		return Snapshot{}, err
	}

	var st status
	var hidden []string
	var g errgroup.Group
	g.Go(func() (err error) { st, err = ix.status(ctx); return err })
	if _, plain := readPlain(copied); !plain {
		g.Go(func() (err error) { hidden, err = ix.hidden(ctx); return err })
	}
	if err := g.Wait(); err != nil {
		return Snapshot{}, err
	}
	if len(hidden) > 0 {
		if err := ix.reveal(ctx, hidden); err != nil {
			return Snapshot{}, err
		}
		if st, err = ix.status(ctx); err != nil {
			return Snapshot{}, err
		}
	}
	if err := ix.stage(ctx, st); err != nil {
		return Snapshot{}, err
	}
	st.Tree, err = ix.writeTree(ctx)
	return st.Snapshot, err
}

// Staged is like [Repo.Snapshot] for what is staged. In one of git's hooks, that is what is being committed.
func (r *Repo) Staged(ctx context.Context) (s Snapshot, err error) {
	dir, err := os.MkdirTemp("", "picket-index-")
	if err != nil {
		return s, err
	}
	defer os.RemoveAll(dir)
	ix, from := index{r, filepath.Join(dir, "index")}, cmp.Or(caller.From(ctx).Getenv("GIT_INDEX_FILE"), filepath.Join(r.GitDir, "index"))
	if !filepath.IsAbs(from) {
		from = filepath.Join(r.Root, from)
	}
	if _, err := copyIndex(from, ix.path); err != nil {
		return s, err
	}
	st, err := ix.status(ctx)
	if err != nil {
		return s, err
	}
	tree, err := ix.writeTree(ctx)
	return Snapshot{Tree: tree, Head: st.Head, Branch: st.Branch, Modified: st.Modified}, err
}

// index is a private copy of a checkout's index.
type index struct {
	repo *Repo
	path string
}

func (ix index) run(ctx context.Context, stdin string, args ...string) (string, error) {
	call := Call{
		Args:   args,
		Config: []string{"core.ignoreStat=false", "core.splitIndex=false", "core.safecrlf=false", "index.skipHash=true", "core.hooksPath=" + os.DevNull},
		Env:    []string{"GIT_INDEX_FILE=" + ix.path},
	}
	if stdin != "" {
		call.Stdin = strings.NewReader(stdin)
	}
	out, err := ix.repo.Do(ctx, call)
	return string(out), err
}

func (ix index) update(ctx context.Context, records []string, flags ...string) error {
	if len(records) == 0 {
		return nil
	}
	_, err := ix.run(ctx, strings.Join(records, "\x00")+"\x00", append([]string{"update-index", "-z"}, flags...)...)
	return err
}

// hidden lists the files whose edits git has been told to overlook. A file that
// a sparse checkout leaves out is not among them: it is not deleted.
func (ix index) hidden(ctx context.Context) ([]string, error) {
	out, err := ix.run(ctx, "", "ls-files", "-v", "-z")
	var paths []string
	for entry := range strings.SplitSeq(out, "\x00") {
		if len(entry) < 3 {
			continue
		}
		switch path := entry[2:]; entry[0] {
		case 'h':
			paths = append(paths, path)
		case 'S', 's':
			if _, err := os.Lstat(ix.repo.Abs(path)); err == nil {
				paths = append(paths, path)
			}
		}
	}
	return paths, err
}

func (ix index) reveal(ctx context.Context, hidden []string) error {
	return errors.Join(ix.update(ctx, hidden, "--no-assume-unchanged", "--stdin"), ix.update(ctx, hidden, "--no-skip-worktree", "--stdin"))
}

// Reveal has the checkout's own index stop overlooking edits. It is for checkouts that Picket has made.
func (r *Repo) Reveal(ctx context.Context) error {
	ix := index{r, filepath.Join(r.GitDir, "index")}
	hidden, err := ix.hidden(ctx)
	return errors.Join(err, ix.reveal(ctx, hidden))
}

type status struct {
	Snapshot
	stale []string // tracked paths whose index entries differ from their files
	gone  []string // records that drop deleted paths from the index
}

func (ix index) status(ctx context.Context) (status, error) {
	out, err := ix.run(ctx, "", "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind",
		"--untracked-files=all", "--no-renames", "--ignore-submodules=none")
	var st status
	for _, entry := range Fields(out) {
		switch kind, rest, _ := strings.Cut(entry, " "); kind {
		case "#":
			if head, ok := strings.CutPrefix(rest, "branch.oid "); ok && head != "(initial)" {
				st.Head = head
			} else if branch, ok := strings.CutPrefix(rest, "branch.head "); ok && branch != "(detached)" {
				st.Branch = branch
			}
		case "?":
			if dir, ok := strings.CutSuffix(rest, "/"); ok {
				st.Nested = append(st.Nested, dir)
			}
			st.Untracked = append(st.Untracked, rest)
		case "u":
			path := strings.SplitN(rest, " ", 10)[9]
			st.Modified, st.stale = append(st.Modified, path), append(st.stale, path)
		case "1":
			f := strings.SplitN(rest, " ", 8)
			worktree, submodule, object, path := f[0][1], f[1], f[6], f[7]
			st.Modified = append(st.Modified, path)
			if worktree == 'D' {
				st.gone = append(st.gone, "0 "+object+"\t"+path)
			} else if worktree != '.' {
				st.stale = append(st.stale, path)
			}
			if submodule[0] == 'S' && submodule[2:] != ".." {
				st.Nested = append(st.Nested, path)
			}
		}
	}
	return st, err
}

// stage brings the index into line with the working files.
func (ix index) stage(ctx context.Context, st status) error {
	paths, records := st.stale, st.gone
	for _, path := range st.Untracked {
		info, err := os.Lstat(ix.repo.Abs(path))
		switch {
		case err != nil: // It has gone since.
		case info.IsDir():
			// Git refuses a nested repository that has no commit.
			if nested := at(ix.repo.Abs(path)); nested != nil {
				if _, err := nested.Commit(ctx, "HEAD"); err == nil {
					paths = append(paths, strings.TrimSuffix(path, "/"))
				}
			}
		case info.Size() > maxUntracked || !readable(ix.repo.Abs(path), info):
			note := fmt.Sprintf("\x00not read: %d bytes, modified %d\n", info.Size(), info.ModTime().UnixNano())
			object, err := ix.run(ctx, note, "hash-object", "-w", "--stdin")
			if err != nil {
				return err
			}
			records = append(records, "100644 "+strings.TrimSpace(object)+"\t"+path)
		default:
			paths = append(paths, path)
		}
	}
	if err := ix.update(ctx, records, "--add", "--replace", "--index-info"); err != nil {
		return err
	}
	return ix.update(ctx, paths, "--add", "--remove", "--replace", "--stdin")
}

func readable(path string, info fs.FileInfo) bool {
	if !info.Mode().IsRegular() {
		return true
	}
	f, err := os.Open(path)
	return err == nil && f.Close() == nil
}

// Keep copies into the view's own object folder whatever the snapshot needs and
// its commit does not hold, such as a staged file that git gc could later drop.
func (r *Repo) Keep(ctx context.Context, s Snapshot) error {
	if len(s.Modified)+len(s.Untracked) == 0 {
		return nil
	}
	revs := s.Tree + "\n"
	if s.Head != "" {
		revs += "^" + s.Head + "^{tree}\n"
	}
	_, err := r.Do(ctx, Call{
		Args:  []string{"pack-objects", "--revs", "--quiet", "--non-empty", "--window=0", filepath.Join(r.objects, "pack", "pack")},
		Stdin: strings.NewReader(revs),
	})
	return err
}
