package guard

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/integrity/evidence"
	"github.com/picket/picket/internal/git"
	"github.com/picket/picket/internal/shell"
	"github.com/picket/picket/internal/text"
)

// confine keeps a worker to its own worktree and branch.
func (g *check) confine(step event.Step, commands []shell.Command) error {
	task, err := g.task()
	if errors.Is(err, event.ErrUnavailable) || err == nil && task.Worker == "" {
		return nil
	} else if err != nil {
		return err
	}
	defer func(ask bool) { g.Ask = ask }(g.Ask)
	g.Ask = false // A worker has nobody at its terminal.
	stay := "Work only in " + task.Dir + "."

	step.Dir = shell.Join(g.Event.Dir, step.Dir)
	var reader evidence.Reader
	for _, w := range reader.Effects(step).Writes {
		if g.elsewhere(task, w.Path) || w.From != "" && g.elsewhere(task, w.From) {
			g.refuse("worktree", w.Path, "is in a checkout that is not yours", stay)
		}
	}
	for _, typed := range commands {
		c, ok := typed.Git()
		if !ok {
			continue
		}
		sub := c.Args[1]
		a := parse(c.Args[2:], valued(sub))
		switch {
		case a.has("-h", "--help") || looksOnly(sub, a):
		case g.elsewhere(task, c.Dir) || sub == "worktree":
			g.refuse("worktree", typed.String(), "changes a checkout that is not yours", stay)
		case !g.inRepository(task, c.Dir):
		case sub == "stash":
			g.refuse("stash", typed.String(), "uses the stash, which every worktree shares", "Commit your work instead.")
		case movesBranch(sub, a, c.Args[2:], task.Target):
			g.refuse("target", typed.String(), "touches "+task.Target+", which only the merge queue moves", "Stay on the branch "+task.Branch+".")
		}
	}
	return nil
}

// inRepository reports whether a path is, or may be, in some checkout of the worker's repository.
func (g *check) inRepository(task event.Task, path string) bool {
	if path = g.resolve(path); !shell.IsAbs(path) {
		return !strings.Contains(path, "mktemp")
	}
	own, errOwn := git.Find(task.Dir)
	repo, err := git.Find(filepath.FromSlash(path))
	return err == nil && errOwn == nil && repo.CommonDir == own.CommonDir
}

// elsewhere reports whether a path is in another checkout of the worker's repository. Its mail is open to all.
func (g *check) elsewhere(task event.Task, path string) bool {
	path = g.resolve(path)
	return shell.IsAbs(path) && !within(path, filepath.ToSlash(task.Dir)) && !strings.Contains(path, "/.worker-state/messages/") && g.inRepository(task, path)
}

func looksOnly(sub string, a args) bool {
	switch sub {
	case "stash", "worktree":
		return text.InList(a.operand(0), "list show create")
	case "branch":
		return len(a.operands) == 0 || a.has("-l", "--list", "--contains", "--merged", "--no-merged")
	}
	return text.InList(sub, "status log diff show grep blame shortlog describe rev-parse rev-list ls-files ls-tree cat-file merge-base for-each-ref show-ref")
}

// movesBranch reports whether a git command moves or deletes a branch, or checks it out so that the next one would.
func movesBranch(sub string, a args, words []string, branch string) bool {
	is := func(ref string) bool { return strings.TrimPrefix(strings.TrimPrefix(ref, "refs/"), "heads/") == branch }
	switch sub {
	case "checkout", "switch":
		return is(a.operand(0)) && !a.has("-d", "--detach") && (a.has("-B", "-C") || len(a.operands) == 1 && !slices.Contains(words, "--"))
	case "branch":
		if a.has("-d", "-D", "--delete", "-m", "-M", "--move") {
			return slices.ContainsFunc(a.operands, is)
		} else if a.has("-c", "-C", "--copy") {
			return is(a.operand(len(a.operands) - 1))
		}
		return is(a.operand(0))
	case "update-ref":
		return slices.ContainsFunc(a.operands[:min(2, len(a.operands))], is) && (is(a.operand(0)) || a.has("-m"))
	case "symbolic-ref", "rebase":
		return is(a.operand(1))
	case "push", "fetch", "pull":
		return sub == "push" && a.has("--all", "--mirror") || slices.ContainsFunc(a.operands[min(1, len(a.operands)):], func(spec string) bool {
			from, to, mapped := strings.Cut(strings.TrimPrefix(spec, "+"), ":")
			return mapped && is(to) || !mapped && sub == "push" && is(from)
		})
	}
	return false
}
