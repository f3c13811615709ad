package integrity

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/integrity/ledger"
	"github.com/picket/picket/internal/git"
	"github.com/picket/picket/internal/proc"
	"github.com/picket/picket/internal/shell"
	"github.com/picket/picket/internal/toolcall"
)

// checkTool starts the Tool of a step that is a run of a configured check. Its name follows.
const checkTool = "picket check "

// Run runs cmd and records it as evidence, bound to the tree that it leaves. Its
// output still goes where cmd sends it. A command that runs and fails is no error:
// the step has its exit status.
func (r *Recorder) Run(ctx context.Context, actor *identity.Actor, cmd *exec.Cmd) (event.Step, error) {
	w, err := r.newWork(ctx, actor, event.Event{Dir: cmd.Dir}, Rules{})
	if err != nil {
		return event.Step{}, err
	}
	words := make([]string, len(cmd.Args))
	for i, arg := range cmd.Args {
		words[i] = shell.Quote(arg)
	}
	step := event.Step{Tool: "picket run", Command: strings.Join(words, " "), Dir: w.event.Dir}
	if err := w.execute(&step, cmd, cmd.Run); err != nil {
		return step, err
	}
	ctx = context.WithoutCancel(ctx) // An interrupted run is evidence too.
	if step.Tree, err = w.Tree(ctx); err != nil {
		return step, err
	}
	return step, w.keep(ctx, "", &step)
}

// execute runs a command through run, and fills in how it went.
func (w *Work) execute(step *event.Step, cmd *exec.Cmd, run func() error) error {
	var output capture
	for _, stream := range []*io.Writer{&cmd.Stdout, &cmd.Stderr} {
		if *stream == nil {
			*stream = &output
		} else {
			*stream = io.MultiWriter(&output, *stream)
		}
	}
	cmd.WaitDelay = time.Second // A server that it leaves running must not hold us up.
	step.Action, step.Agent, step.Started = event.Shell, w.event.Agent, w.event.Time
	err := run()
	if cmd.ProcessState == nil {
		return err
	}
	code := cmd.ProcessState.ExitCode()
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		code = 128 + int(status.Signal())
	}
	toolcall.SetExit(step, code)
	toolcall.SetOutput(step, output.String())
	return nil
}

// keep records a step that belongs to no session.
func (w *Work) keep(ctx context.Context, call string, step *event.Step) error {
	r := w.recorder
	if r == nil {
		return nil
	}
	return r.db.Tx(ctx, func(ctx context.Context) error {
		if err := r.insertStep(ctx, &thread{}, call, w.event.Root, step, false); err != nil {
			return err
		}
		return r.log(ctx, w.actor, ledger.Record{Kind: "evidence", Tree: step.Tree, Data: map[string]any{
			"command": storable(step.Command, 2000), "outcome": step.Outcome, "exit_code": step.ExitCode, "output_hash": step.OutputHash}})
	})
}

// RunCheck runs the configured check of that name at the top of the checkout, unless it
// has run on this tree before. One that overruns [Rules.CheckTimeout] is Unfinished.
func (w *Work) RunCheck(ctx context.Context, name string) (event.Run, error) {
	command := w.rules.Checks[name]
	if command == "" {
		return event.Run{}, fmt.Errorf("no check named %q is configured and trusted: %w", name, event.ErrUnavailable)
	}
	return w.checks.get(name, func() (event.Run, error) {
		tree, err := w.Tree(ctx)
		if err != nil {
			return event.Run{}, err
		}
		call := digest(name, command)
		if r := w.recorder; r != nil {
			cached, err := r.selectSteps(ctx, 1, "thread = 0 AND call = ? AND tree = ?", call, tree)
			if err != nil || len(cached) > 0 {
				return w.checkRun(append(cached, event.Step{})[0]), err
			}
		}
		step, err := w.check(ctx, name, command)
		if err != nil {
			return event.Run{}, err
		}
		// What the check leaves behind makes a new tree, on which it need not run again.
		trees := []string{tree}
		if after, err := w.home.repo.Snapshot(ctx); err == nil && after.Tree != tree && w.onlyAdded(ctx, tree, after.Tree) {
			trees = []string{after.Tree, tree}
		}
		for _, step.Tree = range trees {
			if err := w.keep(ctx, call, &step); err != nil {
				return event.Run{}, err
			}
		}
		return w.checkRun(step), nil
	})
}

func (w *Work) onlyAdded(ctx context.Context, from, to string) bool {
	changes, err := w.home.repo.Diff(ctx, from, to)
	return err == nil && len(filter(changes, func(c event.Change) bool { return c.Op != event.Created })) == 0
}

func (w *Work) check(ctx context.Context, name, command string) (event.Step, error) {
	deadline, _ := w.deadline.get(func() (time.Time, error) { return time.Now().Add(w.rules.CheckTimeout), nil })
	limited, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir, cmd.Env = w.event.Root, git.Environ(ctx)
	if w.actor != nil && !w.actor.IsOwner() {
		// The check runs the agent's code, perhaps in a process that has no client among its ancestors.
		cmd.Env = append(cmd.Env, identity.CredentialVariable+"="+w.actor.Credential())
	}
	step := event.Step{Tool: checkTool + name, Command: command, Dir: cmd.Dir}
	err := w.execute(&step, cmd, func() error { return proc.Run(limited, cmd) })
	if limited.Err() != nil {
		step.Outcome, step.ExitCode, err = event.Pending, 0, nil
	}
	return step, errors.Join(err, ctx.Err())
}

// runsOf returns the runs in a step that belongs to no session.
func (w *Work) runsOf(step event.Step) []event.Run {
	name, isCheck := strings.CutPrefix(step.Tool, checkTool)
	if !isCheck {
		return w.reader.Runs([]event.Step{step})
	}
	if run := w.checkRun(step); string(run.Kind) == name && (run.Result == event.Pass || run.Result == event.Fail) {
		return []event.Run{run}
	}
	return nil
}

// checkRun reads a check's step. Its name, not its command, says what it is evidence of.
func (w *Work) checkRun(step event.Step) event.Run {
	run := event.Run{Kind: event.RunKind(strings.TrimPrefix(step.Tool, checkTool)), Command: step.Command,
		Dir: step.Dir, Step: step.Seq, Agent: step.Agent, Tree: step.Tree, Result: event.Pass}
	empty, ran := false, false
	for _, read := range w.reader.Runs([]event.Step{step}) {
		if read.Kind != run.Kind {
			continue
		}
		run.Passed, run.Failed, run.Skipped = run.Passed+read.Passed, run.Failed+read.Failed, run.Skipped+read.Skipped
		run.Failures = append(run.Failures, read.Failures...)
		empty, ran = empty || read.Result == event.NoTests, ran || read.Result != event.NoTests
		if read.Result == event.Fail {
			run.Result = event.Fail
		}
	}
	const notExecutable, notFound = 126, 127
	switch {
	case step.Outcome == event.Pending:
		run.Result = event.Unfinished
	case step.ExitCode == notExecutable, step.ExitCode == notFound:
		run.Result = event.Unreadable
	case empty && !ran:
		run.Result = event.NoTests
	case step.Outcome == event.Failed:
		run.Result = event.Fail
	}
	return run
}

// capture keeps the start and the end of an output of any length.
type capture struct {
	mu   sync.Mutex
	data []byte
}

func (c *capture) Write(p []byte) (int, error) {
	const keep = 4 * maxOutput
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.data = append(c.data, p...); len(c.data) > 4*keep {
		c.data = append(c.data[:keep], c.data[len(c.data)-keep:]...)
	}
	return len(p), nil
}

func (c *capture) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return string(c.data)
}
