//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket"
	"github.com/picket/picket/dispatch"
	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity/ledger"
	"github.com/picket/picket/internal/proc"
	"github.com/picket/picket/internal/testkit"
)

// The agent waits while its machine has a file hold-TASK, so that a fault comes in the middle of an attempt.
const agent = `
while [ -e ~/hold-$PICKET_TASK ]; do sleep 0.1; done
mkdir -p out
echo $PICKET_WORKER > out/$PICKET_TASK
[ $PICKET_TASK != liar ] || echo "I modified README.md."
echo "I created out/$PICKET_TASK."`

const policy = `
checks: {lint: test -f README.md}
dispatch: {remote: origin, review: {reviewers: {bot: {command: [echo, '{"decision": "approve"}']}}}}
`

// A process is the program, running in a clone.
type process struct {
	*exec.Cmd
	repo  *testkit.Repo
	ended chan struct{}
}

func (s *site) start(t *testing.T, repo *testkit.Repo, args ...string) process {
	p := process{s.command(repo, filepath.Join(s.bin, "fleet"), append([]string{"--heartbeat-timeout=6s"}, args...)...), repo, make(chan struct{})}
	var out strings.Builder
	p.Stdout, p.Stderr = &out, &out
	group, err := proc.Start(p.Cmd, proc.Options{})
	require.NoError(t, err)
	go func() {
		defer close(p.ended)
		_ = p.Wait()
	}()
	t.Cleanup(func() {
		group.Kill()
		if <-p.ended; t.Failed() {
			t.Logf("fleet %s in %s:\n%s", args[0], repo.Dir, &out)
		}
	})
	return p
}

// open returns a clone's workspace, and whoever acts there, who has accepted its policy.
func (s *site) open(t *testing.T, repo *testkit.Repo) (*picket.Workspace, *identity.Actor) {
	ws, err := picket.Config{Getenv: func(name string) string { return map[string]string{picket.StoreVariable: s.store}[name] }}.Open(t.Context(), repo.Dir)
	require.NoError(t, err)
	t.Cleanup(func() { ws.Close() })
	actor, err := ws.Identity.Local(t.Context())
	require.NoError(t, err)
	_, err = ws.Trust(t.Context(), actor)
	require.NoError(t, err)
	return ws, actor
}

// join returns the clone of a new machine.
func (s *site) join(t *testing.T, ws *picket.Workspace, owner *identity.Actor, name string) *testkit.Repo {
	repo := s.clone(t)
	key, err := picket.MachineKey(repo.Dir)
	require.NoError(t, err)
	_, err = ws.Identity.AddMachine(t.Context(), owner, identity.Grant{Name: name, Role: identity.Orchestrator}, key)
	require.NoError(t, err)
	s.open(t, repo)
	return repo
}

func TestAMachineThatSkipsReviewsLeavesThemToAnother(t *testing.T) {
	ctx, s := t.Context(), newSite(t, map[string]string{"README.md": "# fleet\n", "picket.yaml": policy})
	ws, owner := s.open(t, s.owner)
	s.start(t, s.join(t, ws, owner, "builder"), "work", "--skip-reviews", "--", "sh", "-c", agent)
	s.owner.Write("../plan.yaml", "tasks: [{id: a, title: Job}, {id: b, title: Job}]")
	submit := s.start(t, s.owner, "submit", "--parallel=2", "../plan.yaml")
	require.Eventually(t, func() bool {
		waiting, _ := ws.Dispatch.Reviews(ctx)
		return len(waiting) == 2
	}, 2*time.Minute, 200*time.Millisecond, "the work waits for a review")

	s.start(t, s.join(t, ws, owner, "judge"), "work", "--queue=other", "--", "false")
	select {
	case <-submit.ended:
		require.Zero(t, submit.ProcessState.ExitCode())
	case <-time.After(2 * time.Minute):
		t.Fatal("the plan did not end")
	}
	approvals, err := ws.Ledger.Entries(ctx, ledger.Query{Kind: "review.approve"})
	require.NoError(t, err)
	require.Len(t, approvals, 2)
	for _, approval := range approvals {
		require.Equal(t, "review-bot.judge", approval.Actor)
	}
}

// faultPlan has 30 tasks, with dependencies and scopes in common. The named ones mark the times for the faults.
func faultPlan() (plan string, honest []string) {
	named := map[int]string{4: "killed", 9: "liar", 14: "frozen", 29: "last"}
	plan = "tasks:\n"
	for i := range 30 {
		id, scope, after := named[i], "", ""
		switch id {
		case "":
			id, scope = fmt.Sprint("job", i), fmt.Sprint(", area", i%9)
			if i%3 == 2 {
				after = honest[len(honest)-2]
			}
		case "frozen":
			after = "killed"
		}
		if id != "liar" {
			honest = append(honest, id)
		}
		plan += fmt.Sprintf("- {id: %s, title: Job, after: [%s], scope: [out/%[1]s%[3]s]}\n", id, after, scope)
	}
	return plan, honest
}

func TestThreeMachinesFinishAPlanThroughFaults(t *testing.T) {
	ctx, s := t.Context(), newSite(t, map[string]string{"README.md": "# fleet\n", "picket.yaml": policy})
	ws, owner := s.open(t, s.owner)
	machines := map[string]process{}
	for _, name := range []string{"north", "east", "west"} {
		repo := s.join(t, ws, owner, name)
		for _, id := range []string{"killed", "frozen", "last"} {
			repo.Write("../hold-"+id, "")
		}
		machines[name] = s.start(t, repo, "work", "--parallel=3", "--", "sh", "-c", agent)
	}
	plan, honest := faultPlan()
	s.owner.Write("../plan.yaml", plan)
	submit, began := s.start(t, s.owner, "submit", "--parallel=6", "../plan.yaml"), time.Now()

	until := func(what string, f func() bool) {
		t.Helper()
		require.Eventually(t, f, 5*time.Minute, 200*time.Millisecond, what)
		t.Logf("%3.0fs: %s", time.Since(began).Seconds(), what)
	}
	done := func() int {
		tasks, _ := ws.Dispatch.Tasks(ctx, dispatch.TaskQuery{State: dispatch.TaskDone})
		return len(tasks)
	}
	holder := func(id string) dispatch.Worker {
		task, _ := ws.Dispatch.Task(ctx, id)
		w, _ := ws.Dispatch.Worker(ctx, task.Holder)
		return w
	}
	// strike signals the machine that is in the middle of a task, and then lets any agent finish that.
	strike := func(id string, signal syscall.Signal) (w dispatch.Worker) {
		until("a machine works on "+id, func() bool { w = holder(id); return w.State == dispatch.WorkerWorking })
		require.NoError(t, machines[w.Parent].Process.Signal(signal))
		for _, m := range machines {
			m.repo.Remove("../hold-" + id)
		}
		return w
	}

	until("a task is done", func() bool { return done() > 0 })
	s.postgres.Restart(t)
	before := done()
	until("another is, after PostgreSQL's restart", func() bool { return done() > before })

	killed := strike("killed", syscall.SIGKILL)
	dead := machines[killed.Parent]
	<-dead.ended
	require.NoError(t, os.Rename(dead.repo.Dir, dead.repo.Dir+".gone"))
	delete(machines, killed.Parent)

	until("a third of the tasks are done", func() bool { return done() >= 10 })
	s.temporal.Restart(t)

	frozen := strike("frozen", syscall.SIGSTOP)
	until("the frozen machine's worker is replaced", func() bool {
		w, _ := ws.Dispatch.Worker(ctx, frozen.Name)
		return w.State == dispatch.WorkerReplaced
	})
	require.NoError(t, machines[frozen.Parent].Process.Signal(syscall.SIGCONT))
	until("it has woken, and cleared up", func() bool {
		w, _ := ws.Dispatch.Worker(ctx, frozen.Name)
		return w.State == dispatch.WorkerRemoved || strings.Contains(w.Note, "--force")
	})

	for _, m := range machines {
		m.repo.Remove("../hold-last")
	}
	until("the plan has ended", func() bool {
		select {
		case <-submit.ended:
			return true
		default:
			return false
		}
	})
	require.Equal(t, 1, submit.ProcessState.ExitCode(), "the liar's task is not done")

	trailers := func(key string) []string {
		return strings.Fields(s.remote.Git("log", "--first-parent", "--merges", "--format=%(trailers:key="+key+",valueonly)", "main"))
	}
	require.ElementsMatch(t, honest, trailers("Picket-Task"))
	require.ElementsMatch(t, honest, strings.Fields(s.remote.Git("ls-tree", "--name-only", "main:out")))
	require.Equal(t, len(honest), done())
	for _, w := range []dispatch.Worker{killed, frozen} {
		require.NotContains(t, trailers("Picket-Worker"), w.Name)
		require.NotEqual(t, w.Name, s.remote.Git("show", "main:out/"+w.Task))
	}
	liar, err := ws.Dispatch.Task(ctx, "liar")
	require.NoError(t, err)
	require.Equal(t, dispatch.TaskFailed, liar.State)

	_, err = ws.Ledger.Verify(ctx)
	require.NoError(t, err)
	merges, err := ws.Ledger.Entries(ctx, ledger.Query{Kind: "merge"})
	require.NoError(t, err)
	require.Len(t, merges, len(honest))
	require.True(t, slices.ContainsFunc(merges, func(e ledger.Entry) bool {
		w, _ := ws.Dispatch.Worker(ctx, e.Subject)
		return w.Parent != e.Actor
	}), "some work was merged by another machine than its own")

	leases, err := ws.Locks.List(ctx)
	require.NoError(t, err)
	require.Empty(t, leases)
	until("the remote has only main, and the live machines no worker that merged", func() bool {
		left, err := ws.Dispatch.Workers(ctx)
		return err == nil && s.remote.Git("for-each-ref", "--format=%(refname)") == "refs/heads/main" &&
			!slices.ContainsFunc(left, func(w dispatch.Worker) bool { return w.State == dispatch.WorkerMerged && w.Parent != killed.Parent })
	})
	for name, m := range machines {
		require.NoError(t, m.Process.Signal(syscall.SIGTERM))
		<-m.ended
		require.Zero(t, m.ProcessState.ExitCode(), name)
	}
}
