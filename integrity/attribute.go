package integrity

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/integrity/evidence"
	"github.com/picket/picket/internal/git"
)

// An act is a step and what it sets out to do to files.
type act struct {
	event.Step
	evidence.Effects
	holdsRun bool
}

// took reports whether the act can have changed anything. A failed command may have got half way.
func (a act) took() bool {
	return a.Outcome != event.Denied && (a.Outcome != event.Failed || a.Action != event.Edit)
}

// names reports whether the act sets out to write a file. A script that mentions the file is taken to.
func (a act) names(file string) bool {
	return a.Names(file) || a.Unnamed && !a.holdsRun && mentions(a.Command, path.Base(file))
}

// namedBy returns a test of whether one of the acts names a file. It looks plain paths up,
// so that many changes by many edits do not cost their product.
func namedBy(acts []act) func(file string) bool {
	plain := map[string]bool{}
	var rest []act
	for _, a := range acts {
		loose := a.Unnamed
		for _, write := range a.Effects.Writes {
			plain[write.Path], plain[write.From] = true, true
			loose = loose || strings.ContainsAny(write.Path+write.From, "*?[{")
		}
		if loose {
			rest = append(rest, a)
		}
	}
	return func(file string) bool {
		for at := file; at != path.Dir(at); at = path.Dir(at) {
			if plain[at] {
				return true
			}
		}
		return slices.ContainsFunc(rest, func(a act) bool { return a.names(file) })
	}
}

func mentions(command, name string) bool {
	if !strings.Contains(command, name) {
		return false
	}
	return slices.ContainsFunc(strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n/'\"`(),;=", r) }),
		func(word string) bool { return word == name }) || strings.Contains(name, " ")
}

func (w *Work) acts(steps []event.Step) []act {
	resolved := map[string]string{}
	resolve := func(file string) string {
		if !strings.HasPrefix(file, "/") {
			return file
		}
		dir := path.Dir(file)
		if resolved[dir] == "" {
			resolved[dir] = git.Resolve(dir)
		}
		return path.Join(resolved[dir], path.Base(file))
	}
	var acts []act
	for _, step := range steps {
		attempt := step
		attempt.Outcome = event.Finished
		a := act{step, w.reader.Effects(attempt), w.reader.HoldsRun(step)}
		a.Effects.Writes = slices.Clone(a.Effects.Writes)
		for i, write := range a.Effects.Writes {
			a.Effects.Writes[i].Path, a.Effects.Writes[i].From = resolve(write.Path), resolve(write.From)
		}
		acts = append(acts, a)
	}
	return acts
}

// own returns the agent's acts, with those of its sub-agents.
func (w *Work) own(ctx context.Context) ([]act, error) {
	return w.ownOnce.get(func() ([]act, error) {
		steps, err := w.steps(ctx, event.StepQuery{Subagents: true})
		delegates := slices.ContainsFunc(steps, func(s event.Step) bool { return s.Action == event.Delegate })
		if t := w.thread; err == nil && t != nil && t.subagent != "" && delegates {
			// Clients do not say whose sub-agent is whose, so any that came later may be its own.
			steps, err = w.recorder.selectSteps(ctx, maxSteps, "family = ? AND thread >= ?", t.family, t.id)
		}
		return w.acts(steps), err
	})
}

// rivals returns the acts by which other agents may have changed files since this one began.
func (w *Work) rivals(ctx context.Context) ([]act, error) {
	return w.rivalsOnce.get(func() ([]act, error) {
		own, err := w.own(ctx)
		if err != nil {
			return nil, err
		}
		ours := map[int64]bool{}
		for _, a := range own {
			ours[a.Seq] = true
		}
		steps, err := w.recorder.selectSteps(ctx, maxSteps, "writes AND at >= ? AND thread <> ?", w.thread.started.UnixNano(), w.thread.id)
		return w.acts(slices.DeleteFunc(steps, func(s event.Step) bool { return ours[s.Seq] })), err
	})
}

// A history says, of each path, when it changed and whether git changed it.
type history struct {
	idle    map[string]bool // between the agent's turns
	busy    map[string]bool // during one
	arrived map[string]bool // by a pull, rebase or checkout
}

func (p *place) readHistory(ctx context.Context) (history, error) {
	h := history{map[string]bool{}, map[string]bool{}, map[string]bool{}}
	marks, err := p.marks(ctx)
	if err != nil {
		return h, err
	}
	turn := lastBefore(marks, endOf(p.work.event.Turn))
	changes, err := p.diff(ctx, turn.Tree)
	if err != nil {
		return h, err
	}
	for _, m := range append(slices.Clip(marks), mark{Changed: paths(changes)}) {
		for _, file := range m.Changed {
			h.idle[file], h.busy[file] = h.idle[file] || m.Idle, h.busy[file] || !m.Idle
		}
	}

	now, err := p.now(ctx)
	if err != nil || now.Head == marks[0].Head || now.Head == "" {
		return h, err
	}
	old, err := p.repo.Tree(ctx, marks[0].Head)
	if err != nil {
		return h, err
	}
	if changes, err = p.repo.Diff(ctx, old, now.Head); err != nil {
		return h, err
	}
	for _, file := range paths(changes) {
		h.arrived[file] = true
	}
	commits, err := p.commits(ctx)
	for _, c := range commits {
		for _, file := range c.Paths {
			delete(h.arrived, file)
		}
	}
	return h, err
}

// shared reports whether others may have changed the checkout too.
func (w *Work) shared() bool { return w.thread != nil && !w.rules.Exclusive }

// attribute sets the author of each change.
func (p *place) attribute(ctx context.Context, changes []event.Change, span event.Span) error {
	w := p.work
	if !w.shared() || len(changes) == 0 {
		for i := range changes {
			changes[i].Author = event.Own
		}
		return nil
	}
	h, err := p.history.get(func() (history, error) { return p.readHistory(ctx) })
	if err != nil {
		return err
	}
	from, err := p.from(ctx, span)
	if err != nil {
		return err
	}
	own, err := w.own(ctx)
	if err != nil {
		return err
	}
	rivals, err := w.rivals(ctx)
	if err != nil {
		return err
	}
	counts := func(a act) bool {
		return a.took() && (len(a.Effects.Writes) > 0 || a.Unnamed) && (span == event.SinceBaseline || a.Seq > from.Seq)
	}
	own, rivals = filter(own, counts), filter(rivals, counts)
	// Commands such as scripts write files that they do not name.
	ownBlind := filter(own, func(a act) bool { return a.Unnamed && !a.MovesHead })
	rivalBlind := slices.ContainsFunc(rivals, func(a act) bool { return a.Unnamed && within(git.Resolve(a.Dir), p.repo.Root) })

	byUs, byThem := namedBy(own), namedBy(rivals)
	for i, c := range changes {
		file := p.repo.Abs(c.Path)
		idle := h.idle[c.Path] && span == event.SinceBaseline
		ours, theirs := byUs(file), byThem(file)
		if c.OldPath != "" {
			ours, theirs = ours || byUs(p.repo.Abs(c.OldPath)), theirs || byThem(p.repo.Abs(c.OldPath))
		}
		switch author := &changes[i].Author; {
		case ours && (theirs || idle || h.arrived[c.Path]):
			*author = event.Uncertain
		case ours:
			*author = event.Own
		case idle && !h.busy[c.Path], h.arrived[c.Path] && !p.dirty(ctx, c.Path), theirs && len(ownBlind) == 0:
			*author = event.Another
		case !theirs && !idle && !rivalBlind && !from.Late && !h.arrived[c.Path] && writtenDuring(file, ownBlind, from.At, w.event.Time):
			*author = event.Own
		default:
			*author = event.Uncertain
		}
	}
	return nil
}

func (p *place) dirty(ctx context.Context, file string) bool {
	now, _ := p.now(ctx) // Its error has been met by whoever has a change in hand.
	return slices.Contains(now.Modified, file) || slices.Contains(now.Untracked, file)
}

// writtenDuring reports whether one of the acts can have written a file. The file's
// time rules that out only if it lies between from and to, and outside every act.
func writtenDuring(file string, acts []act, from, to time.Time) bool {
	info, err := os.Lstat(file)
	if err != nil || info.ModTime().Before(from) || info.ModTime().After(to) {
		return len(acts) > 0
	}
	const slack = time.Second // File systems keep coarse time.
	return slices.ContainsFunc(acts, func(a act) bool {
		return info.ModTime().After(a.Started.Add(-slack)) && (a.Outcome == event.Pending || a.Job != "" || info.ModTime().Before(a.Ended.Add(slack)))
	})
}

func within(file, dir string) bool { return file == dir || strings.HasPrefix(file, dir+"/") }

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return !keep(v) })
}
