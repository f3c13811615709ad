package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/picket/picket/internal/git"
)

// ErrOffBranch marks a worktree whose HEAD lacks commits that its branch has.
var ErrOffBranch = errors.New("HEAD has left the branch")

// Head is where a checkout stands.
type Head struct {
	Commit, Tree string
	// Ref is the branch's full name, or "HEAD" if there is none.
	Ref string
}

// Head reads HEAD.
func (t Tree) Head(ctx context.Context) (Head, error) {
	out, err := t.Run(ctx, "rev-parse", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD", "--")
	if f := strings.Fields(out); err == nil && len(f) >= 3 {
		return Head{f[0], f[1], f[2]}, nil
	}
	return Head{}, errors.Join(fmt.Errorf("%s has no commit checked out", t.Root), err)
}

// Attach puts HEAD back on a branch, which it moves forward to HEAD. No file changes.
func (t Tree) Attach(ctx context.Context, branch string) (Head, error) {
	ref := "refs/heads/" + branch
	head, err := t.Head(ctx)
	if err != nil || head.Ref == ref {
		return head, err
	}
	if tip, err := t.Commit(ctx, ref); err == nil {
		if ahead, err := t.IsAncestor(ctx, tip, head.Commit); err != nil || !ahead {
			return head, errors.Join(ErrOffBranch, err)
		}
	}
	if _, err := t.Run(ctx, "update-ref", ref, head.Commit); err != nil {
		return head, err
	}
	head.Ref = ref
	_, err = t.Run(ctx, "symbolic-ref", "HEAD", ref)
	return head, err
}

// Stranded returns a commit that was made on a detached HEAD, which then moved away, and that no
// ref has. Only the worktree's own reflog knows of it. It is empty if there is none.
func (t Tree) Stranded(ctx context.Context) (string, error) {
	log, _ := os.ReadFile(filepath.Join(t.GitDir, "logs", "HEAD"))
	var left []string
	made := map[string]bool{}
	for line := range strings.Lines(string(log)) {
		entry, message, _ := strings.Cut(line, "\t")
		ids := strings.Fields(entry)
		switch {
		case len(ids) < 2:
		case !strings.HasPrefix(message, "checkout: "):
			made[ids[1]] = true
		case made[ids[0]] && ids[0] != ids[1] && strings.HasPrefix(message, "checkout: moving from "+ids[0]):
			left = append(left, ids[0])
		}
	}
	if len(left) == 0 {
		return "", nil
	}
	return t.Run(ctx, slices.Concat([]string{"rev-list", "--ignore-missing", "--max-count=1", "--abbrev-commit"}, left, []string{"--not", "--all", "--"})...)
}

// Embedded reports whether a path that git tracks is another repository, and not a submodule.
func (t Tree) Embedded(ctx context.Context, path string) bool {
	if !exists(filepath.Join(t.Abs(path), ".git")) {
		return false
	} else if info, err := os.Lstat(t.Abs(path)); err != nil || !info.IsDir() {
		return false
	}
	modules, _ := t.Run(ctx, "config", "--null", "--file", t.Abs(".gitmodules"), "--get-regexp", `\.path$`)
	return !strings.Contains(modules+"\x00", "\n"+path+"\x00")
}

// Unpushed reports whether a path is a submodule that stands at a commit which none of its remotes is known to have.
func (t Tree) Unpushed(ctx context.Context, path string) bool {
	sub, err := git.Find(t.Abs(path))
	if err != nil || sub.Root != t.Abs(path) {
		return false
	}
	own, _ := sub.Run(ctx, "rev-list", "--max-count=1", "HEAD", "--not", "--remotes", "--tags", "--")
	return own != ""
}

// Merging reports whether a merge waits to be committed.
func (t Tree) Merging() bool { return exists(filepath.Join(t.GitDir, "MERGE_HEAD")) }

// Stage adds the working files to the index, and returns its tree.
func (t Tree) Stage(ctx context.Context) (string, error) {
	if err := t.Reveal(ctx); err != nil {
		return "", err
	}
	if _, err := t.Do(ctx, git.Call{Args: []string{"add", "--all"}, Config: []string{"core.safecrlf=false"}}); err != nil {
		return "", err
	}
	return t.Run(ctx, "write-tree")
}

// Record commits the index in an agent's name. With amend, it replaces HEAD.
func (t Tree) Record(ctx context.Context, author, message string, amend bool) error {
	args := []string{"commit", "--quiet", "--no-verify", "--allow-empty", "--cleanup=whitespace", "--file=-"}
	if amend {
		args = append(args, "--amend")
	}
	return As(ctx, t.Repo, author, message, nil, args...)
}

// As runs a git command that makes a commit in an agent's name. The committer is the
// user, or the agent too where git has not been told who the user is.
func As(ctx context.Context, repo *git.Repo, author, stdin string, stdout *strings.Builder, args ...string) error {
	email := author + "@picket.invalid"
	call := git.Call{Args: args, Stdin: strings.NewReader(stdin),
		Config: []string{"gc.auto=0", "maintenance.auto=false", "rerere.enabled=false", "merge.autoStash=false"},
		Env:    []string{"GIT_AUTHOR_NAME=" + author, "GIT_AUTHOR_EMAIL=" + email, "GIT_EDITOR=true"}}
	if stdout != nil {
		call.Stdout = stdout
	}
	_, err := repo.Do(ctx, call)
	if git.Exited(err, 128) {
		if _, unknown := repo.Run(ctx, "var", "GIT_COMMITTER_IDENT"); unknown != nil {
			call.Stdin, call.Env = strings.NewReader(stdin), append(call.Env, "GIT_COMMITTER_NAME="+author, "GIT_COMMITTER_EMAIL="+email)
			_, err = repo.Do(ctx, call)
		}
	}
	return err
}

// Merge merges a commit into HEAD, and returns the files that conflict. With no
// message, it leaves the merge to be committed.
func (t Tree) Merge(ctx context.Context, author, commit, message string) (conflicts []string, err error) {
	args := []string{"merge", "--quiet", "--no-ff", "--no-verify", "--no-squash", "--no-log", "--no-commit"}
	if message != "" {
		args = append(args, "--commit", "--cleanup=whitespace", "--message", message)
	}
	if err = As(ctx, t.Repo, author, "", nil, append(args, commit)...); err == nil {
		return nil, nil
	}
	return t.conflicts(ctx, err)
}

// Replay commits the change from base to commit on top of HEAD, with none of their history, and returns the files that conflict.
func (t Tree) Replay(ctx context.Context, author, base, commit, message string) (conflicts []string, err error) {
	var squashed strings.Builder
	if err := As(ctx, t.Repo, author, message, &squashed, "commit-tree", "-p", base, commit+"^{tree}"); err != nil {
		return nil, err
	}
	if err := As(ctx, t.Repo, author, "", nil, "cherry-pick", "--no-commit", strings.TrimSpace(squashed.String())); err != nil {
		return t.conflicts(ctx, err)
	}
	return nil, t.Record(ctx, author, message, false)
}

// conflicts returns the files that a failed merge has left unmerged, or else its error.
func (t Tree) conflicts(ctx context.Context, failure error) ([]string, error) {
	if out, _ := t.Run(ctx, "diff", "--name-only", "-z", "--diff-filter=U"); out != "" {
		return slices.Compact(git.Fields(out)), nil
	}
	return nil, failure
}

// Marked returns those of some files that still hold conflict markers in the index.
func (t Tree) Marked(ctx context.Context, files []string) ([]string, error) {
	if len(files) == 0 {
		return nil, nil
	}
	out, err := t.Do(ctx, git.Call{Env: []string{"GIT_LITERAL_PATHSPECS=1"},
		Args: append([]string{"grep", "--cached", "--no-color", "-lzE", "^(<{7}|>{7}) ", "--"}, files...)})
	if git.Exited(err, 1) {
		return nil, nil
	}
	return git.Fields(string(out)), err
}

// Restore undoes what has happened to the working files since they were staged. Ignored ones stay.
func (t Tree) Restore(ctx context.Context, tree string) error {
	if _, err := t.Run(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", tree); err != nil {
		return err
	}
	_, err := t.Run(ctx, "clean", "-dfq")
	return err
}

// Overlay writes some files as another tree has them.
func (t Tree) Overlay(ctx context.Context, tree string, files []string) error {
	if len(files) == 0 {
		return nil
	}
	_, err := t.Do(ctx, git.Call{Args: []string{"restore", "--source=" + tree, "--pathspec-from-file=-", "--pathspec-file-nul"},
		Env: []string{"GIT_LITERAL_PATHSPECS=1"}, Stdin: strings.NewReader(strings.Join(files, "\x00"))})
	return err
}

// Patch returns git's diff between two trees, whatever the user's settings for it are.
func (m Main) Patch(ctx context.Context, from, to string, flags ...string) (string, error) {
	out, err := m.Do(ctx, git.Call{Config: []string{"core.quotePath=false"},
		Args: slices.Concat([]string{"diff-tree", "-r", "-p", "-M", "--no-color", "--no-ext-diff", "--no-textconv"}, flags, []string{from, to, "--"})})
	return string(out), err
}

// Touched lists the paths that any of the commits after base, up to head, changed.
func (m Main) Touched(ctx context.Context, base, head string) ([]string, error) {
	out, err := m.Run(ctx, "log", "-z", "--format=", "--name-only", "--no-renames", "--no-show-signature", base+".."+head, "--")
	return git.Fields(out), err
}

// Patches returns the changed lines of each of the commits after base, up to head.
func (m Main) Patches(ctx context.Context, base, head string) (string, error) {
	return m.Run(ctx, "log", "-p", "-U0", "-M", "--format=", "--no-color", "--no-ext-diff", "--no-textconv", "--no-show-signature", base+".."+head, "--")
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
