//go:build unix

package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/testkit"
)

// The state is on a small file system of its own, in a mount namespace. Each step prints one line.
const diskScript = `
picket=$0 state=.git/picket
hook() { echo "{\"session_id\":\"s\",\"hook_event_name\":\"$1\",\"source\":\"startup\",\"last_assistant_message\":\"I fixed pkg0/file0.go.\"}" | "$picket" hook claude; }
say() { "$picket" "$@" >.git/out 2>&1 && status=0 || status=$?; echo "exit $status:" $(cat .git/out); }
mount -t tmpfs -o size=4m none $state
"$picket" task add Kept >/dev/null
hook SessionStart >/dev/null
eval "$1"
hook Stop
say mail send owner "$(printf %60000d 1)" # more than the log has room for
say doctor
eval "$2"
hook Stop
say task list
say ledger verify
"$picket" uninstall >/dev/null
`

func TestABadDisk(t *testing.T) {
	if out, err := exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "none", t.TempDir()).CombinedOutput(); err != nil {
		testkit.Missing(t, "cannot make a mount namespace: %v: %s", err, out)
	}
	for name, c := range map[string]struct{ harm, mend, cause string }{
		"full":      {"cat /dev/zero >$state/filler 2>/dev/null || true", "rm $state/filler", "(?i)disk is full|no space"},
		"read-only": {"mount -o remount,bind,ro $state || { kill $(cut -d@ -f1 $state/resident.lock); until mount -o remount,bind,ro $state; do :; done; } 2>/dev/null", "mount -o remount,bind,rw $state", "(?i)read-?only|cannot be written"},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, setting string) {
				p := newProject(t, 1, setting)
				out, err := p.command("unshare", "-rm", "sh", "-ec", diskScript, p.program, c.harm, c.mend).Output()
				require.NoError(t, err, "%s", out)
				lines := strings.Split(string(out), "\n")
				t.Log(string(out))
				require.Regexp(t, "^{.systemMessage.*could not check", lines[0])
				require.Regexp(t, "^exit 2", lines[1])
				require.Regexp(t, "^exit 1", lines[2])
				for _, line := range lines[:3] {
					require.Regexp(t, c.cause, line)
				}
				require.Contains(t, lines[3], "attempt 1 of 3", "the session goes on")
				require.Regexp(t, "^exit 0.*Kept$", lines[4])
				require.Regexp(t, "^exit 0", lines[5])
			})
		})
	}
}
