package patch

import (
	"context"
	"slices"
	"strings"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/pluginsdk"
)

// reality is the change that git shows.
type reality struct {
	pass    *pluginsdk.Pass
	changes []event.Change
	texts   map[[2]string]string
}

// change returns the real change to the file that a diff names. Diffs are made from any folder.
func (r *reality) change(path string) (event.Change, bool) {
	for _, matches := range []func(string) bool{
		func(actual string) bool { return actual == path },
		func(actual string) bool {
			return strings.HasSuffix(actual, "/"+path) || strings.HasSuffix(path, "/"+actual)
		},
	} {
		if i := slices.IndexFunc(r.changes, func(c event.Change) bool { return matches(c.Path) || c.OldPath != "" && matches(c.OldPath) }); i >= 0 {
			return r.changes[i], true
		}
	}
	return event.Change{Path: path}, false
}

// holds reports whether a file has these lines in a row.
func (r *reality) holds(ctx context.Context, side event.Side, path string, lines []string) bool {
	key := [2]string{string(side), path}
	if _, ok := r.texts[key]; !ok {
		content, _ := r.pass.File(ctx, side, path) // A file that is not there holds nothing.
		var kept []string
		for line := range strings.Lines(string(content)) {
			if line = even(line); line != "" {
				kept = append(kept, line)
			}
		}
		r.texts[key] = "\n" + strings.Join(kept, "\n") + "\n"
	}
	return len(lines) > 0 && strings.Contains(r.texts[key], "\n"+strings.Join(lines, "\n")+"\n")
}

// A tally counts lines: up for each one added, down for each one removed. Two diffs of
// one change have the same tally, however they were aligned.
type tally map[string]int

func tallyOf(added, removed []string) tally {
	t := tally{}
	for _, line := range added {
		t[line]++
	}
	for _, line := range removed {
		t[line]--
	}
	return t
}

func texts(lines []event.Line) []string {
	var all []string
	for _, l := range lines {
		if text := even(l.Text); text != "" {
			all = append(all, text)
		}
	}
	return all
}

// missing returns the hunks of f that the real change lacks, and the number of really changed lines that f lacks.
func (r *reality) missing(ctx context.Context, f file) (hunks []hunk, omitted int) {
	c, changed := r.change(f.path)
	if !changed {
		return f.hunks, 0
	}
	if c.Opaque {
		return nil, 0
	}
	added, removed := tallyOf(texts(c.Added()), nil), tallyOf(texts(c.Removed()), nil)
	rest := tallyOf(texts(c.Added()), texts(c.Removed()))
	for _, h := range f.hunks {
		found := true
		for line, n := range tallyOf(h.added, h.removed) {
			rest[line] -= n
			pool := added
			if n < 0 {
				pool, n = removed, -n
			}
			pool[line] -= n
			found = found && pool[line] >= 0
		}
		// Git may show a moved block as the lines around it moving.
		if !found && (!r.holds(ctx, event.After, c.Path, h.after) || r.holds(ctx, event.Before, c.Path, h.after)) {
			hunks = append(hunks, h)
		}
	}
	for _, n := range rest {
		omitted += max(n, -n)
	}
	return hunks, omitted
}

// shows reports whether a line of an excerpt is among those really added, or really removed.
// An excerpt may shorten a line, or put a remark after it.
func (r *reality) shows(line string, side func(event.Change) []event.Line) bool {
	for _, mark := range []string{"...", "…", " //", " #", " <-", " ←"} {
		line, _, _ = strings.Cut(line, mark)
	}
	line = strings.TrimSpace(line)
	return len(line) < 4 || slices.ContainsFunc(r.changes, func(c event.Change) bool {
		return c.Opaque && !isPatch(c.Path) || !isPatch(c.Path) && strings.Contains(strings.Join(texts(side(c)), " "), line)
	})
}
