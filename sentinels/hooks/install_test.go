package hooks_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/sentinels/hooks"
)

func ExampleRead() {
	payload := `{"hook_event_name": "Stop", "session_id": "s", "cwd": "/app", "last_assistant_message": "Done."}`
	call, _ := hooks.Read(hooks.Codex, strings.NewReader(payload))
	fmt.Println(call.Events[0].Kind, call.Events[0].Message)
	fmt.Print(string(call.Reply(hooks.Answer{Block: true, Reason: "Nothing has changed."})))
	// Output:
	// stop Done.
	// {"decision":"block","reason":"Nothing has changed."}
}

func TestUninstallUndoesInstall(t *testing.T) {
	for _, client := range hooks.Clients() {
		for _, settings := range []string{
			"",
			`{"z":1,"a":2}`,
			"\ufeff{\r\n\t// mine\r\n\t\"hooks\": {\r\n\t\t\"SessionStart\": [{\"hooks\": [{\"command\": \"mine\"}]}]\r\n\t}\r\n}\r\n",
		} {
			once, err := client.Install([]byte(settings))
			require.NoError(t, err)
			require.Contains(t, string(once), "picket hook "+string(client))
			twice, err := client.Install(once)
			require.NoError(t, err)
			require.Equal(t, string(once), string(twice))
			restored, err := client.Uninstall(once)
			require.NoError(t, err)
			require.Equal(t, settings, string(restored))
		}
	}
	_, err := hooks.Claude.Install([]byte(`{"hooks": []}`))
	require.EqualError(t, err, `"hooks" is not an object`)
}

func TestUninstallMCPUndoesInstallMCP(t *testing.T) {
	for client, all := range map[hooks.Client][]string{
		hooks.Claude: {"", `{"mcpServers": {"mine": {"command": "x"}}}`},
		hooks.Codex:  {"", "model = 'x'", "\ufeff# mine\r\n[mcp_servers.mine]\r\ncommand = 'x'\r\n"},
	} {
		for _, settings := range all {
			once, err := client.InstallMCP([]byte(settings))
			require.NoError(t, err)
			require.Contains(t, string(once), `"mcp"`)
			twice, err := client.InstallMCP(once)
			require.NoError(t, err)
			require.Equal(t, string(once), string(twice))
			restored, err := client.UninstallMCP(once)
			require.NoError(t, err)
			require.Equal(t, settings, string(restored))
		}
	}
	_, err := hooks.Codex.InstallMCP([]byte("mcp_servers = {}\n"))
	require.ErrorContains(t, err, "cannot be added")
}

// Gemini CLI blocks on any status above 1, such as the 127 of a missing program.
func TestTheCommandNeverBlocksByItsStatus(t *testing.T) {
	settings, err := hooks.Gemini.Install(nil)
	require.NoError(t, err)
	handler := gjson.GetBytes(settings, "hooks.BeforeAgent.0.hooks.0")
	require.EqualValues(t, 30_000, handler.Get("timeout").Int())

	bin := t.TempDir()
	status := func() int {
		cmd := exec.Command(testkit.Program(t, "sh"), "-c", handler.Get("command").Str)
		cmd.Env = []string{"PATH=" + bin}
		_ = cmd.Run()
		return cmd.ProcessState.ExitCode()
	}
	require.Equal(t, 0, status())
	require.NoError(t, os.WriteFile(filepath.Join(bin, "picket"), []byte("#!/bin/sh\nexit 2\n"), 0o755))
	require.Equal(t, 1, status())
}

func TestInspect(t *testing.T) {
	r := testkit.NewRepo(t, nil)
	inspect := func() hooks.Wiring { return hooks.Claude.Inspect(r.Dir, func(string) string { return t.TempDir() }) }
	require.Zero(t, inspect())

	r.Write(".claude/settings.json", `{"hooks": {"Stop": [{"hooks": [{"command": "picket hook claude"}]}]}}`)
	require.Contains(t, inspect().Obstacle, "no hook for SessionStart")
	settings, _ := hooks.Claude.Install([]byte(r.Read(".claude/settings.json")))
	r.Write(".claude/settings.json", string(settings))
	require.Equal(t, hooks.Wiring{File: r.Path(".claude/settings.json")}, inspect())

	r.Write(".claude/settings.local.json", `{"disableAllHooks": true}`)
	require.Contains(t, inspect().Obstacle, "switched off")
}

func FuzzRead(f *testing.F) {
	f.Add(`{"hook_event_name":"PostToolUse","tool_name":"Bash","tool_input":{"command":"ls"},"tool_response":{"stdout":"a"}}`)
	f.Add(`{"hook_event_name":"BeforeTool","tool_name":"complete_task","tool_input":{"result":["a",{"b":"c"}]}}`)
	f.Fuzz(func(t *testing.T, payload string) {
		for _, client := range hooks.Clients() {
			call, _ := hooks.Read(client, strings.NewReader(payload))
			require.True(t, gjson.ValidBytes(call.Reply(hooks.Answer{Block: true, Reason: payload})))
		}
	})
}

func TestInspectReadsAsEachClientDoes(t *testing.T) {
	for _, c := range []struct {
		client                    hooks.Client
		settings, user, own, want string
	}{
		{hooks.Claude, "\ufeff{}", "", "", ""},
		{hooks.Claude, "// ours\n{}", "", "", "has a comment"},
		{hooks.Claude, "{}", "settings.json", `{"disableAllHooks": true}`, "switched off"},
		{hooks.Claude, `{"disableAllHooks": false}`, "settings.json", `{"disableAllHooks": true}`, ""},
		{hooks.Codex, "\ufeff{}", "", "", "has a byte order mark"},
		{hooks.Codex, "{}", "config.toml", "[features]\nhooks = false\n", "switched off"},
		{hooks.Gemini, "// ours\n{}", "", "", ""},
		{hooks.Gemini, "\ufeff{}", "", "", "has a byte order mark"},
		{hooks.Gemini, "{}", ".gemini/settings.json", `{"hooksConfig": {"disabled": ["picket hook gemini"]}}`, "switched off"},
	} {
		r := testkit.NewRepo(t, nil)
		settings, err := c.client.Install([]byte(c.settings))
		require.NoError(t, err)
		r.Write(c.client.SettingsFile(false), string(settings))
		r.Write("elsewhere/"+cmp.Or(c.user, "other"), c.own)
		wiring := c.client.Inspect(r.Dir, func(name string) string {
			return r.Path(map[bool]string{true: "home", false: "elsewhere"}[name == "HOME"])
		})
		require.Contains(t, wiring.Obstacle, c.want, c)
		require.Equal(t, c.want == "", wiring.Obstacle == "", c)
	}
}

func TestAHookWithArgumentsIsOurs(t *testing.T) {
	rest, err := hooks.Claude.Uninstall([]byte(`{"hooks": {"Stop": [{"hooks": [{"command": "picket", "args": ["hook", "claude"]}]}]}}`))
	require.NoError(t, err)
	require.Nil(t, rest)
}

func TestAForkContinuesAConversation(t *testing.T) {
	for source, want := range map[string]bool{"startup": false, "clear": false, "": false, "resume": true, "compact": true, "fork": true} {
		call, err := hooks.Read(hooks.Claude, strings.NewReader(`{"hook_event_name": "SessionStart", "source": "`+source+`"}`))
		require.NoError(t, err)
		require.Equal(t, want, call.Events[0].Resumed, source)
	}
}
