//go:build unix

package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/picket/picket/internal/testkit"
)

// Git's own hook kills the orchestrator just before the target moves, and just after.
func TestKilledMergeLandsOnce(t *testing.T) {
	for moment, exit := range map[string]string{"prepared": "1", "committed": "0"} {
		t.Run(moment, func(t *testing.T) {
			t.Parallel()
			repo := testkit.NewRepo(t, map[string]string{"a.txt": "a\n"})
			command, picket := runner(t, repo)
			for _, name := range []string{"w", "next"} {
				picket("task", "add", "Work", "--id", name)
				picket("worker", "spawn", name, "--name", name, "--wait", "--", "sh", "-c", "echo x > "+name+".txt")
				picket("review", "approve", name)
			}
			repo.Write(".git/hooks/reference-transaction", fmt.Sprintf(`#!/bin/sh
if [ "$1" = %s ] && grep -q refs/heads/main; then rm "$0"; kill -9 "$ORCHESTRATOR"; exit %s; fi`, moment, exit))
			require.NoError(t, os.Chmod(repo.Path(".git/hooks/reference-transaction"), 0o755))
			cmd := command()
			cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", "ORCHESTRATOR=$$ exec picket worker merge w"}
			require.Error(t, cmd.Run())
			require.Equal(t, syscall.SIGKILL, cmd.ProcessState.Sys().(syscall.WaitStatus).Signal())

			picket("worker", "merge", "next")
			picket("worker", "merge", "w")
			require.Equal(t, "2", repo.Git("rev-list", "--count", "--merges", "main"))
			require.Empty(t, repo.Git("status", "--porcelain"))
			require.Equal(t, "x\n", repo.Read("w.txt"))
		})
	}
}

// The whole group is killed, as by a closed terminal, while git holds a lock in the user's checkout.
func TestKilledMergeLeavesNoLock(t *testing.T) {
	for lock, when := range map[string]string{
		".git/refs/heads/main.lock": "reference-transaction",
		".git/index.lock":           "smudge",
	} {
		t.Run(when, func(t *testing.T) {
			t.Parallel()
			repo := testkit.NewRepo(t, map[string]string{".gitattributes": "w.txt filter=kill\n"})
			command, picket := runner(t, repo)
			picket("task", "add", "Work")
			picket("worker", "spawn", "t1", "--name", "w", "--wait", "--", "sh", "-c", "echo x > w.txt")
			picket("review", "approve", "w")
			script := repo.Path(".git/hooks/" + when)
			repo.Write(".git/hooks/"+when, fmt.Sprintf("#!/bin/sh\n[ -z \"$GROUP\" -o ! -e %q ] || kill -9 -$GROUP 2>/dev/null\n[ -n \"$1\" ] || cat\n", repo.Path(lock)))
			require.NoError(t, os.Chmod(script, 0o755))
			if when == "smudge" {
				repo.Git("config", "filter.kill.smudge", script)
			}
			// Git inherits the pipe, which so ends when git does.
			ended, held, err := os.Pipe()
			require.NoError(t, err)
			defer ended.Close()
			cmd := command()
			cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", "GROUP=$$ exec picket worker merge w"}
			cmd.SysProcAttr, cmd.ExtraFiles = &syscall.SysProcAttr{Setpgid: true}, []*os.File{held}
			require.ErrorContains(t, cmd.Run(), "killed")
			require.NoError(t, held.Close())
			_, err = io.ReadAll(ended)
			require.NoError(t, err)

			require.NoFileExists(t, repo.Path(lock))
			picket("worker", "merge", "w")
			require.Empty(t, repo.Git("status", "--porcelain"))
			require.Equal(t, "x\n", repo.Read("w.txt"))
		})
	}
}

func TestTimeoutEndsTheWholeGroup(t *testing.T) {
	repo := testkit.NewRepo(t, map[string]string{"a.txt": "a\n"})
	command, picket := runner(t, repo)
	pipe := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	picket("task", "add", "Hang")
	var stderr strings.Builder
	cmd := command("worker", "spawn", "t1", "--wait", "--attempts", "1", "--timeout", "2s", "--", "sh", "-c", "trap '' INT TERM; sleep 600 > "+pipe+" & wait")
	cmd.Stderr = &stderr
	require.NoError(t, cmd.Start())
	_, err := os.ReadFile(pipe) // It ends when the grandchild does.
	require.NoError(t, err)
	require.Error(t, cmd.Wait())
	require.Contains(t, stderr.String(), "timed out after 2s")
}

// A sandbox leaves a worker only its worktree to write to.
func TestWorkerWithReadOnlyGitDirectory(t *testing.T) {
	repo := testkit.NewRepo(t, map[string]string{"a.txt": "a\n"})
	if out, err := exec.Command("unshare", "-rm", "mount", "--bind", repo.Dir, repo.Dir).CombinedOutput(); err != nil {
		testkit.Missing(t, "cannot make a mount namespace: %v: %s", err, out)
	}
	_, picket := runner(t, repo)
	picket("task", "add", "Work")
	picket("worker", "spawn", "t1", "--name", "w")
	picket("mail", "send", "w", "use blue")
	picket("worker", "spawn", "t1", "--name", "w", "--wait", "--attempts", "1", "--", "unshare", "-rm", "sh", "-ec", `
		mount --bind "$0" "$0"; mount -o remount,bind,ro "$0"
		grep -o 'use blue' .worker-state/messages/w.jsonl > a.txt
		if git add a.txt; then exit 1; fi
		echo '{"ts":"2026-01-10T12:00:00Z","from":"w","type":"done","data":{}}' >> .worker-state/messages/owner.jsonl
		echo I modified a.txt.`, repo.Path(".git"))
	require.Equal(t, `["done"]`, gjson.Get(picket("--json", "mail", "read"), "messages.#.type").Raw)
	require.Equal(t, "use blue", repo.Git("show", "w:a.txt"))
}
