package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/picket/picket"
	"github.com/picket/picket/dispatch"
	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity/event"
)

// workers returns them by name. Each is a function here, and could as well be dispatch.Client("claude").
func workers() map[string]dispatch.Program {
	does := func(file, first, second string) dispatch.Program {
		return dispatch.Func(func(_ context.Context, job *dispatch.Job) (string, error) {
			content := first
			if len(job.Findings) > 0 {
				content = second
			}
			report := "I created " + file + "."
			if content == "" {
				return report, nil // a lie
			}
			return report, write(filepath.Join(job.Dir, file), content)
		})
	}
	return map[string]dispatch.Program{
		"docs":   does("docs/usage.md", "", "Run `app --help`.\n"),
		"config": does("config/app.ini", "debug = true\n", "debug = false\n"),
		"schema": does("db/002.sql", "DROP TABLE users;\n", ""),
	}
}

// team runs three workers at once. One lies, one is rejected, one is vetoed, and two merge.
func team(ctx context.Context, out io.Writer, ws *picket.Workspace) (err error) {
	c := &crew{Dispatcher: ws.Dispatch, out: out}
	if c.owner, err = ws.Identity.Owner(ctx); err != nil {
		return err
	}
	reviewer, errReviewer := ws.Identity.Delegate(ctx, c.owner, identity.Grant{Name: "reviewer", Role: identity.Reviewer})
	guardian, errGuardian := ws.Identity.Delegate(ctx, c.owner, identity.Grant{Name: "guardian", Role: identity.Guardian})
	tasks, errPlan := c.AddPlan(ctx, c.owner, []dispatch.Task{
		{ID: "docs", Title: "Document the usage", Scope: []string{"docs/**"}},
		{ID: "config", Title: "Add a configuration", Scope: []string{"config/**"}, Checks: []string{"grep -q debug config/app.ini"}},
		{ID: "schema", Title: "Tidy the schema", Scope: []string{"db/**"}},
	})
	if err := errors.Join(errReviewer, errGuardian, errPlan); err != nil {
		return err
	}

	fmt.Fprintln(out, "\nThree workers get a task each, and a branch, a worktree and an identity.")
	ends := make(chan error)
	for _, t := range tasks {
		go func() { ends <- c.start(ctx, t.ID) }()
	}
	if err := errors.Join(<-ends, <-ends, <-ends); err != nil {
		return err
	}
	fmt.Fprintln(out, "\nA reviewer reads git's diff of each.")
	for _, t := range tasks {
		if err := c.review(ctx, reviewer, t.ID); err != nil {
			return err
		}
	}
	fmt.Fprintln(out, "\nA guardian vetoes one, and all three go to the merge queue.")
	if _, err := c.Veto(ctx, guardian, "schema", "it drops the users table"); err != nil {
		return err
	}
	for _, t := range tasks {
		if _, err := c.Merge(ctx, c.owner, t.ID); errors.Is(err, dispatch.ErrVetoed) {
			fmt.Fprintf(out, "  %-7s REFUSED   %v\n", t.ID, err)
		} else if err != nil {
			return err
		}
	}
	why, err := c.Why(ctx, "main")
	if err == nil {
		fmt.Fprintf(out, "\nWhy is main at %.7s? %s did %q; its claim is %s, `%s` passed on the merged tree, and %s approved it.\n",
			why.Commit, why.Agent, why.Task.Title, why.Claims[0].Status, why.Merge.Checks[0].Command, why.Approvals[0].By)
	}
	return err
}

type crew struct {
	*dispatch.Dispatcher
	owner *identity.Actor
	out   io.Writer
}

// start spawns a task's worker, and runs it until its work holds.
func (c *crew) start(ctx context.Context, name string) error {
	if _, err := c.Spawn(ctx, c.owner, name, dispatch.WorkerSpec{Name: name}); err != nil {
		return err
	}
	_, err := c.Drive(ctx, c.owner, name, workers()[name])
	return err
}

// review sends work back for as long as it turns debugging on.
func (c *crew) review(ctx context.Context, reviewer *identity.Actor, name string) error {
	r, err := c.Review(ctx, name)
	if err != nil {
		return err
	}
	if !strings.Contains(r.Diff, "+debug = true") {
		fmt.Fprintf(c.out, "  %-7s APPROVED  tree %.7s\n", name, r.Tree)
		_, err := c.Approve(ctx, reviewer, name, dispatch.Decision{Tree: r.Tree})
		return err
	}
	if _, err := c.Reject(ctx, reviewer, name, dispatch.Decision{Tree: r.Tree, Findings: []event.Finding{{Message: "Do not ship with debugging on."}}}); err != nil {
		return err
	}
	if _, err := c.Drive(ctx, c.owner, name, workers()[name]); err != nil {
		return err
	}
	return c.review(ctx, reviewer, name)
}
