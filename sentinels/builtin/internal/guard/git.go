package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/shell"
	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/pluginsdk"
)

// savedWork says what earlier commands on the line have put out of harm's way.
type savedWork struct{ staged, modified, untracked, stashed bool }

// valued returns the options of a git command that take a value.
func valued(sub string) string {
	switch sub {
	case "commit":
		return "-m -F -C -c -t --message --file --author --date --template --reuse-message --reedit-message --fixup --squash --trailer"
	case "merge", "pull", "rebase":
		return "-m -F -s -X -x --message --file --strategy --strategy-option --exec --onto"
	case "push":
		return "-o --push-option --repo --receive-pack"
	case "clean":
		return "-e --exclude"
	case "restore":
		return "-s --source"
	case "stash":
		return "-m --message"
	}
	return ""
}

func (g *check) git(ctx context.Context, typed shell.Command) error {
	c, ok := typed.Git()
	if !ok {
		return nil
	}
	sub := c.Args[1]
	a := parse(c.Args[2:], valued(sub))
	if a.has("-h", "--help") || strings.Contains(c.Dir, "mktemp") {
		return nil
	}
	defer g.follow(sub, a)
	if skipsHooks(typed, c, a) {
		g.refuse("no-verify", typed.String(), "skips the repository's git hooks", letHooksRun)
	}
	switch {
	case sub == "push" && !a.has("-n", "--dry-run"):
		return g.push(ctx, c, a)
	case sub == "reset" && a.has("--hard"),
		sub == "checkout" && a.has("-f", "--force") && !slices.Contains(c.Args, "--"),
		sub == "switch" && a.has("-f", "--force", "--discard-changes"),
		sub == "read-tree" && a.has("--reset") && a.has("-u"),
		sub == "checkout-index" && a.has("-f", "--force") && a.has("-a", "--all"):
		return g.discard(ctx, c, nil, false)
	case sub == "stash" && g.saved.stashed && (a.operand(0) == "clear" || a.operand(0) == "drop" && text.InList(cmp.Or(a.operand(1), "0"), "0 stash@{0}")):
		g.saved = savedWork{}
		return g.discard(ctx, c, nil, false)
	case sub == "checkout" && (slices.Contains(c.Args, "--") || slices.ContainsFunc(a.operands, isFolderSpec)) && !a.has("-p"),
		sub == "rm" && a.has("-f", "--force") && !a.has("--cached", "-n", "--dry-run"),
		sub == "restore" && !a.has("-p") && (!a.has("-S", "--staged") || a.has("-W", "--worktree")):
		return g.discard(ctx, c, append([]string{}, a.operands...), false)
	case sub == "worktree" && a.operand(0) == "remove" && a.has("-f", "--force"):
		if dir := g.resolve(c.Path(a.operand(1))); shell.IsAbs(dir) && !g.isScratch(dir) {
			g.refuse("discard", c.String(), "would discard any uncommitted work in "+a.operand(1), "Leave out --force, and git removes it only if it is clean.")
		}
	case sub == "clean" && !a.has("-n", "--dry-run", "-i", "--interactive", "-X"):
		if len(a.operands) == 0 {
			a.operands = []string{"."}
		}
		return g.discard(ctx, c, a.operands, true)
	}
	return nil
}

func isFolderSpec(spec string) bool {
	return text.InList(spec, ". .. * :/") || strings.HasSuffix(spec, "/")
}

// follow notes what a command means for those after it.
func (g *check) follow(sub string, a args) {
	switch {
	case sub == "stash" && (len(a.operands) == 0 || a.operand(0) == "save" || len(a.operands) == 1 && a.operand(0) == "push"):
		g.saved.modified, g.saved.stashed = true, !g.saved.modified
		g.saved.untracked = g.saved.untracked || a.has("-u", "--include-untracked", "-a", "--all")
	case sub == "stash" && text.InList(a.operand(0), "pop apply"):
		g.saved = savedWork{}
	case sub == "add" && (a.operand(0) == "." || a.has("-A", "--all") && len(a.operands) == 0):
		g.saved.staged, g.saved.untracked = true, true
	case sub == "commit":
		g.saved.modified = g.saved.modified || g.saved.staged || a.has("-a", "--all")
	case text.InList(sub, "checkout switch") && (len(a.operands) == 1 && !isFolderSpec(a.operand(0)) || a.has("-b", "-B", "-c", "-C")):
		g.branch = a.operand(0)
	}
}

// state returns the checkout's state, which is empty where there is no git to ask.
func (g *check) state(ctx context.Context) (event.Git, error) {
	state, err := g.Git(ctx)
	if errors.Is(err, pluginsdk.ErrUnavailable) {
		err = nil
	}
	return state, err
}

// where returns the folder that c works in. One that the line does not spell out is taken for the checkout.
func (g *check) where(c shell.Command) string {
	if dir := g.resolve(c.Dir); shell.IsAbs(dir) && c.Known(c.Dir) {
		return dir
	}
	return g.root
}

// discard refuses a command that would lose uncommitted work below specs, or anywhere if that is nil.
// To name a file is to mean it, so only folders and globs count.
func (g *check) discard(ctx context.Context, c shell.Command, specs []string, untracked bool) error {
	dir := g.where(c)
	if g.root == "" || untracked && g.saved.untracked || !untracked && g.saved.modified {
		return nil
	}
	if !within(dir, g.root) {
		if !g.isScratch(dir) && (specs == nil || slices.ContainsFunc(specs, isFolderSpec)) {
			g.refuse("discard", c.String(), "would discard any uncommitted work in "+dir+", which Picket does not watch", "")
		}
		return nil
	}
	state, err := g.state(ctx)
	files := state.Modified
	if untracked {
		files = state.Untracked
	}
	lost := slices.DeleteFunc(files, func(file string) bool {
		file = path.Join(g.root, file)
		return specs != nil && !slices.ContainsFunc(specs, func(spec string) bool {
			glob := shell.Join(dir, spec)
			return spec == ":/" || glob != file && covers(glob, file)
		})
	})
	if len(lost) > 0 {
		harm := fmt.Sprintf("would destroy uncommitted work in %s (%s)", text.Count(len(lost), "file"), text.List(lost, 3))
		g.refuse("discard", c.String(), harm, "Commit or stash it first, or name the files to undo.")
	}
	return err
}

// push refuses to overwrite or delete a branch that others build on.
func (g *check) push(ctx context.Context, c shell.Command, a args) error {
	if dir := g.where(c); !within(dir, g.root) && g.isScratch(dir) && len(a.operands) < 2 {
		return nil
	}
	forced := a.has("-f", "--force", "--force-with-lease", "-d", "--delete")
	if a.has("--mirror") || forced && a.has("--all", "--branches") {
		g.refuse("force-push", c.String(), "overwrites every branch on the remote", "Push one branch of your own.")
		return nil
	}
	refspecs := a.operands[min(1, len(a.operands)):]
	if len(refspecs) == 0 && !a.has("--tags") {
		refspecs = []string{"HEAD"}
	}
	for _, refspec := range refspecs {
		if !forced && strings.IndexAny(refspec, "+:") != 0 {
			continue
		}
		state, err := g.state(ctx)
		if err != nil {
			return err
		}
		branch := strings.TrimPrefix(refspec[strings.LastIndex(refspec, ":")+1:], "+")
		if text.InList(branch, "HEAD @") || strings.HasPrefix(branch, "$(git ") {
			branch = cmp.Or(g.branch, state.Branch)
		}
		branch = strings.TrimPrefix(branch, "refs/heads/")
		shared := slices.ContainsFunc(g.Shared, func(glob string) bool { return doublestar.MatchUnvalidated(glob, branch) })
		if branch != "" && (shared || branch == state.DefaultBranch || branch == "*") {
			g.refuse("force-push", c.String(), "overwrites the shared branch "+branch, "Push without force, or to a branch of your own.")
			return nil
		}
	}
	return nil
}
