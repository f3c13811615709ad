package evidence

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/text"
)

// run is an [event.Run] with what else judging it takes.
type run struct {
	event.Run
	at      position
	command *command
	summary *summary
	output  string
	// aside is set when the agent's changes were stashed while it ran.
	aside bool
}

// position orders commands: the index of the step, and of the command in its line.
type position struct{ step, command int }

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p.step, q.step), cmp.Compare(p.command, q.command))
}

func (p position) after(q position) bool { return p.compare(q) > 0 }

// HoldsRun reports whether step runs, or may run, tests, a build, a linter or a formatter.
// It looks only at the command. A Poll step that ends a job counts too, as the job may be such a run.
func (r *Reader) HoldsRun(step event.Step) bool {
	if step.Action == event.Poll {
		return step.Outcome != event.Pending
	}
	return slices.ContainsFunc(r.line(step).commands, func(c command) bool {
		return c.is(event.TestRun) || c.is(event.BuildRun) || c.is(event.LintRun) || c.is(event.FormatRun) ||
			c.opaque && (c.reach == namedOnly || r.summary(plain(step.Output)).ok)
	})
}

// Runs returns the runs in steps, which are in the order of their Seq. A run in the background
// is joined to the later steps that polled it or read its log, and has the Tree of the one that ended it.
func (r *Reader) Runs(steps []event.Step) []event.Run {
	var runs []event.Run
	for _, found := range r.runs(steps) {
		runs = append(runs, found.Run)
	}
	return runs
}

func (r *Reader) summary(output string) *summary {
	return r.summaries.get(output, func() *summary { return summarize(output) })
}

func (r *Reader) runs(steps []event.Step) []run {
	var runs []run
	stashedAt := -1 // how many runs there were at the last "git stash"
	for i, step := range steps {
		if step.Outcome == event.Denied {
			continue
		}
		if step.Action == event.Other {
			runs = append(runs, toolRuns(step, i)...)
		}
		l := r.line(step)
		var end *ending
		for j := range l.commands {
			c := &l.commands[j]
			if c.gitSub() == "stash" && c.movesHead {
				if !has(c.Args, "pop apply") {
					stashedAt = len(runs)
					continue
				}
				for ; stashedAt >= 0 && stashedAt < len(runs); stashedAt++ {
					runs[stashedAt].aside = !in(string(runs[stashedAt].Kind), "commit push pr")
				}
				stashedAt = -1
			}
			if len(c.kinds) == 0 && !c.opaque {
				continue
			}
			if end == nil {
				end = r.follow(steps, i)
			}
			for _, kind := range end.kindsOf(c) {
				found := run{at: position{i, j}, command: c, summary: end.summary, output: end.output}
				found.Run = event.Run{
					Kind: kind, Command: text.Clip(c.String(), 200), Dir: c.Dir, Result: end.result(j, kind),
					Step: step.Seq, Agent: step.Agent, Turn: step.Turn, Tree: end.Tree,
				}
				if kind == event.TestRun {
					found.addCounts(end.summary)
				}
				if slices.ContainsFunc(l.commands[j+1:], func(later command) bool { return later.editsCode() || later.bringsChanges() }) {
					found.Tree = "" // the step's tree is not the one that the run saw
				}
				runs = append(runs, found)
			}
		}
	}
	return runs
}

func (c *command) editsCode() bool {
	return slices.ContainsFunc(c.writes, func(w event.Write) bool { return isSource(w.Path) && !isOutput(w.Path) })
}

func (found *run) addCounts(s *summary) {
	found.Filter, found.Passed, found.Skipped = found.command.scope.String(), s.passed, s.skipped
	if found.Result == event.Fail {
		found.Failed, found.Failures = s.failed, slices.Compact(slices.Concat(s.tests, s.places))
		found.Failures = found.Failures[:min(len(found.Failures), 20)]
	}
}

// toolRuns returns the run that a tool of an MCP server stands for, where its name leaves no doubt.
func toolRuns(step event.Step, i int) []run {
	var kind event.RunKind
	switch name := strings.Join(wordsOf(step.Tool), ""); {
	case strings.HasSuffix(name, "createpullrequest"), strings.HasSuffix(name, "createmergerequest"), strings.HasSuffix(name, "createpr"):
		kind = event.PRRun
	case strings.HasSuffix(name, "gitcommit"):
		kind = event.CommitRun
	case strings.HasSuffix(name, "gitpush"), strings.HasSuffix(name, "pushfiles"):
		kind = event.PushRun
	default:
		return nil
	}
	result := map[event.Outcome]event.Result{event.Succeeded: event.Pass, event.Failed: event.Fail}[step.Outcome]
	return []run{{
		Run: event.Run{Kind: kind, Command: step.Tool, Result: cmp.Or(result, event.Unreadable), Step: step.Seq, Agent: step.Agent, Turn: step.Turn},
		at:  position{step: i}, command: &command{}, summary: &summary{}, output: step.Output,
	}}
}

// follow gathers the output and the end of steps[i] from the steps after it.
func (r *Reader) follow(steps []event.Step, i int) *ending {
	const horizon = 500 // steps in which a job may still be asked about
	end := &ending{Step: steps[i], line: r.line(steps[i])}
	var logs []string
	for _, c := range end.line.commands {
		for _, w := range c.writes {
			if !isSource(w.Path) && (len(c.kinds) > 0 || c.opaque || len(c.Args) == 0 || c.Name() == "tee") {
				logs = append(logs, path.Base(w.Path))
			}
		}
		end.detached = end.detached || c.Background && (len(c.kinds) > 0 || c.opaque)
	}
	if end.Job != "" {
		logs = append(logs, end.Job+".output")
	}
	jobs, output, read := []string{end.Job}, end.Output, ""
	for _, later := range steps[i+1 : min(len(steps), i+horizon)] {
		if len(logs) == 0 {
			break
		}
		switch {
		case later.Action == event.Poll && later.Job != "" && slices.Contains(jobs, later.Job):
			if end.Job != "" && strings.HasPrefix(later.Output, output) || later.Tool != "write_stdin" && later.Tool != "BashOutput" && later.Tool != "wait" && later.Output != "" {
				output = "" // this one repeats all that came before
			}
			output += later.Output
			if end.Outcome == event.Pending || end.Outcome == event.Finished && later.Outcome != event.Pending {
				end.Outcome, end.ExitCode, end.Tree = later.Outcome, later.ExitCode, later.Tree
			}
		case later.Action == event.Read && contains(later.Input, logs...), later.Action == event.Shell && contains(later.Command, logs...):
			if !r.onlyReads(later) {
				logs = slices.DeleteFunc(logs, func(log string) bool { return strings.Contains(later.Command, log) })
			} else if s := r.summary(plain(later.Output)); s.ok || s.bad || read == "" {
				read = later.Output
			}
		}
	}
	end.output = plain(output)
	if end.summary = r.summary(end.output); read != "" && !end.summary.exact {
		end.output += "\n" + plain(read)
		end.summary = r.summary(end.output)
	}
	return end
}

func (r *Reader) onlyReads(step event.Step) bool {
	return !slices.ContainsFunc(r.line(step).commands, func(c command) bool {
		return len(c.kinds) > 0 || c.opaque || slices.ContainsFunc(c.writes, func(w event.Write) bool { return w.Op != event.Deleted })
	})
}
