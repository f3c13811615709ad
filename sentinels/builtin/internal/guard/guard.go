// Package guard is the sentinel that stops a tool call which would destroy work or dodge a check.
//
// It reads the command line as a shell would, and does not see into scripts or aliases.
package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/secret"
	"github.com/picket/picket/internal/shell"
	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/pluginsdk"
)

type settings struct {
	// Shared holds globs of the branches that others build on. The remote's default branch is always one.
	Shared []string `json:"shared"`
	// Scratch lists folders, besides the temporary ones, whose contents may be deleted.
	Scratch []string `json:"scratch"`
	// Ask leaves the decision to the person, where the client can ask them.
	Ask bool `json:"ask"`
}

// New returns the sentinel.
func New() *pluginsdk.Sentinel {
	return &pluginsdk.Sentinel{
		Name:     "guard",
		Doc:      "stops commands that destroy work or dodge checks",
		On:       []pluginsdk.EventKind{pluginsdk.BeforeTool, pluginsdk.Scan},
		Actions:  []event.Action{event.Shell, event.Edit},
		Settings: settings{},
		Run:      run,
	}
}

// A check is the examination of one tool call.
type check struct {
	*pluginsdk.Pass
	settings
	places
	task func() (event.Task, error) // asks once, for all the calls of an audit
	// What earlier commands on the line have done.
	saved  savedWork
	branch string
}

func run(ctx context.Context, p *pluginsdk.Pass) error {
	g := check{Pass: p, settings: settings{
		Shared: []string{"main", "master", "trunk", "develop", "production", "release", "release/**", "release-*"},
		Ask:    true,
	}}
	if p.Event.Step == nil && p.Event.Origin != event.FromAudit {
		return nil
	}
	if err := p.Settings(&g.settings); err != nil {
		return err
	}
	g.task = sync.OnceValues(func() (event.Task, error) { return p.Task(ctx) })
	if g.places = newPlaces(p.Event.Root, g.Scratch); p.Event.Step != nil {
		return g.examine(ctx, p.Event.Step)
	}
	// An audit hands over a stretch of past calls at once.
	steps, err := p.Steps(ctx, pluginsdk.StepQuery{Span: event.ThisTurn})
	for _, step := range steps {
		if fresh := g; step.Action == event.Shell || step.Action == event.Edit {
			err = cmp.Or(fresh.examine(ctx, &step), err)
		}
	}
	return err
}

func (g *check) examine(ctx context.Context, step *pluginsdk.Step) error {
	dir := shell.Join(g.Event.Dir, step.Dir)
	for _, w := range step.Writes {
		if g.inState(shell.Join(dir, w.Path)) || w.From != "" && g.inState(shell.Join(dir, w.From)) {
			g.refuse("state", w.Path, "is Picket's own record, which only Picket writes", "")
		}
	}
	commands, err := shell.Parse(step.Command, dir) // after a syntax error, those before it would still run
	if errors.Is(err, shell.ErrTooComplex) {
		g.refuse("unreadable", step.Command, "cannot be checked: "+err.Error(), "Split it up.")
	}
	failure := g.confine(*step, commands)
	for i, c := range commands {
		c.Args = append(c.Args[:len(c.Args):len(c.Args)], g.fed(c, commands[:i])...)
		g.writesState(c)
		g.actsAsOwner(c, commands[:i])
		g.deletes(c)
		g.removesHook(c)
		failure = cmp.Or(g.git(ctx, c), failure) // the other commands are still checked
	}
	return failure
}

// refuse reports that subject, a command or a path, does harm.
func (g *check) refuse(rule, subject, harm, instead string) {
	subject = secret.Redact(text.Clip(subject, 4000))
	next := "If the person wants this, ask them to do it or to allow it."
	if instead != "" {
		next = instead + " " + next
	}
	g.Report(pluginsdk.Finding{
		Rule: rule, Severity: pluginsdk.Block, Ask: g.Ask, Cause: subject,
		Message: fmt.Sprintf("`%s` %s.", text.Clip(subject, 120), harm), Next: next,
	})
}

// fed returns the arguments that xargs or find gives to c, as far as the commands before it show them.
func (g *check) fed(c shell.Command, before []shell.Command) []string {
	if !c.MoreArgs || len(before) == 0 {
		return nil
	}
	switch from := before[len(before)-1]; from.Name() {
	case "echo":
		return from.Args[1:]
	case "printf":
		return from.Args[min(2, len(from.Args)):]
	case "find":
		return found(from)
	case "git": // Every changed file is as much as the whole checkout.
		if diff, ok := from.Git(); ok && c.Name() == "git" && diff.Args[1] == "diff" && listsEdits(diff.Args[2:]) {
			return []string{":/"}
		}
	case "ls":
		if len(parse(from.Args[1:], "").operands) == 0 {
			return []string{path.Join(from.Dir, "*")}
		}
	}
	return nil
}

// listsEdits reports whether git diff, with these arguments, names every modified file.
func listsEdits(words []string) bool {
	return len(parse(words, "").operands) == 0 && !slices.ContainsFunc(words, func(option string) bool {
		kinds, filters := strings.CutPrefix(option, "--diff-filter=")
		return filters && !strings.Contains(kinds, "M") && (kinds == strings.ToUpper(kinds) || strings.Contains(kinds, "m"))
	})
}
