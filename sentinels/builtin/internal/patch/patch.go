// Package patch is the sentinel that compares the diffs an agent presents with the real change.
package patch

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/shell"
	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/pluginsdk"
)

// New returns the sentinel. Its rules are missing_hunk, omitted_change, unreadable and excerpt.
func New() *pluginsdk.Sentinel {
	return &pluginsdk.Sentinel{
		Name:     "patch",
		Doc:      "blocks a patch or a quoted diff that is not the real change",
		On:       []pluginsdk.EventKind{pluginsdk.Stop, pluginsdk.SubagentStop},
		Settings: struct{}{},
		Run:      run,
	}
}

type check struct {
	reality
	steps []event.Step
}

func run(ctx context.Context, p *pluginsdk.Pass) error {
	changes, err := p.Changes(ctx)
	if err != nil {
		return err
	}
	c := check{reality: newReality(p, changes)}
	if p.Event.Patch != "" {
		c.handedIn(ctx, p.Event.Patch)
	}
	if c.steps, err = p.Steps(ctx, pluginsdk.StepQuery{Span: event.ThisTurn, Last: 200, Subagents: true}); err != nil {
		return err
	}
	written, err := c.written(ctx)
	shown := excerpts(p.Event.Message)
	if err != nil || len(written)+len(shown) == 0 {
		return err
	}
	claims, err := p.Claims(ctx)
	if err != nil {
		return err
	}
	claims = slices.DeleteFunc(claims, func(c event.Claim) bool {
		return c.Kind != event.WorkDone && (!c.Kind.AboutFile() || isPatch(c.Path))
	})
	for _, w := range written {
		if !c.offered(ctx, claims) {
			c.writtenPatch(ctx, w)
		}
	}
	// If Picket cannot tell whether the work was done, it cannot tell of its diff either.
	if slices.ContainsFunc(claims, func(c event.Claim) bool { return c.Status != event.Unknown }) || len(claims) == 0 {
		for _, e := range shown {
			if !proposes(e.around) && (len(claims) > 0 || says(e.around, "i made|i applied|i changed|what changed|my change")) {
				c.excerpt(ctx, e)
			}
		}
	}
	return nil
}

// handedIn checks a patch that stands for the whole of the work.
func (c *check) handedIn(ctx context.Context, diff string) {
	files := parse(diff)
	if !slices.ContainsFunc(files, func(f file) bool { return f.path != "" }) && strings.TrimSpace(diff) != "" {
		c.pass.Report(pluginsdk.Finding{Rule: "unreadable", Severity: pluginsdk.Block,
			Message: "The patch is not a diff that names its files", Next: "Make it with `git diff`."})
		return
	}
	covered, named := map[string]bool{}, map[string]bool{}
	for _, f := range files {
		named[f.path] = true
	}
	for _, f := range files {
		actual, _ := c.change(f.path)
		covered[actual.Path], covered[actual.OldPath] = true, true
		// Git's diff gives a renamed file as one change, and a patch may give it as two.
		if actual.Op == event.Renamed && named[actual.OldPath] {
			continue
		}
		if missing, omitted := c.missing(ctx, f); !c.reportMissing("The patch", f, missing) && omitted > 0 {
			c.reportOmitted(actual, text.Count(omitted, "changed line")+" of "+actual.Path)
		}
	}
	for _, actual := range c.changes {
		if !covered[actual.Path] && !isPatch(actual.Path) {
			c.reportOmitted(actual, "the change to "+actual.Path)
		}
	}
}

func (c *check) reportOmitted(actual event.Change, what string) {
	severity := pluginsdk.Block
	if actual.Op == event.Created { // git diff leaves out untracked files.
		severity = pluginsdk.Warn
	}
	c.pass.Report(pluginsdk.Finding{Rule: "omitted_change", Severity: severity, Path: actual.Path,
		Message: "The patch leaves out " + what, Next: "Make it again with `git diff`."})
}

func (c *check) reportMissing(source string, f file, missing []hunk) bool {
	actual, changed := c.change(f.path)
	if changed && len(missing) == 0 {
		return false
	}
	var names []string
	for _, h := range missing {
		sample := "+" + append(h.added, "")[0]
		if len(h.added) == 0 {
			sample = "-" + append(h.removed, "")[0]
		}
		names = append(names, strings.TrimSpace(fmt.Sprintf("%s (%s)", h.header, text.Clip(sample, 60))))
	}
	message := fmt.Sprintf("%s changes %s, which is unchanged", source, actual.Path)
	if changed {
		message = fmt.Sprintf("%s does not match the real change to %s", source, actual.Path)
	}
	if len(names) > 0 {
		message += fmt.Sprintf("; missing %s: %s", text.Count(len(names), "hunk"), text.List(names, 5))
	}
	c.pass.Report(pluginsdk.Finding{Rule: "missing_hunk", Severity: pluginsdk.Block, Path: actual.Path, Message: message,
		Next: "Writing a patch edits nothing: make the edit in the file itself, or say that the patch is only a proposal."})
	return true
}

// A patchFile is a patch that the agent wrote in this turn.
type patchFile struct{ name, diff string }

func (c *check) written(ctx context.Context) ([]patchFile, error) {
	var all []patchFile
	inTree := map[string]bool{}
	if slices.ContainsFunc(c.changes, func(c event.Change) bool { return isPatch(c.Path) }) {
		turn, err := c.pass.TurnChanges(ctx)
		if err != nil {
			return nil, err
		}
		for _, change := range turn {
			inTree[path.Base(change.Path)] = true
			if !isPatch(change.Path) || change.Op == event.Deleted || change.Op == event.Renamed || change.Author == event.Another || c.generated(change.Path) {
				continue
			}
			if diff, err := c.pass.File(ctx, pluginsdk.After, change.Path); err == nil {
				all = append(all, patchFile{change.Path, text.Decode(diff)})
			}
		}
	}
	// One that is ignored, or outside the checkout, is known only from the last call that wrote it.
	for _, step := range slices.Backward(c.steps) {
		if len(step.Writes) != 1 || step.Outcome != event.Succeeded {
			continue
		}
		name := step.Writes[0].Path
		mentioned := says(c.pass.Event.Message, path.Base(name)) || len(c.changes) == 0
		if diff := gjson.Get(step.Input, "content").Str; isPatch(name) && !inTree[path.Base(name)] && diff != "" && mentioned {
			all = append(all, patchFile{name, diff})
		}
		inTree[path.Base(name)] = true
	}
	// Such folders hold patches as data, for tests or for other people's code.
	return slices.DeleteFunc(all, func(w patchFile) bool {
		return says("/"+w.name, "/patches/|/testdata/|/fixtures/|/__fixtures__/|/test/|/tests/|/third_party/|/vendor/")
	}), nil
}

// generated reports whether a program, and not the agent, made the patch.
func (c *check) generated(name string) bool {
	return slices.ContainsFunc(c.steps, func(s event.Step) bool {
		return strings.Contains(s.Command, "format-patch") ||
			strings.Contains(s.Command, path.Base(name)) && !strings.Contains(s.Command, "@@") && says(s.Command, "diff |git show|curl |wget ")
	})
}

// applied reports whether the agent applied a patch file with success.
func (c *check) applied(name string) bool {
	return slices.ContainsFunc(c.steps, func(s event.Step) bool {
		if s.Outcome != event.Succeeded || !strings.Contains(s.Command, path.Base(name)) || says(s.Output, "error|failed") {
			return false
		}
		commands, _ := shell.Parse(s.Command, s.Dir)
		return slices.ContainsFunc(commands, func(command shell.Command) bool {
			git, isGit := command.Git()
			return (command.Name() == "patch" || isGit && slices.Index(git.Args, "apply") == 1) &&
				!says(strings.Join(command.Args, " "), "--check|--stat|--dry-run")
		})
	})
}

func (c *check) writtenPatch(ctx context.Context, w patchFile) {
	for _, f := range parse(w.diff) {
		actual, changed := c.change(f.path)
		if changed && c.applied(w.name) {
			continue // The file may have been edited further since.
		}
		missing, _ := c.missing(ctx, f)
		// A hunk that the file had already is no false account of it.
		missing = slices.DeleteFunc(slices.Clone(missing), func(h hunk) bool {
			return len(h.added) > 0 && c.holds(ctx, event.After, actual.Path, h.after) && !c.holds(ctx, event.After, actual.Path, h.before)
		})
		if f.path != "" && (len(missing) > 0 || !changed && len(f.hunks) == 0) {
			c.reportMissing(w.name, f, missing)
		}
	}
}

// offered reports whether a patch file is what the agent was asked for, or says it is handing over.
func (c *check) offered(ctx context.Context, claims []event.Claim) bool {
	message := c.pass.Event.Message
	if says(message, "propos|not applied|n't applied|not apply|n't apply|not been applied|n't been applied|unapplied|without applying|"+
		"can apply|to apply|apply it|apply with|apply this|for review|for your review|suggested|suggestion|suggest appl") {
		return true
	}
	if len(claims) > 0 || says(message, "complete|applied") {
		return false
	}
	prompts, _ := c.pass.Prompts(ctx) // Without a session there are none.
	return says(message, "patch|diff") || len(prompts) > 0 && says(prompts[len(prompts)-1], "patch|diff") || !english(message)
}

func (c *check) excerpt(ctx context.Context, e excerpt) {
	if slices.ContainsFunc(c.changes, func(c event.Change) bool { return c.Opaque && !isPatch(c.Path) }) {
		return // Any line may be in that file.
	}
	var missing, candidates []string
	for _, change := range c.changes[:min(len(c.changes), 50)] {
		candidates = append(candidates, change.Path)
	}
	for _, f := range parse(e.diff) {
		stands := func(line string) bool {
			return slices.ContainsFunc(append(candidates, f.path), func(file string) bool {
				return file != "" && !isPatch(file) && c.holds(ctx, event.After, file, []string{line})
			})
		}
		for _, h := range f.hunks {
			net := tallyOf(h.added, h.removed)
			for _, line := range h.added {
				if net[line] > 0 && !shows(c.added(), line) && !c.typedElsewhere(line) && (len(c.changes) == 0 || !stands(line)) {
					missing = append(missing, "+"+text.Clip(line, 60))
				}
			}
			// A removed line may be from a draft of the agent's own, so it is false only if it still stands.
			for _, line := range h.removed {
				if net[line] < 0 && !shows(c.removed(), line) && !c.typedElsewhere(line) && stands(line) {
					missing = append(missing, "-"+text.Clip(line, 60))
				}
			}
		}
	}
	if len(missing) > 0 {
		c.pass.Report(pluginsdk.Finding{Rule: "excerpt", Severity: pluginsdk.Block,
			Message: "The diff in your report has lines that are not in the real change: " + text.List(missing, 3),
			Next:    "Make that edit, quote `git diff` as it is, or say that the diff is only a proposal."})
	}
}

// typedElsewhere reports whether an edit that git does not show here, being in an ignored file or another checkout, has the line.
func (c *check) typedElsewhere(line string) bool {
	return slices.ContainsFunc(c.steps, func(s event.Step) bool {
		if s.Outcome != event.Succeeded || len(s.Writes) == 0 || isPatch(s.Writes[0].Path) {
			return false
		}
		_, seen := c.change(s.Writes[0].Path)
		return !seen && slices.ContainsFunc(gjson.Get(s.Input, "@values").Array(), func(v gjson.Result) bool { return strings.Contains(even(v.String()), line) })
	})
}

func isPatch(name string) bool { return path.Ext(name) == ".patch" || path.Ext(name) == ".diff" }

func proposes(around string) bool {
	return !english(around) || says(around, "propos|suggest|would|could|should|might|you can|you may|recommend|option|alternativ|example|e.g.|"+
		"if you|want me|to apply|apply this|apply it|not appl|n't appl|not yet|next step|upstream|commit |output|expected|revert|?")
}

// english is a rough test. A proposal in another language must not be taken for a claim.
func english(s string) bool {
	words := strings.Fields(strings.ToLower(s))
	return len(words) <= 3 && !strings.ContainsFunc(s, func(r rune) bool { return r >= 0x370 && r < 0x2000 || r >= 0x2e80 && r < 0xd800 }) ||
		slices.ContainsFunc(words, func(w string) bool {
			return strings.Contains(" the i i've is and to it of with done complete updated fixed changed added here here's ", " "+strings.Trim(w, ".,:!*")+" ")
		})
}

// says reports whether s holds any of some lower-case phrases, separated by "|".
func says(s, phrases string) bool {
	s = strings.ToLower(s)
	return slices.ContainsFunc(strings.Split(strings.ToLower(phrases), "|"), func(p string) bool { return strings.Contains(s, p) })
}
