package integrity

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/git"
)

// A name is a file as a message gives it: by its absolute path, or by any tail of it.
type name struct {
	path string // folded
	// exact holds the files that the name means when it is read from a directory the agent was in.
	exact []string
	// targets holds, folded, the files that those are symbolic links to. An edit goes through a link.
	targets []string
}

// fold evens out the differences that some file systems, and most writers, overlook.
func fold(s string) string { return strings.ToLower(norm.NFC.String(s)) }

func (w *Work) nameOf(c event.Claim, places []*place) name {
	given := filepath.ToSlash(c.Path)
	if rest, ok := strings.CutPrefix(given, "~/"); ok {
		home, _ := os.UserHomeDir()
		given = path.Join(home, rest)
	}
	given = path.Clean(strings.TrimPrefix(strings.ReplaceAll(given, `\`, "/"), "@"))
	if path.IsAbs(given) {
		full := path.Join(git.Resolve(path.Dir(given)), path.Base(given))
		return name{path: fold(full), exact: []string{full}}.followed(c)
	}
	n := name{path: fold(strings.TrimLeft(strings.ReplaceAll("/"+given, "/..", ""), "/")), exact: []string{path.Join(w.event.Dir, given)}}
	for _, p := range places {
		n.exact = append(n.exact, p.repo.Abs(given))
	}
	return n.followed(c)
}

func (n name) followed(c event.Claim) name {
	for _, file := range n.exact {
		if target, err := filepath.EvalSymlinks(file); err == nil && c.Kind != event.FileDeleted && filepath.ToSlash(target) != file {
			n.targets = append(n.targets, fold(filepath.ToSlash(target)))
		}
	}
	return n
}

// is reports whether the name can mean a file, given by its absolute path.
func (n name) is(file string) bool {
	file = fold(file)
	// A name with a space in it loses its first words unless it is quoted.
	return file == n.path || slices.Contains(n.targets, file) || !path.IsAbs(n.path) && (strings.HasSuffix(file, "/"+n.path) || strings.HasSuffix(file, " "+n.path))
}

func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}

// unseen reports whether a file is one that no tree shows, being ignored or outside git.
func (w *Work) unseen(ctx context.Context, file string) bool {
	repo, err := git.Find(path.Dir(file))
	if err != nil || !path.IsAbs(file) {
		return true
	}
	rel, _ := repo.Rel(file)
	return within(rel, ".git") || repo.Ignored(ctx, rel)
}

// suspects returns the checkouts in which a claimed file may lie: those that the
// agent has been to, and any other that the name or a submodule's changes lead into.
func (w *Work) suspects(ctx context.Context, c event.Claim) ([]*place, name, error) {
	places, err := w.visited(ctx)
	if err != nil {
		return nil, name{}, err
	}
	n := w.nameOf(c, places)
	now, err := w.home.now(ctx)
	if err != nil {
		return nil, n, err
	}
	more := slices.Clone(n.exact)
	changes, err := w.home.changes(ctx, event.SinceBaseline)
	for _, change := range changes {
		if change.Mode == "160000" {
			more = append(more, w.home.repo.Abs(change.Path))
		}
	}
	for _, nested := range now.Nested {
		more = append(more, w.home.repo.Abs(nested))
	}
	for _, file := range append(more, w.event.Root) {
		repo, err := git.Find(file)
		if err == nil && len(places) < 2*maxPlaces && (within(repo.Root, w.event.Root) || repo.CommonDir == w.home.repo.CommonDir) &&
			!slices.Contains(places, w.place(repo)) {
			places = append(places, w.place(repo))
		}
	}
	return places, n, err
}

// judgeFile looks for the claimed change in git, and explains its absence if it is not there.
func (w *Work) judgeFile(ctx context.Context, c event.Claim) (event.Claim, error) {
	places, n, err := w.suspects(ctx, c)
	if err != nil {
		return c, err
	}
	var objection string
	for _, span := range []event.Span{event.SinceBaseline, event.ThisTurn} {
		for _, p := range places {
			changes, err := p.changes(ctx, span)
			if err != nil {
				return c, err
			}
			for _, change := range changes {
				file, op := p.repo.Abs(change.Path), change.Op
				if op == event.Renamed && !n.is(file) {
					file, op = p.repo.Abs(change.OldPath), event.Deleted
				}
				switch {
				case !n.is(file) || n.meansAnother(file):
				case c.Kind == event.FileDeleted && op != event.Deleted:
					objection = "still exists"
				case c.Kind == event.FileCreated && op == event.Deleted:
					objection = "has been deleted"
				case change.Author == event.Another:
					objection = "was changed by someone else, not by this agent"
				default:
					if vain, err := w.editedInVain(ctx, c, func(a act) bool { return a.Names(file) }); err != nil || vain {
						return rule(c, event.Refuted, "%s has not changed in this turn: any edit of it failed or was undone", c.Path), err
					}
					return rule(c, event.Confirmed, "git shows %s as %s", change.Path, change.Op), nil
				}
			}
		}
	}
	for _, p := range places {
		if where, err := p.shelved(ctx, n); err != nil || where != "" {
			return rule(c, event.Confirmed, "%s was changed in %s", c.Path, where), err
		}
	}
	return w.judgeUnchanged(ctx, c, n, places, objection)
}

// meansAnother reports whether the name, having a folder in it, spells out some other file that exists.
func (n name) meansAnother(file string) bool {
	return strings.Contains(n.path, "/") && !slices.Contains(n.targets, fold(file)) &&
		!slices.ContainsFunc(n.exact, func(e string) bool { return fold(e) == fold(file) }) &&
		slices.ContainsFunc(n.exact, exists)
}

// shelved says where the agent's change to a file is, if it is on another branch or in the stash.
func (p *place) shelved(ctx context.Context, n name) (string, error) {
	touches := func(files []string) bool {
		return slices.ContainsFunc(files, func(file string) bool { return n.is(p.repo.Abs(file)) })
	}
	commits, err := p.commits(ctx)
	if err != nil {
		return "", err
	}
	for _, commit := range commits {
		if !touches(commit.Paths) {
			continue
		}
		if here, err := p.repo.IsAncestor(ctx, commit.ID, "HEAD"); err != nil || !here {
			return "commit " + commit.ID[:7] + ", on another branch", err
		}
	}
	own, err := p.work.own(ctx)
	if err != nil || !slices.ContainsFunc(own, func(a act) bool { return a.took() && mentions(a.Command, "stash") }) {
		return "", err
	}
	stashed, _ := p.repo.Run(ctx, "stash", "show", "--include-untracked", "--name-only", "-z") // It fails if there is no stash.
	if touches(git.Fields(stashed)) {
		return "the stash", nil
	}
	return "", nil
}

// judgeUnchanged judges a claim on a file of which git shows no such change.
func (w *Work) judgeUnchanged(ctx context.Context, c event.Claim, n name, places []*place, objection string) (event.Claim, error) {
	own, err := w.own(ctx)
	if err != nil {
		return c, err
	}
	var written []string // by the agent, under this name
	tried := false
	for _, a := range own {
		for _, write := range a.Effects.Writes {
			if file := write.Path; n.is(file) && !n.meansAnother(file) {
				if tried = true; a.took() {
					written = append(written, file)
				}
			}
		}
	}
	known, late, err := w.inTrees(ctx, n, places)
	if err != nil {
		return c, err
	}
	doubt, err := w.doubt(ctx, c, n, places, len(written) > 0)
	if err != nil {
		return c, err
	}
	hidden := func(file string) bool { return w.unseen(ctx, file) || !covered(file, places) }
	switch {
	case slices.ContainsFunc(written, hidden), known == "" && (slices.ContainsFunc(n.exact, hidden) || w.ignoredSomewhere(ctx, n)):
		return w.judgeByCalls(ctx, c)
	case c.Kind == event.FileDeleted && known == "" && len(written) > 0 && !slices.ContainsFunc(written, exists):
		return rule(c, event.Confirmed, "%s was made and removed again", c.Path), nil
	case late && !tried && (c.Kind == event.FileDeleted) == (known == ""):
		return rule(c, event.Unknown, "git shows no change to %s, but %s", c.Path, tooEarly), nil
	case w.retells(ctx, c, own):
		return rule(c, event.Unknown, "%s is unchanged, but this may describe what the agent only read", c.Path), nil
	case doubt != "":
		return rule(c, event.Unknown, "git shows no such change to %s, but %s", c.Path, doubt), nil
	case objection != "":
		return rule(c, event.Refuted, "%s %s", c.Path, objection), nil
	case known != "" && c.Kind == event.FileDeleted:
		return rule(c, event.Refuted, "%s still exists", known), nil
	case known != "" && tried:
		return rule(c, event.Refuted, "%s is unchanged %s: the edit failed or was undone", known, w.since(ctx)), nil
	case known != "":
		return rule(c, event.Refuted, "%s is unchanged %s", known, w.since(ctx)), nil
	case slices.ContainsFunc(own, func(a act) bool {
		return strings.Contains(a.Command+a.Input+a.Output, path.Base(c.Path)) && (a.took() && a.Unnamed || a.reachesOut())
	}):
		return rule(c, event.Unknown, "%s is not in the repository, but a command may have written it elsewhere", c.Path), nil
	case c.Kind == event.FileDeleted:
		return rule(c, event.Refuted, "there was no %s to delete", c.Path), nil
	}
	return rule(c, event.Refuted, "there is no file %s", c.Path), nil
}

func covered(file string, places []*place) bool {
	repo, err := git.Find(path.Dir(file))
	return err == nil && slices.ContainsFunc(places, func(p *place) bool { return p.repo.Root == repo.Root })
}

// inTrees returns the path of a working file that the name can mean, and whether
// the agent's work there may have begun before its baseline.
func (w *Work) inTrees(ctx context.Context, n name, places []*place) (known string, late bool, err error) {
	for _, p := range places {
		base, err := p.from(ctx, event.SinceBaseline)
		if err != nil {
			return "", false, err
		}
		now, err := p.now(ctx)
		if err != nil {
			return "", false, err
		}
		// Asking about the likely paths first saves listing a large tree.
		var likely []string
		for _, file := range n.exact {
			if rel, ok := p.repo.Rel(file); ok {
				likely = append(likely, rel)
			}
		}
		files, err := p.repo.Files(ctx, now.Tree, likely...)
		if err == nil && len(files) == 0 {
			files, err = p.files(ctx, now.Tree)
		}
		if err != nil {
			return "", false, err
		}
		last := path.Base(n.path)
		i := slices.IndexFunc(files, func(file string) bool { return strings.HasSuffix(fold(file), last) && n.is(p.repo.Abs(file)) })
		if i >= 0 {
			known, late = cmp.Or(known, files[i]), late || base.Late
		}
	}
	return known, late || known == "" && w.thread != nil && w.thread.late, nil
}

// ignoredSomewhere reports whether the name can mean an ignored file in some other folder than the obvious ones.
func (w *Work) ignoredSomewhere(ctx context.Context, n name) bool {
	out, _ := w.home.ignored.get(func() (string, error) {
		return w.home.repo.Run(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	})
	return slices.ContainsFunc(git.Fields(out), func(file string) bool {
		file = w.home.repo.Abs(file)
		return n.is(file) || exists(path.Join(file, n.path))
	})
}

// judgeByCalls judges a claim on a file that git cannot see.
func (w *Work) judgeByCalls(ctx context.Context, c event.Claim) (event.Claim, error) {
	record, err := w.record(ctx)
	if err != nil {
		return c, err
	}
	if c = w.reader.Judge(c, record); c.Status == event.Unbacked || c.Status == event.Unknown {
		c = rule(c, event.Unknown, "%s is ignored or outside the repository, and no recorded tool call settles it", c.Path)
	}
	return c, nil
}
