package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/git"
)

// ErrInTheWay marks a checkout that could not follow its branch without harm to the user's work.
var ErrInTheWay = errors.New("a checkout is in the way")

// Tip returns the commit that a branch is at: on the remote, if one is named.
func (m Main) Tip(ctx context.Context, remote, branch string) (string, error) {
	if remote == "" {
		return m.Commit(ctx, "refs/heads/"+branch)
	}
	copied := "refs/remotes/" + remote + "/" + branch
	if err := m.fetch(ctx, remote, "+refs/heads/"+branch+":"+copied); err != nil {
		if absent := m.call(ctx, "ls-remote", "--exit-code", "--", remote, "refs/heads/"+branch); git.Exited(absent, 2) {
			return "", fmt.Errorf("%w: %s has no branch %s", git.ErrNoCommit, remote, branch)
		}
		return "", err
	}
	return m.Commit(ctx, copied)
}

// Swap moves a branch to a commit if it is still at old, which is empty for one that must not exist.
func (m Main) Swap(ctx context.Context, remote, branch, old, commit string) error {
	ref := "refs/heads/" + branch
	if remote != "" {
		return m.call(ctx, "push", "--quiet", "--force-with-lease="+ref+":"+old, "--", remote, commit+":"+ref)
	}
	return m.updateRef(ctx, "", "-m", "picket: merge", ref, commit, old)
}

// updateRef takes locks that the user's own git needs too.
func (m Main) updateRef(ctx context.Context, stdin string, args ...string) error {
	_, err := m.Do(ctx, git.Call{Args: append([]string{"update-ref"}, args...), Stdin: strings.NewReader(stdin),
		Config: []string{"core.packedRefsTimeout=10000"}, Sheltered: true})
	return err
}

// Delete removes a local branch, if it exists.
func (m Main) Delete(ctx context.Context, branch string) error {
	return m.deleteRef(ctx, "refs/heads/"+branch)
}

func (m Main) deleteRef(ctx context.Context, ref string) error {
	_ = os.Remove(filepath.Join(m.CommonDir, filepath.FromSlash(ref)+".lock"))
	return m.updateRef(ctx, "", "-d", ref)
}

// Checkouts returns those that are on a branch. One that is in the middle of a
// rebase or merge of it is [ErrInTheWay].
func (m Main) Checkouts(ctx context.Context, branch string) ([]Tree, error) {
	var list string
	err := m.locked(ctx, func() (err error) {
		list, err = m.Run(ctx, "worktree", "list", "--porcelain")
		return err
	})
	var on []Tree
	for i, entry := range strings.Split(list, "\n\n") {
		dir, rest, _ := strings.Cut(strings.TrimPrefix(entry, "worktree "), "\n")
		if i == 0 && m.GitDir == m.CommonDir {
			dir = m.Root // Git names a submodule's by its git folder.
		}
		t, absent := m.Open(dir)
		if absent != nil {
			continue
		}
		here := strings.Contains(rest+"\n", "\nbranch refs/heads/"+branch+"\n")
		if here && t.Merging() || t.rebasing(branch) {
			return nil, fmt.Errorf("%w: %s is in the middle of a merge or rebase of %s", ErrInTheWay, dir, branch)
		}
		if here {
			on = append(on, t)
		}
	}
	return on, err
}

func (t Tree) rebasing(branch string) bool {
	for _, dir := range []string{"rebase-merge", "rebase-apply"} {
		if name, _ := os.ReadFile(filepath.Join(t.GitDir, dir, "head-name")); strings.TrimSpace(string(name)) == "refs/heads/"+branch {
			return true
		}
	}
	return false
}

// CanAdvance returns [ErrInTheWay] if [Tree.Advance] would meet uncommitted work.
func (t Tree) CanAdvance(ctx context.Context, from, to string) error {
	changes, err := t.Diff(ctx, from, to)
	if err != nil {
		return err
	}
	for _, c := range changes {
		// Git would overwrite an ignored file without a word.
		if (c.Op == event.Created || c.Op == event.Renamed) && exists(t.Abs(c.Path)) && t.Ignored(ctx, c.Path) {
			return fmt.Errorf("%w: %s has an ignored file at %s", ErrInTheWay, t.Root, c.Path)
		}
	}
	return t.Advance(ctx, from, to, "--dry-run")
}

// Advance brings the index and the files from one commit to another. It keeps
// uncommitted work, and changes nothing if some of that is in the files that differ.
func (t Tree) Advance(ctx context.Context, from, to string, flags ...string) error {
	args := append(append([]string{"read-tree", "-m", "-u", "--no-recurse-submodules"}, flags...), from, to)
	_, err := t.Do(ctx, git.Call{Args: args, Sheltered: true})
	if err != nil { // A file may only have been touched.
		_, _ = t.Do(ctx, git.Call{Args: []string{"update-index", "-q", "--refresh"}, Sheltered: true})
		_, err = t.Do(ctx, git.Call{Args: args, Sheltered: true})
	}
	if failed := (*git.Error)(nil); errors.As(err, &failed) {
		cause, _, _ := strings.Cut(strings.TrimPrefix(failed.Stderr, "error: "), "\n")
		if _, rest, ok := strings.Cut(cause, "'"); ok && !strings.Contains(cause, ".lock") {
			cause = "it has uncommitted work in " + rest[:max(0, strings.LastIndex(rest, "'"))]
		}
		return fmt.Errorf("%w: %s: %s", ErrInTheWay, t.Root, cause)
	}
	return err
}

// Landing returns the first commit after since, up to tip, that holds the change from
// base to head, whether it was merged, rebased or squashed. It is empty if none does.
func (m Main) Landing(ctx context.Context, base, head, since, tip string) (string, error) {
	commits, err := m.Run(ctx, "rev-list", "--first-parent", "--reverse", since+".."+tip, "--")
	if err != nil || commits == "" {
		return "", err
	}
	patch, err := m.Patch(ctx, base, head, "--binary")
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "picket-index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	index := []string{"GIT_INDEX_FILE=" + filepath.Join(dir, "index")}
	holds := func(commit string) bool {
		_, err := m.Do(ctx, git.Call{Args: []string{"read-tree", commit}, Env: index})
		if err == nil {
			_, err = m.Do(ctx, git.Call{Args: []string{"apply", "--cached", "--reverse", "--check", "--whitespace=nowarn", "-C1"}, Env: index, Stdin: strings.NewReader(patch)})
		}
		return err == nil
	}
	// A patch that already comes off the starting point shows nothing by coming off later.
	telling := !holds(since)
	for commit := range strings.FieldsSeq(commits) {
		if merged, err := m.IsAncestor(ctx, head, commit); err != nil || merged || telling && holds(commit) {
			return commit, err
		}
	}
	return "", nil
}

// makesCommit matches the actions in a reflog by which a checkout makes a commit of its own.
var makesCommit = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(commit|am|cherry-pick|revert)\b|\((pick|edit|reword|squash|fixup|continue)\)$`)
})

// OwnBase returns the latest commit, between from and HEAD, that holds none of those made in
// this checkout. What differs from it is the checkout's own work, without what a pull has brought.
func OwnBase(ctx context.Context, repo *git.Repo, from string) (string, error) {
	moves, err := repo.Run(ctx, "log", "--walk-reflogs", "--max-count=1000", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
	if err != nil || moves == "" {
		return from, err
	}
	own, holdsOwn := map[string]bool{}, map[string]bool{}
	for move := range strings.Lines(moves) {
		commit, what, _ := strings.Cut(move, " ")
		action, _, _ := strings.Cut(what, ":")
		own[commit] = own[commit] || makesCommit().MatchString(action)
	}
	commits, err := repo.Run(ctx, "rev-list", "--topo-order", "--reverse", "--parents", from+"..HEAD", "--")
	for line := range strings.Lines(commits) {
		commit, parents, _ := strings.Cut(strings.TrimSpace(line), " ")
		if own[commit] || slices.ContainsFunc(strings.Fields(parents), func(parent string) bool { return holdsOwn[parent] }) {
			holdsOwn[commit] = true
		} else {
			from = commit
		}
	}
	return from, err
}
