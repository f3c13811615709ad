package dispatchtest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/picket/picket/dispatch"
	"github.com/picket/picket/dispatch/mail"
	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity/ledger"
)

func taskCases() map[string]func(*bench) {
	return map[string]func(*bench){
		"every package joins the caller's transaction": func(b *bench) {
			joins := []func(context.Context, *sql.Tx) context.Context{b.WithTx, b.Mail.WithTx, b.registry.WithTx, b.ledger.WithTx}
			for i, join := range joins {
				for kept, end := range []func(*sql.Tx) error{(*sql.Tx).Rollback, (*sql.Tx).Commit} {
					tx, err := b.db.BeginTx(b.ctx, nil)
					b.NoError(err)
					ctx, name := join(b.ctx, tx), fmt.Sprint("joined", i)
					agent, err := b.registry.Delegate(ctx, b.owner, identity.Grant{Name: name, Role: identity.Worker})
					b.NoError(err)
					b.NoError(second(b.Add(ctx, b.owner, dispatch.Task{ID: name, Title: "Work", Scope: []string{name}})))
					b.NoError(second(b.Claim(ctx, agent, "", 0)))
					b.NoError(second(b.Mail.Send(ctx, agent, mail.Draft{To: identity.Owner, Text: "Mine"})))
					b.NoError(second(b.ledger.Append(ctx, agent, ledger.Record{Kind: name})))
					b.ErrorContains(second(b.Spawn(ctx, b.owner, name, dispatch.WorkerSpec{})), "in a transaction")
					b.NoError(end(tx))

					tasks, errTasks := b.Tasks(b.ctx, dispatch.TaskQuery{State: dispatch.TaskClaimed})
					agents, errAgents := b.registry.Agents(b.ctx)
					inbox, errInbox := b.Mail.Read(b.ctx, b.owner, 0)
					entries, errEntries := b.ledger.Entries(b.ctx, ledger.Query{Kind: name})
					b.NoError(errors.Join(errTasks, errAgents, errInbox, errEntries))
					b.Equal([]int{kept, kept, kept, kept}, []int{len(tasks) - i, len(agents) - 1 - i, len(inbox), len(entries)})
				}
			}
		},
		"a cycle is refused by name": func(b *bench) {
			_, err := b.AddPlan(b.ctx, b.owner, []dispatch.Task{{ID: "ok", Title: "x"}, {ID: "a", Title: "x", After: []string{"ok", "b"}},
				{ID: "b", Title: "x", After: []string{"c"}}, {ID: "c", Title: "x", After: []string{"a"}}})
			b.ErrorContains(err, "a -> b -> c -> a")
			_, err = b.AddPlan(b.ctx, b.owner, []dispatch.Task{{Title: "x"}, {Title: "x", After: []string{"absent"}}})
			b.ErrorIs(err, dispatch.ErrNotFound)
			all, err := b.Tasks(b.ctx, dispatch.TaskQuery{})
			b.NoError(err)
			b.Empty(all)
		},
		"a plan loads twice": func(b *bench) {
			plan := []dispatch.Task{{ID: "late", Title: "x", After: []string{"t3"}}, {ID: "t3", Title: "x"}}
			for range 2 {
				added, err := b.AddPlan(b.ctx, b.owner, plan)
				b.NoError(err)
				b.Equal(dispatch.TaskWaiting, added[0].State)
			}
			b.Equal("t4", b.add(dispatch.Task{}))
			_, err := b.Add(b.ctx, b.owner, dispatch.Task{ID: "late", Title: "other"})
			b.ErrorIs(err, dispatch.ErrState)
			page, err := b.Tasks(b.ctx, dispatch.TaskQuery{After: "late", Limit: 1})
			b.NoError(err)
			b.Len(page, 1)
			b.Equal("t3", page[0].ID)
			_, err = b.Add(b.ctx, b.agent("w", identity.Worker), dispatch.Task{Title: "x"})
			b.ErrorIs(err, identity.ErrDenied)
		},
		"claims follow priority, order and scope": func(b *bench) {
			low := b.add(dispatch.Task{})
			first := b.add(dispatch.Task{Priority: 2, Scope: []string{"src/**"}})
			clash := b.add(dispatch.Task{Priority: 1, Scope: []string{"src/*.txt"}})
			after := b.add(dispatch.Task{Priority: 9, After: []string{first}})
			claim := func() string {
				t, _ := b.Claim(b.ctx, b.owner, "", 0)
				return t.ID
			}
			b.Equal([]string{first, low, ""}, []string{claim(), claim(), claim()})
			_, err := b.Claim(b.ctx, b.owner, after, 0)
			b.ErrorIs(err, dispatch.ErrUnavailable)
			_, err = b.Complete(b.ctx, b.owner, first, dispatch.Completion{Report: "I modified src/c.txt."})
			b.ErrorIs(err, dispatch.ErrUnverified)
			b.repo.Write("src/c.txt", "changed\n")
			done, err := b.Complete(b.ctx, b.owner, first, dispatch.Completion{Report: "I modified src/c.txt."})
			b.NoError(err)
			b.Equal(dispatch.TaskDone, done.State)
			b.Equal([]string{after, clash}, []string{claim(), claim()})
		},
		"eight claimers give one winner": func(b *bench) {
			id := b.add(dispatch.Task{})
			errs := make([]error, 8)
			var group sync.WaitGroup
			for i := range errs {
				actor := b.agent(fmt.Sprint("w", i), identity.Worker)
				group.Go(func() { _, errs[i] = b.Claim(b.ctx, actor, []string{id, ""}[i%2], 0) })
			}
			group.Wait()
			winners := 0
			for _, err := range errs {
				if err == nil {
					winners++
				} else {
					b.ErrorIs(err, dispatch.ErrUnavailable)
				}
			}
			b.Equal(1, winners)
		},
		"a dead holder's task comes back": func(b *bench) {
			id, dead := b.add(dispatch.Task{Scope: []string{"src"}}), b.agent("dead", identity.Worker)
			for range 2 {
				_, err := b.Claim(b.ctx, dead, id, time.Minute)
				b.NoError(err)
				b.clock.Advance(40 * time.Second)
				b.Equal(dispatch.TaskClaimed, b.state(id))
			}
			b.clock.Advance(time.Minute)
			t, err := b.Claim(b.ctx, b.owner, "", 0)
			b.NoError(err)
			b.Equal(id, t.ID)
			_, err = b.Release(b.ctx, dead, id)
			b.ErrorIs(err, dispatch.ErrLost)
		},
		"researchers feed a writer": func(b *bench) {
			b.set(dispatch.Policy{Review: unreviewed()})
			var research []string
			for range 4 {
				research = append(research, b.add(dispatch.Task{Artifact: "notes.md"}))
			}
			b.add(dispatch.Task{After: research})
			ended, err := b.RunAll(b.ctx, b.owner, 3, func(t dispatch.Task) dispatch.Program {
				return dispatch.Func(func(_ context.Context, job *dispatch.Job) (string, error) {
					if t.Artifact != "" {
						return "I created notes.md.", write(job, "notes.md", t.ID)
					}
					text := ""
					for _, input := range job.Inputs {
						text += fmt.Sprintln(input.Artifact, input.Claims[0].Status)
					}
					return "I created paper.md.", write(job, "paper.md", text)
				})
			})
			b.NoError(err)
			b.Len(ended, 5)
			b.Equal("t1 confirmed\nt2 confirmed\nt3 confirmed\nt4 confirmed\n", b.repo.Read("paper.md"))
			b.NoFileExists(b.repo.Path("notes.md"))
			b.Equal("main", b.repo.Git("branch", "--format=%(refname:short)"))
		},
		"scopes that conflict take turns": func(b *bench) {
			b.set(dispatch.Policy{Review: unreviewed()})
			for range 3 {
				b.add(dispatch.Task{Scope: []string{"src/**"}})
			}
			ended, err := b.RunAll(b.ctx, b.owner, 3, func(dispatch.Task) dispatch.Program { return sh("echo $PICKET_TASK >> src/c.txt") })
			b.NoError(err)
			b.Equal("c\nt1\nt2\nt3\n", b.repo.Read("src/c.txt"))
			for _, w := range ended {
				b.Equal(1, w.Attempt)
			}
		},
		"work that was committed since the claim counts": func(b *bench) {
			for _, refs := range []string{"rev-parse", "pack-refs"} {
				b.repo.Git(refs, "--all")
				id := b.add(dispatch.Task{})
				b.NoError(second(b.Claim(b.ctx, b.owner, "", 0)))
				report := dispatch.Completion{Report: "I updated a.txt and committed it."}
				b.ErrorIs(second(b.Complete(b.ctx, b.owner, id, report)), dispatch.ErrUnverified)
				b.repo.Write("a.txt", refs)
				b.repo.Commit("Work")
				b.NoError(second(b.Claim(b.ctx, b.owner, id, 0)), "a renewal")
				b.NoError(second(b.Complete(b.ctx, b.owner, id, report)))
			}
		},
		"what was merged in since the claim is not its holder's": func(b *bench) {
			b.approved("w", "echo x > b.txt")
			id := b.add(dispatch.Task{})
			b.NoError(second(b.Claim(b.ctx, b.owner, id, 0)))
			b.merged("w")
			b.repo.Write("a.txt", "mine")
			b.repo.Commit("Work")
			b.ErrorIs(second(b.Complete(b.ctx, b.owner, id, dispatch.Completion{Report: "I updated b.txt."})), dispatch.ErrUnverified)
			b.NoError(second(b.Complete(b.ctx, b.owner, id, dispatch.Completion{Report: "I updated a.txt."})))
		},
		"a new script that cannot fail shows no bug": func(b *bench) {
			_, err := b.drive("fix", dispatch.Task{Reproduce: "sh check.sh"}, sh("echo true > check.sh"))
			b.ErrorContains(err, "passes without your fix")
		},
		"a bug fix needs a test that fails on the base": func(b *bench) {
			w, err := b.drive("fix", dispatch.Task{Reproduce: "sh a_test.sh"}, sh(`echo fixed > a.txt
				if grep -q 'passes without your fix'; then echo 'grep fixed a.txt'; else echo true; fi > a_test.sh`))
			b.NoError(err)
			b.Equal(2, w.Attempt)
			b.Equal([]bool{true, false}, []bool{w.Checks[0].Passed, w.Checks[1].Passed})
		},
	}
}
