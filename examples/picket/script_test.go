package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/picket/picket/internal/testkit"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"picket": main}) }

// TestScripts runs the sessions in testdata/script. Each starts in a folder with its files,
// a home of its own and, on PATH, picket and the system's programs but no agent client.
func TestScripts(t *testing.T) { runScripts(t, "", "") }

func TestScriptsWithoutTheResidentHost(t *testing.T) { runScripts(t, "picket hook", "0") }

// runScripts runs those that contain a text, with a value for PICKET_RESIDENT.
func runScripts(t *testing.T, text, resident string) {
	t.Parallel()
	files, err := filepath.Glob("testdata/script/*.txtar")
	require.NoError(t, err)
	files = slices.DeleteFunc(files, func(file string) bool {
		script, err := os.ReadFile(file)
		return err == nil && !strings.Contains(string(script), text)
	})
	testscript.Run(t, scriptParams(t, files, resident))
}

func scriptParams(t *testing.T, files []string, resident string) testscript.Params {
	git := testkit.Program(t, "git")
	return testscript.Params{
		Files:               files,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			home := t.TempDir()
			picket, _, _ := strings.Cut(env.Getenv("PATH"), string(os.PathListSeparator))
			env.Setenv("HOME", home)
			env.Setenv("TMPDIR", t.TempDir())
			env.Setenv("PATH", strings.Join([]string{picket, home, "/usr/bin", "/bin"}, string(os.PathListSeparator)))
			env.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(env.WorkDir))
			env.Setenv("PICKET_RESIDENT", resident)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			if err := os.Symlink(git, filepath.Join(home, "git")); err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(home, ".gitconfig"),
				[]byte("[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n"), 0o644)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"repo": repo, "exits": exits, "json": jsonField, "keep": keep},
	}
}

// repo makes the current folder a repository, with its files in the first commit.
func repo(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.Exec("git", "init", "-q"))
	ts.Check(ts.Exec("git", "add", "-A"))
	ts.Check(ts.Exec("git", "commit", "-q", "--allow-empty", "-m", "Start"))
}

// exits STATUS COMMAND... runs a command that must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("sh", append([]string{"-c", `want=$1; shift; "$@"; got=$?; [ $got = $want ] || { echo "exit status $got" >&2; exit 1; }`, "sh"}, args...)...))
}

// json PATH VALUE compares a field of the last command's output, by its gjson path.
func jsonField(ts *testscript.TestScript, negated bool, args []string) {
	out := ts.ReadFile("stdout")
	if got := gjson.Get(gjson.Get(out, "@ugly").Raw, args[0]); !gjson.Valid(out) || (got.Exists() && got.String() == args[1]) == negated {
		ts.Fatalf("%s is %q", args[0], got)
	}
}

// keep NAME PATH puts a field of the last command's output in a variable.
func keep(ts *testscript.TestScript, _ bool, args []string) {
	value := gjson.Get(ts.ReadFile("stdout"), args[1])
	if !value.Exists() {
		ts.Fatalf("there is no %s", args[1])
	}
	ts.Setenv(args[0], value.String())
}
