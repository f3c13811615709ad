//go:build linux || darwin

package identity_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/identity"
	"github.com/picket/picket/internal/proctree"
	"github.com/picket/picket/internal/store/sqlite"
)

// TestMain lets the test binary stand in for the programs of a real process tree, by the name it is run under.
func TestMain(m *testing.M) {
	ctx, args := context.Background(), append(os.Args[1:], "", "", "")
	registry := func() *identity.Registry {
		dir := os.Getenv("STATE")
		return must(identity.New(ctx, must(sqlite.Open(dir+"/state.db")), identity.Config{KeyDir: dir}))
	}
	switch filepath.Base(os.Args[0]) {
	case "claude", "codex", "gemini", "harness":
		for _, line := range os.Args[1:] {
			cmd := exec.Command("sh", "-c", line+"\ntrue")
			cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
			must(0, cmd.Run())
		}
	case "hook":
		must(registry().Hooked(ctx, identity.Session{Client: args[0], ID: args[1], Subagent: args[2]}, args[3]))
	case "who":
		r := registry()
		var chain []string
		for _, a := range must(r.Lineage(ctx, must(r.Current(ctx)).Name())) {
			chain = append(chain, map[bool]string{true: a.Name, false: a.Session + a.Subagent}[a.Client == ""])
		}
		fmt.Println(strings.Join(chain, "<"))
	case "detached": // It waits until its shell has gone, so that it has no bound ancestor.
		for launcher := true; launcher; {
			_, launcher = proctree.Launcher(os.Getpid(), "gemini")
		}
	case "credential":
		r := registry()
		fmt.Println(must(r.Delegate(ctx, must(r.Owner(ctx)), identity.Grant{Name: "builder", Role: identity.Worker})).Credential())
	default:
		m.Run()
	}
}

func TestCurrent(t *testing.T) {
	bin := t.TempDir()
	for _, name := range []string{"claude", "codex", "gemini", "harness", "hook", "who", "detached", "credential"} {
		require.NoError(t, os.Symlink(must(os.Executable()), filepath.Join(bin, name)))
	}
	for name, c := range map[string]struct{ script, want string }{
		"the person":          {`who`, "owner"},
		"an agent's shell":    {`claude 'env sh -c "hook claude s1; true"' 'sh -c "who; true"'; who`, "s1<owner owner"},
		"a piped payload":     {`harness 'hook claude s1' who`, "owner"},
		"a later session":     {`claude 'hook claude s1' 'hook claude s2' who 'CLAUDE_CODE_SESSION_ID=s1 who'`, "s2<owner s1<owner"},
		"parallel sub-agents": {`claude 'hook claude s1 a "who one"' 'hook claude s1 b "who two"' 'hook claude s1' 'who one' 'who two'`, "s1a<s1<owner s1b<s1<owner"},
		"an idle sub-agent":   {`claude 'hook claude s1' 'hook claude s1 a' who`, "s1<owner"},
		"a client in a shell": {`claude 'hook claude s1' 'codex "hook codex s2" who' who`, "s2<s1<owner s1<owner"},
		"a credential": {
			`PICKET_AGENT=$(credential) claude 'hook claude s1' who 'PICKET_AGENT= who' 'hook claude s1 a who' 'PICKET_AGENT= who'`,
			"builder<owner builder<owner s1a<builder<owner",
		},
		"a detached command": {`gemini 'hook gemini s1' '(export GEMINI_CLI=1; sh -c "detached; who" &) | cat'`, "s1<owner"},
		"a client that ended": {
			`claude 'hook claude s1'; CLAUDE_CODE_SESSION_ID=s1 who; CLAUDE_CODE_SESSION_ID=s9 who; gemini 'hook gemini s2'; GEMINI_CLI=1 who`, "s1<owner owner owner",
		},
		"a bare name": {`PICKET_AGENT=owner who 2>&1 | grep -o 'proves nothing'`, "proves nothing"},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), "sh", "-c", c.script)
			cmd.Env = []string{"PATH=" + bin + ":/usr/bin:/bin", "STATE=" + t.TempDir(), "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + t.TempDir()}
			out, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s", out)
			require.Equal(t, c.want, strings.Join(strings.Fields(string(out)), " "))
		})
	}
}
