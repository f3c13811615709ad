package guard_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/pluginsdk/sentineltest"
	"github.com/picket/picket/sentinels/builtin/internal/guard"
)

func TestWorkersAreConfined(t *testing.T) {
	repo := testkit.NewRepo(t, map[string]string{"a.txt": "a\n"})
	repo.Git("worktree", "add", "-q", "trees/mine")
	repo.Git("worktree", "add", "-q", "trees/other")
	task := event.Task{Worker: "mine", Branch: "mine", Target: "main", Dir: repo.Path("trees/mine")}
	rules := func(task event.Task, step event.Step) (rules string) {
		for _, f := range sentineltest.Run(t, guard.New(), sentineltest.Change{
			Event:    event.Event{Root: repo.Path("trees/mine"), Dir: repo.Path("trees/mine"), Step: &step},
			Services: event.Services{Task: func(context.Context) (event.Task, error) { return task, nil }},
		}) {
			rules += f.Rule
		}
		return rules
	}
	for rule, commands := range map[string][]string{
		"stash":    {"git stash", "git stash pop", "sh -c 'git stash push -m list'"},
		"worktree": {"echo x > ../other/a.txt", "cd ../.. && git commit -am x", "git -C ../other add .", "rm ../../a.txt", "git worktree remove ../other", "sed -i s/a/b/ " + repo.Path("a.txt")},
		"target": {"git checkout main", "git switch main", "git checkout -B main HEAD", "git branch -f main HEAD", "git branch -D x main", "git update-ref refs/heads/main HEAD",
			"git push origin HEAD:main", "git push origin main", "git fetch . mine:main", "git rebase mine main"},
		"": {"git stash list", "git merge main", "git rebase main", "git diff main", "git checkout main -- a.txt", "git checkout main a.txt", "git checkout -b topic main", "git branch topic main",
			"git fetch origin main", "git push origin mine", "git -C ../.. log", "cat ../other/a.txt", "cp ../../a.txt .", "echo x > a.txt", "git worktree list",
			"echo {} >> ../../.worker-state/messages/owner.jsonl", `cd "$(mktemp -d)" && git init && git checkout main`, `git commit -m "git stash"`},
	} {
		for _, command := range commands {
			assert.Equal(t, rule, rules(task, sh(command)), command)
			assert.Empty(t, rules(event.Task{}, sh(command)), "for an agent that is no worker: %s", command)
		}
	}
	assert.Equal(t, "worktree", rules(task, event.Step{Action: event.Edit, Writes: []event.Write{{Path: repo.Path("a.txt")}}}))
}
