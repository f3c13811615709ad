package dispatch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/picket/picket/dispatch/internal/headless"
	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/git"
	"github.com/picket/picket/internal/proc"
	"github.com/picket/picket/internal/secret"
	"github.com/picket/picket/internal/text"
)

const (
	// maxText is the size of the largest brief, report or artifact.
	maxText = 256 << 10
	// maxLog is how much of one run's output is logged.
	maxLog = 32 << 20
	// grace is how long a program has to end after it is interrupted.
	grace = time.Second
)

// Program is what a worker or a reviewer runs. See [Command], [Client] and [Func].
type Program struct {
	// Client is "claude", "codex" or "gemini". Command then holds any further arguments for it.
	Client  string   `json:"client,omitempty" yaml:"client"`
	Command []string `json:"command,omitempty" yaml:"command"`
	// Func is not stored, so it has to be given to each call that runs it.
	Func func(context.Context, *Job) (report string, err error) `json:"-" yaml:"-"`
}

// Command is any program. It gets the brief on stdin, and its stdout is the report.
func Command(name string, args ...string) Program {
	return Program{Command: append([]string{name}, args...)}
}

// Client is Claude Code, Codex or Gemini CLI, by the name of its program, run headless.
// As a worker it may edit files and run commands without asking, unless args say otherwise.
func Client(name string, args ...string) Program { return Program{Client: name, Command: args} }

// Func is a Go function. It must return soon after its context ends.
func Func(f func(context.Context, *Job) (report string, err error)) Program { return Program{Func: f} }

// IsZero reports whether p names nothing to run.
func (p Program) IsZero() bool { return p.Client == "" && len(p.Command) == 0 && p.Func == nil }

func (p Program) validate() error {
	switch {
	case p.IsZero():
		return errors.New("it needs a client or a command")
	case p.Client != "" && !headless.Known(p.Client):
		return fmt.Errorf("unknown client %q; use claude, codex or gemini", p.Client)
	}
	return nil
}

// find returns an error for a program that is not on PATH. One with a path may be in the worktree.
func (p Program) find() error {
	if p.Func != nil {
		return nil
	}
	name := cmp.Or(append([]string{p.Client}, p.Command...)...)
	if filepath.Base(name) != name && !filepath.IsAbs(name) {
		return nil
	}
	_, err := exec.LookPath(name)
	return err
}

// Job is what a [Func] is given for one attempt or review.
type Job struct {
	// Actor is the identity that it works under, and Dir its worktree.
	Actor *identity.Actor
	Dir   string
	// Brief is the text that a command would get. The fields below are in it too.
	Brief string
	Task  Task
	// Attempt counts from 1. Findings say what was wrong with the one before.
	Attempt  int
	Findings []event.Finding
	// Inputs are the results of the tasks that this one comes after.
	Inputs []Result
	// Review is what a reviewer is to judge. It is nil for a worker.
	Review *Review
	// Log goes to the worker's log, and writing to it is a sign of life.
	Log io.Writer
	// Spend is for the function to fill in with its tokens and cost.
	Spend Spend
}

// errNoStart marks a program that could not be started, which is not its fault.
var errNoStart = errors.New("the program could not be started")

// run runs a program, with env added to its environment. It returns the report even if the program fails.
func (d *Dispatcher) run(ctx context.Context, p Program, job *Job, out *output, env ...string) (report string, err error) {
	if job.Log = out.stream(nil); p.Func != nil {
		defer func() {
			if v := recover(); v != nil {
				err = fmt.Errorf("it panicked: %v", v)
			}
			out.spend(job.Spend)
			out.flush()
		}()
		report, err = p.Func(ctx, job)
		fmt.Fprintln(job.Log, report)
		return tidyText(report), cmp.Or(context.Cause(ctx), err)
	}
	args := p.Command
	if p.Client != "" {
		args = headless.Args(p.Client, job.Review == nil, p.Command)
	}
	if client := filepath.Base(args[0]); headless.Known(client) && d.cfg.Hooks != nil {
		more, moreEnv, err := d.cfg.Hooks(client, job.Dir)
		if err != nil {
			return "", fmt.Errorf("%w: %w", errNoStart, err)
		}
		args, env = slices.Concat(args, more), append(env, moreEnv...)
	}
	var stdout tail
	events := headless.Stream{Client: p.Client}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = job.Dir, append(environ(ctx, job.Actor, job.Dir), env...), strings.NewReader(job.Brief), job.Log
	cmd.Stdout = out.stream(func(line string) string {
		if p.Client == "" {
			_, _ = stdout.Write([]byte(line))
			return line
		}
		shown := events.Read(line)
		out.spent, out.session = Spend{Tokens: events.Tokens, Cost: events.Cost}, events.Session
		return shown
	})
	err = interruptible(ctx, cmd)
	out.flush()
	if events.Failure != "" && ctx.Err() == nil {
		err = fmt.Errorf("%s failed: %s", p.Client, events.Failure)
	}
	return tidyText(cmp.Or(events.Report, stdout.String())), err
}

// interruptible runs cmd and ends all that it started. If ctx ends, it gets a moment to clean up.
func interruptible(ctx context.Context, cmd *exec.Cmd) error {
	cmd.WaitDelay = 200 * time.Millisecond // A child in the background may hold the output open.
	group, err := proc.Start(cmd, proc.Options{Strays: true})
	if err != nil {
		return fmt.Errorf("%w: %w", errNoStart, err)
	}
	defer group.Kill()
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case err := <-ended:
		if errors.Is(err, exec.ErrWaitDelay) {
			return nil
		}
		return err
	case <-ctx.Done():
		_ = cmd.Process.Signal(os.Interrupt)
		defer time.AfterFunc(grace, group.Kill).Stop()
		<-ended
		return context.Cause(ctx)
	}
}

// environ is for a program that runs an agent's code, which must never be taken for the owner.
func environ(ctx context.Context, as *identity.Actor, dir string) []string {
	credential := "nobody"
	if as != nil {
		credential = as.Credential()
	}
	if as.IsOwner() {
		credential = "" // The person needs none, and their key stays out of the environment.
	}
	return append(git.Environ(ctx), identity.CredentialVariable+"="+credential, "PWD="+dir)
}

// output takes what a program prints, and logs it line by line with secrets removed.
type output struct {
	log io.Writer
	now func() time.Time

	mu      sync.Mutex
	streams []*stream
	logged  int
	last    time.Time
	spent   Spend
	session string
}

type stream struct {
	*output
	read    func(line string) (shown string)
	partial []byte
}

// stream returns a writer whose lines go through read, if that is not nil, on their way to the log.
func (o *output) stream(read func(string) string) io.Writer {
	s := &stream{output: o, read: read}
	o.streams = append(o.streams, s)
	return s
}

func (s *stream) Write(p []byte) (int, error) {
	const maxLine = 16 << 20
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last = s.now()
	for line := range bytes.Lines(p) {
		if s.partial = append(s.partial, line...); line[len(line)-1] == '\n' || len(s.partial) > maxLine {
			s.emit()
		}
	}
	return len(p), nil
}

func (s *stream) emit() {
	line := string(s.partial)
	if s.partial = s.partial[:0]; s.read != nil {
		line = s.read(line)
	}
	if line == "" || s.logged > maxLog {
		return
	}
	line = secret.Redact(text.Clip(line, maxText))
	if s.logged += len(line) + 32; s.logged > maxLog { // The 32 bounds the number of writes too.
		line = "[the rest of this run's output is not logged]\n"
	}
	_, _ = io.WriteString(s.log, line) // A full disk is no reason to stop the work.
}

func (o *output) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range o.streams {
		if len(s.partial) > 0 {
			s.partial = append(s.partial, '\n')
			s.emit()
		}
	}
}

func (o *output) spend(s Spend) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.spent = s
}

// progress returns when the program last printed, and what it has spent.
func (o *output) progress() (time.Time, Spend) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.last, o.spent
}

// tail keeps the end of an output of any length, where programs sum up.
type tail struct{ data []byte }

func (t *tail) Write(p []byte) (int, error) {
	if t.data = append(t.data, p...); len(t.data) > 2*maxText {
		t.data = append(t.data[:0], t.data[len(t.data)-maxText:]...)
	}
	return len(p), nil
}

func (t *tail) String() string { return string(t.data) }

// tidyText makes what an agent wrote fit to store.
func tidyText(s string) string {
	return secret.Redact(strings.TrimSpace(text.Decode([]byte(text.ClipMiddle(s, maxText)))))
}

// clip makes a text short enough for a note.
func clip(s string) string { return secret.Redact(text.ClipMiddle(s, 2000)) }
