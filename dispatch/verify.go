package dispatch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/picket/picket/dispatch/internal/mirror"
	"github.com/picket/picket/dispatch/internal/worktree"
	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/git"
	"github.com/picket/picket/internal/glob"
	"github.com/picket/picket/internal/text"
)

// Verify judges a worker's files as they are now, and its latest report: the claims, the
// scope and the checks. It commits what the worker left uncommitted. Work that does not
// hold is [ErrUnverified], and its findings go to the next attempt.
func (d *Dispatcher) Verify(ctx context.Context, actor *identity.Actor, name string) (Worker, error) {
	return d.step(ctx, actor, identity.ManageWorkers, name, func(ctx context.Context, w *worker) error {
		switch {
		case w.State == WorkerMerged || w.State == WorkerProposed || w.State == WorkerMerging:
			return nil
		case w.over() || w.Attempt == 0:
			return fail(ErrState, "%s is %s, and has no report to verify", name, w.State)
		}
		return d.verify(ctx, actor, w)
	})
}

func (d *Dispatcher) verify(ctx context.Context, actor *identity.Actor, w *worker) error {
	if err := w.needsFiles(); err != nil {
		return err
	}
	t, err := d.reclaim(ctx, w)
	if err != nil {
		return err
	}
	tip, p, err := d.terms(ctx, w)
	if err != nil {
		return err
	}
	tree, err := d.prepare(ctx, actor, w)
	if err != nil {
		return err
	}
	judged := *w
	judged.Evidence = Evidence{Report: w.Report}
	x := examination{actor: actor, as: d.as(ctx, actor, w), worker: w.Name, policy: p, task: t.Task, repo: tree.Repo, tip: tip, client: w.Program.Client, session: w.Session}
	if err := d.judge(ctx, x, tree, &judged); err != nil {
		return err
	}
	holds := !blocked(judged.Findings)
	if holds {
		if err := d.share(ctx, &judged); err != nil {
			return err
		}
	}
	r := Review{Name: w.Name, Dir: w.Dir, Base: judged.Base, Evidence: judged.Evidence, Needed: *p.Review.Approvals}
	err = d.advance(ctx, w, func(ctx context.Context, w *worker) error {
		fresh := w.State == WorkerReported
		w.Evidence, w.Base, w.Head, w.Holds, w.Draft, w.Shared = judged.Evidence, judged.Base, judged.Head, holds, judged.Draft, judged.Shared
		if holds {
			w.State, w.Note, w.Failures, w.Draft, w.Conflicts = WorkerVerified, "", 0, "", nil
			if err := d.tally(ctx, &r); err != nil {
				return err
			}
			// The very tree that was rejected spends another round, with no new review.
			if i := slices.IndexFunc(r.Decisions, func(dec Decision) bool { return dec.Verdict == ReviewRejected }); i >= 0 {
				return d.heed(ctx, actor, w, r, r.Decisions[i], p)
			}
			w.Note = r.Note
			return nil
		}
		if fresh { // Looking again at the same attempt does not spend another.
			w.Failures++
		}
		return d.sendBack(ctx, actor, w, w.Failures, w.Attempts, "its work did not hold")
	})
	if err != nil {
		return err
	}
	if d.publish(ctx, w.Name); w.State != WorkerVerified {
		return fail(ErrUnverified, "the work of %s does not hold:\n%s", w.Name, bullets(w.Findings))
	}
	d.publishReview(r, w)
	return nil
}

// judge fills in w's evidence and commits its work. The commit comes last, or it would make "I committed" true.
func (d *Dispatcher) judge(ctx context.Context, x examination, tree worktree.Tree, w *worker) error {
	head, err := tree.Attach(ctx, w.Branch)
	if errors.Is(err, worktree.ErrOffBranch) {
		w.Findings = append(w.Findings, finding("branch", "", "HEAD has left the branch %s, and lacks some of its commits. Bring your work back onto it", w.Branch))
		return nil
	} else if err != nil {
		return err
	}
	if file := x.task.Artifact; file != "" { // It may be in a folder that git ignores.
		_, _ = tree.Do(ctx, git.Call{Args: []string{"add", "--force", "--", file}, Env: []string{"GIT_LITERAL_PATHSPECS=1"}})
	}
	w.Head = head.Commit
	if w.Tree, err = tree.Stage(ctx); errors.As(err, new(*git.Error)) {
		w.Findings = append(w.Findings, finding("commit", "", "Your files cannot be committed: %v", err))
		return nil
	} else if err != nil {
		return err
	}
	merging, ends := tree.Merging(), []string{"merge-base", x.tip, head.Commit}
	if merging {
		ends = append(ends, "MERGE_HEAD")
	}
	if w.Base, err = tree.Run(ctx, ends...); git.Exited(err, 1) {
		w.Base, w.Findings = x.tip, append(w.Findings, finding("branch", "", "Your branch has no history in common with %s", w.Target))
		return nil
	} else if err != nil {
		return err
	}
	x.base, x.restore = w.Base, func() error { return tree.Restore(context.WithoutCancel(ctx), w.Tree) }
	if err := d.inspect(ctx, x, tree, w); err != nil {
		return err
	}
	if w.Crash == "" {
		err = d.examine(ctx, x, &w.Evidence)
	}
	if err == nil && x.task.Reproduce != "" && !blocked(w.Findings) {
		err = d.reproduce(ctx, x, w)
	}
	if err != nil || w.Tree == head.Tree && !merging {
		return err
	}
	amend := w.Draft == head.Commit && !merging
	if err := tree.Record(ctx, w.Name, commitMessage(x.task.Title, w), amend); err != nil {
		return fmt.Errorf("committing the work of %s: %w", w.Name, err)
	}
	if head, err = tree.Head(ctx); err == nil && head.Tree != w.Tree {
		return fail(ErrState, "the files of %s changed while they were checked; verify it again", w.Name)
	}
	w.Head, w.Draft = head.Commit, head.Commit
	return err
}

func commitMessage(subject string, w *worker) string {
	return fmt.Sprintf("%s\n\nPicket-Task: %s\nPicket-Worker: %s\n", subject, w.Task, w.Name)
}

// inspect holds the change itself to the task's terms.
func (d *Dispatcher) inspect(ctx context.Context, x examination, tree worktree.Tree, w *worker) error {
	report := func(f event.Finding) { w.Findings = append(w.Findings, f) }
	if w.Crash != "" {
		report(finding("program", "", "The attempt ended badly: %s", w.Crash))
	}
	if len(w.Report) > maxReport {
		report(event.Finding{Sentinel: "dispatch", Rule: "unread", Severity: event.Warn,
			Message: fmt.Sprintf("The report is over the limit of %d KiB, and its middle was not checked", maxText>>10)})
	}
	changes, err := tree.Diff(ctx, w.Base, w.Tree)
	if err != nil {
		return err
	}
	for _, c := range changes {
		if w.Files = append(w.Files, c.Path); c.OldPath != "" {
			w.Files = append(w.Files, c.OldPath)
		}
		if c.Op != event.Deleted && tree.Embedded(ctx, c.Path) {
			report(finding("nested", c.Path, "%s is a git repository of its own, so none of its files would be merged. Delete %[1]s/.git and run `git rm --cached %[1]s`, or add it as a submodule", c.Path))
		}
	}
	t, inScope := x.task, d.matcher(x.task.Scope)
	for _, file := range w.Files {
		switch {
		case file == t.Artifact:
		case t.Artifact != "":
			report(finding("scope", file, "%s was changed, but this task delivers only %s. Undo that change", file, t.Artifact))
		case len(t.Scope) > 0 && !inScope(file):
			report(finding("scope", file, "%s is outside the task's scope (%s). Undo that change", file, text.List(t.Scope, 5)))
		}
	}
	if t.Artifact != "" {
		readArtifact(tree.Repo, t.Artifact, &w.Evidence)
	} else if len(changes) == 0 && w.Crash == "" {
		report(finding("empty", "", "No file differs from %s, so there is nothing to merge", w.Target))
	}
	marked, err := tree.Marked(ctx, w.Conflicts)
	for _, file := range marked {
		report(finding("conflict", file, "%s still has conflict markers", file))
	}
	touched := w.Files
	if err == nil && len(w.Copied) > 0 && w.Head != w.Base {
		kept := w.Head
		if kept == w.Draft {
			kept += "^"
		}
		touched, err = d.repo.Touched(ctx, w.Base, kept)
		touched = append(touched, w.Files...)
	}
	for _, private := range append(slices.Clip(w.Copied), mirror.Name) {
		if slices.ContainsFunc(touched, func(file string) bool { return worktree.Under(file, private) }) {
			report(finding("private", private, "%s must never be committed. Take it out of the index, and out of any commit of yours", private))
		}
	}
	return err
}

// matcher returns a test for the paths that some globs cover.
func (d *Dispatcher) matcher(globs []string) func(string) bool {
	var patterns []*glob.Pattern
	for _, g := range globs {
		if p, err := glob.Parse(g, d.cfg.IgnoreCase != nil && d.cfg.IgnoreCase()); err == nil {
			patterns = append(patterns, p)
		}
	}
	return func(file string) bool {
		return slices.ContainsFunc(patterns, func(p *glob.Pattern) bool { return p.Match(file) }) ||
			slices.ContainsFunc(globs, func(g string) bool { return worktree.Under(file, g) }) // such as app/[id]
	}
}

// readArtifact returns a task's artifact, or adds to e why it cannot.
func readArtifact(repo *git.Repo, file string, e *Evidence) string {
	var data []byte
	if info, err := os.Lstat(repo.Abs(file)); err == nil && info.Mode().IsRegular() {
		if f, err := os.OpenInRoot(repo.Root, file); err == nil {
			data, _ = io.ReadAll(io.LimitReader(f, maxText+1))
			f.Close()
		}
	}
	content := text.Decode(data)
	if strings.TrimSpace(content) == "" || len(data) > maxText || strings.ContainsRune(content, 0) {
		e.Findings = append(e.Findings, finding("artifact", file, "The task is to deliver %s, as a text file of up to %d KiB that is not empty", file, maxText>>10))
	}
	return content
}

// reproduce runs the work's tests on the base, where they must fail.
func (d *Dispatcher) reproduce(ctx context.Context, x examination, w *worker) error {
	isTest := d.matcher(x.task.Tests)
	if len(x.task.Tests) == 0 {
		isTest = looksLikeTest
	}
	tests := slices.DeleteFunc(slices.Clone(w.Files), func(file string) bool { return !isTest(file) })
	return d.scratch(ctx, d.scratchDir(x.policy, w), w.Base, func(tree worktree.Tree) error {
		if err := tree.Overlay(ctx, w.Tree, tests); err != nil {
			return err
		}
		if _, err := d.setUp(ctx, x.as, tree, x.policy); err != nil {
			return err
		}
		const notExecutable, notFound = 126, 127
		run, err := runShell(ctx, x.as, tree.Root, x.task.Reproduce, x.policy.CheckTimeout)
		switch run.Name = "must fail on the base"; {
		case run.Passed:
			w.Findings = append(w.Findings, finding("reproduce", "", "`%s` passes without your fix too, so it does not show the bug. Write a test that fails without it", run.Command))
		case run.ExitCode == notExecutable || run.ExitCode == notFound:
			w.Findings = append(w.Findings, finding("reproduce", "", "With only your test files (%s), the base cannot run the test: %s", text.List(tests, 5), run.failure()))
		}
		w.Checks = append(w.Checks, run)
		return err
	})
}

// looksLikeTest reports whether a path has a word for tests in it, as in a_test.go and FooTests.cs but not latest.go.
func looksLikeTest(file string) bool {
	var spaced strings.Builder
	for _, r := range file {
		if unicode.IsUpper(r) || !unicode.IsLetter(r) {
			spaced.WriteByte(' ')
		}
		if unicode.IsLetter(r) {
			spaced.WriteRune(unicode.ToLower(r))
		}
	}
	return slices.ContainsFunc(strings.Fields(spaced.String()), func(word string) bool {
		return slices.Contains([]string{"test", "tests", "testdata", "conftest", "spec", "specs"}, word)
	})
}
