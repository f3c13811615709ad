//go:build unix

package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/picket/picket/internal/store/sqlite"
)

// A killer runs commands, and kills most of them at a random moment of their usual time.
type killer struct {
	*project
	random *rand.Rand
	usual  map[string]time.Duration // by command
	kills  int
	// promises check, at the very end, what the commands have acknowledged.
	promises []func()
}

// run runs a command until a try is not killed, and returns its output. That try must succeed,
// unless one that was killed had done the work: then its complaint must match already.
func (k *killer) run(name, already string, build func() *exec.Cmd) (out string, fresh bool) {
	k.t.Helper()
	for try := 0; ; try++ {
		var output strings.Builder
		cmd, start := build(), time.Now()
		cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, time.Second
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		require.NoError(k.t, cmd.Start())
		// The victim is the process, or the group with the git that it runs, or the resident host.
		victim := []int{cmd.Process.Pid, -cmd.Process.Pid, cmd.Process.Pid}[k.random.IntN(3)]
		host := k.host()
		if name == "hook" && host != 0 && k.random.IntN(3) == 0 {
			victim = host
		}
		usual := k.usual[name]
		timer := time.AfterFunc(time.Duration(k.random.Float64()*float64(usual)), func() {
			if usual > 0 && try < 2 {
				_ = syscall.Kill(victim, syscall.SIGKILL)
			}
		})
		_ = cmd.Wait()
		if fired := !timer.Stop(); fired && victim == host && usual > 0 && try < 2 {
			k.kills++
		}
		if cmd.ProcessState.Sys().(syscall.WaitStatus).Signaled() {
			k.kills++
			continue
		}
		if cmd.ProcessState.Success() {
			if try == 0 {
				k.usual[name] = time.Since(start)
			}
			return output.String(), true
		}
		require.True(k.t, try > 0 && already != "", "%s, try %d: %s", cmd.Args, try, &output)
		require.Regexp(k.t, already, output.String(), cmd.Args)
		return output.String(), false
	}
}

func (k *killer) do(already, stdin string, args ...string) (gjson.Result, bool) {
	k.t.Helper()
	name := args[0]
	if len(args) > 1 {
		name += " " + args[1]
	}
	if name == "allow "+args[len(args)-1] {
		name = "allow"
	}
	out, fresh := k.run(name, already, func() *exec.Cmd {
		all := append([]string{"--json"}, args...)
		if args[0] == "wiki" {
			all = append([]string{"--json", "wiki", "--root", "kb"}, args[1:]...)
		}
		cmd := k.command(k.program, all...)
		cmd.Stdin = strings.NewReader(stdin)
		return cmd
	})
	return gjson.Parse(out[max(0, strings.Index(out, "{")):]), fresh
}

func (k *killer) fireHook(payload fields) string {
	out, _ := k.run("hook", "", func() *exec.Cmd { return k.hook(payload) })
	require.NotContains(k.t, out, "could not check")
	return out
}

// promise has a field of a command's output checked at the end.
func (k *killer) promise(path, want string, args ...string) {
	k.promises = append(k.promises, func() {
		assert.Regexp(k.t, want, gjson.Get(k.picket(append([]string{"--json"}, args...)...), path).String(), "%s: %s", args, path)
	})
}

func (k *killer) agents(id string) {
	k.do("exists|taken|already", "", "agent", "add", id, "--role", "worker")
	added, _ := k.do("", "", "agent", "rotate", id)
	k.with("PICKET_AGENT="+added.Get("credential").Str).picket("agent", "whoami")
	k.do("revoked", "", "agent", "revoke", id)
	k.promise(`agents.#(name=="`+id+`").revoked`, "^20", "agent", "list")
}

func (k *killer) leases(id string) {
	for _, end := range []string{"renew", "release", "break"} {
		lease, fresh := k.do("owner holds", "", "lock", "acquire", id+"/"+end, "--ttl", "24h")
		if !fresh {
			lease = lease.Get("held.lease")
		}
		k.do("not held|no longer|no such|gone|lost", "", "lock", end, lease.Get("id").Str)
		k.promise(`leases.#(id=="`+lease.Get("id").Str+`")#|#`, map[bool]string{true: "1", false: "0"}[end == "renew"], "lock", "list")
	}
}

func (k *killer) tasks(id string) {
	k.do("exists|taken|already", "", "task", "add", "Think", "--id", id)
	k.do("claimed|held", "", "task", "claim", id)
	k.do("done|claim", "", "task", "done", id)
	k.do("exists|taken|already", "tasks: [{id: "+id+"b, title: Later}]", "task", "load", "-")
	k.do("cancel", "", "task", "cancel", id+"b")
	k.promise("state", "done", "task", "show", id)
	k.promise("state", "cancel", "task", "show", id+"b")
	sent, _ := k.do("", "", "mail", "send", "owner", "about "+id)
	k.promise("messages.0.data.text", "about "+id, "mail", "thread", sent.Get("messages.0.id").Raw)
	k.do("", "", "mail", "read")
}

func (k *killer) workers(id string) {
	k.picket("task", "add", "Work", "--id", id)
	k.do("", "", "worker", "spawn", id, "--name", id, "--wait", "--attempts", "9", "--", "sh", "-c", "echo x > "+id+".txt")
	k.do("", "", "worker", "veto", id, "--reason", "wait")
	k.do("no veto|not vetoed", "", "worker", "lift", id)
	k.do("", "", "review", "approve", id)
	k.do("", "", "worker", "merge", id)
	k.do("not found|no such|no worker", "", "worker", "remove", id)
	k.promises = append(k.promises, func() {
		require.Equal(k.t, "x", k.Git("show", "main:"+id+".txt"))
		require.Equal(k.t, "1", k.Git("rev-list", "--count", "--first-parent", "main", "--", id+".txt"))
	})
}

func (k *killer) sessions(id string) {
	k.session = id
	k.fireHook(sessionStart())
	k.fireHook(fields{"hook_event_name": "UserPromptSubmit", "prompt": "Look."})
	k.fireHook(shellCall("PreToolUse", id, "ls"))
	k.fireHook(shellCall("PostToolUse", id, "ls"))
	_, block, _ := strings.Cut(k.fireHook(stop("I updated pkg0/file0.go.")), "picket allow ")
	require.NotEmpty(k.t, block)
	k.do("already|not blocked", "", "allow", block[:8])
	require.NotContains(k.t, k.fireHook(stop("I updated pkg0/file0.go.")), `"block"`)
	k.do("", "", "pause")
	k.do("", "", "resume")
	k.run("run", "", func() *exec.Cmd { return k.command(k.program, "run", "--", "echo", id) })
	k.do("", "", "verify")
	k.promise("entries.#.data.command", "'"+id+"'", "ledger", "show", "--kind", "evidence", "--last", "0")
	k.promises = append(k.promises, func() {
		require.NotZero(k.t, k.count(`SELECT COUNT(*) FROM picket_integrity_steps WHERE output = 'output of `+id+`'`))
	})
}

func (k *killer) setup(string) {
	k.do("", "", "init", "--client", "claude,codex,gemini", "--local")
	require.Contains(k.t, k.Read(".codex/hooks.json"), "picket hook codex")
	k.do("", "", "trust")
	k.do("", "", "ledger", "checkpoint")
	k.do("", "", "uninstall")
	require.NoFileExists(k.t, k.Path(".codex/hooks.json"))
}

func (k *killer) wiki(id string) {
	page, source := "concepts/"+id, filepath.Join(k.t.TempDir(), id+".md")
	require.NoError(k.t, os.WriteFile(source, []byte("# Report "+id+"\n\nThe harbour "+id+" was dredged in spring. Dredging keeps its channel deep.\n"), 0o644))
	ingested, _ := k.do("", "", "wiki", "ingest", source)
	k.do("", "# Page "+id+"\n\nWritten.\n", "wiki", "write", page+"-old")
	k.do("", "# Link "+id+"\n\nSee [["+id+"-old]].\n", "wiki", "write", page+"-link")
	k.do("", "Appended.\n", "wiki", "append", page+"-old")
	k.do("no such page|not found", "", "wiki", "rename", page+"-old", page+"-new")
	k.do("", "# Spare "+id+"\n\nSpare.\n", "wiki", "write", page+"-spare")
	k.do("no such page|not found", "", "wiki", "archive", page+"-spare")
	k.do("", "", "wiki", "fact", "add", id, "depth", "12", "--as-of", "2026", "--source", "https://example.org/"+id)
	k.do("", "", "wiki", "reindex")
	k.promise("content", `Written\.\s+Appended\.`, "wiki", "--root", "kb", "read", page+"-new")
	k.promise("content", id+`-new\]\]`, "wiki", "--root", "kb", "read", page+"-link")
	k.promise("content", "dredged", "wiki", "--root", "kb", "read", ingested.Get("id").Str)
	k.promise("@this", id, "wiki", "--root", "kb", "fact", "list")
}

// TestRandomKills takes the writing commands in turn until PICKET_KILLS of them, 1,000 for the full run, have been killed.
func TestRandomKills(t *testing.T) {
	t.Parallel()
	want, err := strconv.Atoi(cmp.Or(os.Getenv("PICKET_KILLS"), "60"))
	require.NoError(t, err)
	k := &killer{project: newProject(t, 1), random: rand.New(rand.NewPCG(10, uint64(want))), usual: map[string]time.Duration{}}
	k.Write(".gitignore", "kb/\n")
	k.Commit("Leave the wiki out")
	k.picket("wiki", "init", "kb")
	for round := 0; k.kills < want; round++ { // The first round only learns how long each takes.
		for i, story := range []func(string){k.agents, k.leases, k.tasks, k.workers, k.sessions, k.setup, k.wiki} {
			story(fmt.Sprintf("r%dx%d", round, i))
		}
	}
	t.Logf("%d kills, %d commands, %d promises", k.kills, len(k.usual), len(k.promises))

	for _, check := range k.promises {
		check()
	}
	k.picket("ledger", "verify")
	k.Git("fsck", "--no-dangling")
	require.Empty(t, k.Git("status", "--porcelain"))
	db, err := sqlite.Open(filepath.Join(k.state(), "state.db"))
	require.NoError(t, err)
	defer db.Close()
	var verdict string
	require.NoError(t, db.QueryRow(`PRAGMA integrity_check`).Scan(&verdict))
	require.Equal(t, "ok", verdict)

	lint := func() string {
		out, _ := k.command(k.program, "--json", "wiki", "--root", "kb", "lint").Output() // The pages cite nothing.
		return gjson.GetBytes(out, "findings").Raw
	}
	findings := lint()
	for _, f := range gjson.Parse(findings).Array() {
		assert.Contains(t, []string{"missing_citation", "orphan_page", "duplicate_title", "log_too_long"}, f.Get("rule").Str, f.Raw)
	}
	k.picket("wiki", "--root", "kb", "reindex")
	require.Equal(t, findings, lint(), "the index is what the files give")
}
