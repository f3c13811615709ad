//go:build unix

package sentinels_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/sentinels"
)

func TestTheHostSurvivesItsPlugins(t *testing.T) {
	for name, c := range map[string]struct {
		script string // or else the test binary plays the role
		waits  bool   // for the time-out
		kind   sentinels.FaultKind
		says   string
	}{
		"silent":          {"sleep 60", true, sentinels.FaultHandshake, "did not finish the handshake within 1s"},
		"never-listens":   {`echo "1|1|unix|$PLUGIN_UNIX_SOCKET_DIR/none|grpc"; sleep 60`, false, sentinels.FaultCrash, "connection"},
		"junk":            {"echo hello; sleep 60", false, sentinels.FaultHandshake, `"hello"`},
		"endless-line":    {"cat /dev/zero", false, sentinels.FaultHandshake, "not a handshake"},
		"bad-certificate": {`echo "1|1|unix|$PLUGIN_UNIX_SOCKET_DIR/none|grpc|` + strings.Repeat("A", 80) + `"; sleep 60`, false, sentinels.FaultCrash, "connection"},
		"newer":           {`echo "1|2|unix|$PLUGIN_UNIX_SOCKET_DIR/none|grpc"; sleep 60`, false, sentinels.FaultVersion, "version 2 and this Picket speaks version 1"},
		"dies-early":      {"echo no module named grpc >&2; exit 1", false, sentinels.FaultHandshake, "no module named grpc"},
		"floods-stderr":   {"yes >&2", false, sentinels.FaultFlood, "8 MiB"},
		"panic":           {"", false, sentinels.FaultError, "panic: boom"},
		"panic-aside":     {"", false, sentinels.FaultCrash, "panic: boom aside"},
		"exit":            {"", false, sentinels.FaultCrash, "exit status 3"},
		"fork-and-exit":   {"", false, sentinels.FaultCrash, "exit status 3"},
		"hang":            {"", true, sentinels.FaultTimeout, "within 1s"},
		"freeze":          {"", true, sentinels.FaultTimeout, "within 1s"},
		"fork-and-freeze": {"", true, sentinels.FaultTimeout, "within 1s"},
		"flood":           {"", false, sentinels.FaultFlood, "8 MiB"},
		"chatter":         {"", false, sentinels.FaultFlood, "16 MiB"},
		"huge":            {"", false, sentinels.FaultFlood, "larger than max"},
		"nonsense":        {"", false, sentinels.FaultProtocol, `"fatal"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			seen := filepath.Join(t.TempDir(), "pids")
			bad := actor("bad", name, seen)
			if c.script != "" {
				bad = script("bad", c.script, seen)
			}
			host := open(t, sentinels.Config{}, bad, actor("good", "good", seen))
			policy := sentinels.Policy{Sentinels: map[string]sentinels.Options{"bad": {Timeout: time.Minute}, "good": {Timeout: time.Minute}}}
			if c.script == "" { // started beforehand, so that a busy machine cannot change the kind of fault
				_, err := host.List(t.Context(), policy)
				require.NoError(t, err)
			}
			if c.waits {
				policy.Sentinels["bad"] = sentinels.Options{Timeout: time.Second}
			}
			result := handle(t, host, stop, policy)

			require.Equal(t, []event.Finding{{Sentinel: "good", Rule: "good", Severity: event.Warn, Message: "found"}}, result.Findings)
			require.Len(t, result.Faults, 1)
			require.ErrorContains(t, result.Faults[0], fmt.Sprintf("sentinel bad failed (%s)", c.kind))
			require.ErrorContains(t, result.Faults[0], c.says)
			require.NoError(t, host.Close())
			requireAllGone(t, seen)
		})
	}
}

func TestNothingOutlivesAKilledHost(t *testing.T) {
	seen := filepath.Join(t.TempDir(), "pids")
	sockets, err := os.MkdirTemp("/tmp", "picket")
	require.NoError(t, err)
	defer os.RemoveAll(sockets)
	host := exec.Command(actor("", "", "").Command[0])
	host.Env = append(os.Environ(), "ROLE=host", "WITNESS="+seen, "TMPDIR="+sockets)
	require.NoError(t, host.Start())
	require.Eventually(t, func() bool { return len(witnessed(seen)) == 3 }, 30*time.Second, 5*time.Millisecond)
	require.NoError(t, host.Process.Kill())
	require.Error(t, host.Wait())
	requireAllGone(t, seen)
	left, err := os.ReadDir(sockets)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestAHungSentinelSparesThoseInItsProcess(t *testing.T) {
	seen := filepath.Join(t.TempDir(), "pids")
	host := open(t, sentinels.Config{}, actor("pair", "pair", seen))
	for range 2 {
		result := handle(t, host, stop, options("pair/hang", sentinels.Options{Timeout: 50 * time.Millisecond, Required: true}))
		require.Equal(t, sentinels.FaultTimeout, result.Faults[0].Kind)
		require.Len(t, result.Findings, 2)
		require.Equal(t, []string{sentinels.FaultRule, "pair/good"}, []string{result.Findings[0].Rule, result.Findings[1].Sentinel})
		require.True(t, result.Blocks())
		requireAllGone(t, seen)
	}
}

func TestRestartsBackOffAcrossHosts(t *testing.T) {
	var clock testkit.Clock
	config, seen := sentinels.Config{StateDir: t.TempDir(), Now: clock.Now}, filepath.Join(t.TempDir(), "pids")
	for i, step := range []struct {
		wait   time.Duration
		starts int
	}{{0, 1}, {0, 2}, {999 * time.Millisecond, 2}, {time.Millisecond, 3}, {time.Second, 3}, {time.Second, 4}, {3 * time.Second, 4}} {
		clock.Advance(step.wait)
		host := open(t, config, script("bad", "exit 7", seen))
		require.ErrorContains(t, handle(t, host, stop, sentinels.Policy{}).Faults[0], "exit status 7")
		require.NoError(t, host.Close())
		require.Len(t, witnessed(seen), step.starts, "step %d", i)
	}
}

func TestAPluginThatChangesAfterItWasPinnedIsNotStarted(t *testing.T) {
	dir := t.TempDir()
	seen, path := filepath.Join(dir, "pids"), filepath.Join(dir, "run.sh")
	plugin := actor("pinned", "good", seen)
	body := fmt.Sprintf("exec %q # 1\n", plugin.Command[0])
	require.NoError(t, os.WriteFile(path, []byte(body), 0o644))
	plugin.Command, plugin.Dir = []string{"sh", "run.sh"}, dir
	var err error
	plugin.SHA256, err = plugin.Checksum()
	require.NoError(t, err)
	config := sentinels.Config{StateDir: t.TempDir()}
	host := open(t, config, plugin)
	require.Len(t, handle(t, host, stop, sentinels.Policy{}).Findings, 1)
	require.NoError(t, host.Close())

	info, err := os.Stat(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte(strings.Replace(body, "# 1", "# 2", 1)), 0o644))
	for _, modified := range []time.Time{info.ModTime(), info.ModTime().Add(time.Hour)} {
		require.NoError(t, os.Chtimes(path, modified, modified))
		result := handle(t, open(t, config, plugin), stop, sentinels.Policy{})
		require.Equal(t, sentinels.FaultChecksum, result.Faults[0].Kind)
		require.Len(t, witnessed(seen), 1)
	}
}

func TestAPluginSeesOnlyTheVariablesThatItIsGiven(t *testing.T) {
	long := filepath.Join(t.TempDir(), strings.Repeat("d", 120)) // too long for a socket's path
	require.NoError(t, os.Mkdir(long, 0o700))
	t.Setenv("TMPDIR", long)
	t.Setenv("ANTHROPIC_API_KEY", "dummy")
	t.Setenv("PASSED", "yes")
	plugin := actor("env", "env", "")
	plugin.Env = append(plugin.Env, "PASSED", "SET=1")
	require.Equal(t, "|yes|1", handle(t, open(t, sentinels.Config{}, plugin), stop, sentinels.Policy{}).Findings[0].Message)
}

func TestAPluginIsNotStartedForAnEventThatItDoesNotWant(t *testing.T) {
	config, seen := sentinels.Config{StateDir: t.TempDir()}, filepath.Join(t.TempDir(), "pids")
	starts := func(kind event.Kind) int {
		host := open(t, config, actor("good", "good", seen))
		require.Empty(t, handle(t, host, event.Event{Kind: kind}, sentinels.Policy{}).Faults)
		require.NoError(t, host.Close())
		return len(witnessed(seen))
	}
	require.Equal(t, []int{1, 1, 2}, []int{starts(event.AfterTool), starts(event.AfterTool), starts(event.Stop)})
	infos, err := open(t, config, actor("good", "good", seen)).List(t.Context(), sentinels.Policy{})
	require.NoError(t, err)
	require.Equal(t, 1, infos[0].Health.Runs)

	require.NoError(t, os.WriteFile(filepath.Join(config.StateDir, "good.json"), []byte(`{"declared": [`), 0o600))
	require.Equal(t, 4, starts(event.AfterTool), "a damaged memory costs one start")
}

// BenchmarkEvent times a short-lived host, as in a hook, beside a bare start of the same program.
func BenchmarkEvent(b *testing.B) {
	plugin, config := actor("good", "good", ""), sentinels.Config{StateDir: b.TempDir()}
	b.Run("bare-start", func(b *testing.B) {
		for b.Loop() {
			cmd := exec.Command(plugin.Command[0])
			cmd.Env = []string{"ROLE=good"}
			require.Error(b, cmd.Run()) // it refuses to run without a host
		}
	})
	for name, e := range map[string]event.Event{"wanted": stop, "unwanted": {Kind: event.AfterTool}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				host := open(b, config, plugin)
				require.Empty(b, handle(b, host, e, sentinels.Policy{}).Faults)
				host.Close()
			}
		})
	}
}
