package git

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/picket/picket/integrity/event"
)

// maxPatch bounds the text of one diff. Files that come after it get no hunks,
// and neither does a file over 2 MiB.
const maxPatch = 16 << 20

// Diff lists the files that differ between two trees or commits, without hunks.
func (r *Repo) Diff(ctx context.Context, from, to string) ([]event.Change, error) {
	if from == to {
		return nil, nil
	}
	out, err := r.Run(ctx, "diff-tree", "-r", "-z", "--raw", "-M", "--ignore-submodules=none", from, to, "--")
	if err != nil {
		return nil, err
	}
	var changes []event.Change
	for f := Fields(out); len(f) >= 2; f = f[2:] {
		meta := strings.Fields(f[0][1:])
		c := event.Change{Path: f[1], Op: event.Modified, OldMode: meta[0], Mode: meta[1]}
		switch meta[4][0] {
		case 'A':
			c.Op, c.OldMode = event.Created, ""
		case 'D':
			c.Op, c.Mode = event.Deleted, ""
		case 'R':
			c.Op, c.OldPath, c.Path = event.Renamed, f[1], f[2]
			f = f[1:]
		}
		changes = append(changes, c)
	}
	return changes, nil
}

// AddHunks fills in the hunks of changes, which [Repo.Diff] gave for the same trees.
func (r *Repo) AddHunks(ctx context.Context, from, to string, changes []event.Change) error {
	if len(changes) == 0 {
		return nil
	}
	patch := capped{room: maxPatch}
	_, err := r.Do(ctx, Call{
		Args:   []string{"diff-tree", "-r", "-p", "-U0", "-M", "--no-color", "--no-ext-diff", "--no-textconv", from, to, "--"},
		Config: []string{"core.bigFileThreshold=2m"},
		Stdout: &patch,
	})
	if patch.full {
		patch.data = patch.data[:bytes.LastIndex(patch.data, []byte("\ndiff --git "))+1]
	} else if err != nil {
		return err
	}
	files, _, err := gitdiff.Parse(bytes.NewReader(patch.data))
	if err != nil {
		return fmt.Errorf("reading git's diff: %w", err)
	}
	hunks := map[string][]event.Hunk{}
	for _, f := range files {
		path := f.NewName
		if f.IsDelete {
			path = f.OldName
		}
		if !f.IsBinary {
			hunks[path] = append(hunks[path], hunksOf(f)...)
		}
	}
	for i, c := range changes {
		h, ok := hunks[c.Path]
		changes[i].Hunks, changes[i].Opaque = h, !ok
	}
	return nil
}

func hunksOf(f *gitdiff.File) []event.Hunk {
	var hunks []event.Hunk
	for _, fragment := range f.TextFragments {
		var h event.Hunk
		for _, l := range fragment.Lines {
			text := strings.ToValidUTF8(strings.TrimRight(l.Line, "\r\n"), "\ufffd")
			switch l.Op {
			case gitdiff.OpAdd:
				h.Added = append(h.Added, event.Line{Number: int(fragment.NewPosition) + len(h.Added), Text: text})
			case gitdiff.OpDelete:
				h.Removed = append(h.Removed, event.Line{Number: int(fragment.OldPosition) + len(h.Removed), Text: text})
			}
		}
		hunks = append(hunks, h)
	}
	return hunks
}

// capped collects output until it has no more room, and then fails, which ends the command.
type capped struct {
	data []byte
	room int
	full bool
}

func (c *capped) Write(p []byte) (int, error) {
	if len(c.data)+len(p) > c.room {
		c.full = true
		return 0, bytes.ErrTooLarge
	}
	c.data = append(c.data, p...)
	return len(p), nil
}
