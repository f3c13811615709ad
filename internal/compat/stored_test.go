//go:build unix

package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/testkit"
)

// questions have answers that do not change with the date.
var questions = []string{
	"ledger show --last 0", "ledger verify", "ledger verify .git/ledger.jsonl", "agent list", "task show merged", "task show later",
	"worker status merged", "worker status vetoed", "why HEAD", "mail thread 1",
	"wiki pages", "wiki read concepts/tide", "wiki sources", "wiki fact list", "wiki links concepts/tide",
}

// A workspace is a folder that holds a repository and a home.
type workspace struct {
	t   *testing.T
	dir string
	env []string
}

func (w workspace) sh(script string) []byte {
	w.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = filepath.Join(w.dir, "repo")
	require.NoError(w.t, os.MkdirAll(cmd.Dir, 0o755))
	cmd.Env = append([]string{"PATH=" + filepath.Dir(testkit.Picket(w.t)) + ":" + os.Getenv("PATH"), "HOME=" + w.dir, "PICKET_RESIDENT=0"}, w.env...)
	return output(w.t, cmd)
}

// answers returns what each question prints.
func (w workspace) answers(questions ...string) map[string]any {
	all := map[string]any{}
	for _, q := range questions {
		var answer any
		require.NoError(w.t, json.Unmarshal(w.sh("picket --json "+q), &answer), q)
		all[q] = answer
	}
	return all
}

func recordWorkspace(t *testing.T, dir string) {
	w := workspace{t: t, dir: "/tmp/picket-release"} // The path is stored.
	require.NoError(t, os.Mkdir(w.dir, 0o700))
	defer os.RemoveAll(w.dir)
	w.sh(string(read(t, "testdata", "session.sh")))
	answers, err := json.MarshalIndent(w.answers(questions...), "", " ")
	require.NoError(t, err)
	write(t, dir, "answers.json.gz", answers)
	write(t, dir, "repo.tar.gz", w.sh("rm -rf .git/hooks; tar -c --owner=0 --group=0 --numeric-owner ."))
}

func unpack(t *testing.T, dir string) workspace {
	w := workspace{t: t, dir: testkit.TempDir(t)}
	require.NoError(t, os.Mkdir(filepath.Join(w.dir, "repo"), 0o755))
	tar := exec.Command("tar", "-x", "-C", filepath.Join(w.dir, "repo"))
	tar.Stdin = bytes.NewReader(read(t, dir, "repo.tar.gz"))
	output(t, tar)
	return w
}

// requireWhole asks the release's questions again, and then goes on with its work.
func (w workspace) requireWhole(dir string) {
	var recorded map[string]any
	require.NoError(w.t, json.Unmarshal(read(w.t, dir, "answers.json.gz"), &recorded))
	require.NotEmpty(w.t, recorded)
	for question, want := range recorded {
		requireHolds(w.t, question, want, w.answers(question)[question])
	}
	for script, want := range map[string]string{
		`echo '{"session_id":"s","hook_event_name":"Stop","last_assistant_message":"I created no.go."}' | picket hook claude`: "attempt 2 of 4",
		"picket --as rev mail read":                           "é 潮",
		"picket task claim later":                             "later",
		"picket --json wiki search 潮汐":                        "concepts/tide",
		"picket --json wiki lint || true":                     `"pages"`,
		"picket verify --message - <<E\nAll tests pass.\nE\n": "confirmed",
	} {
		out := string(w.sh(script))
		assert.Contains(w.t, out, want, script)
		assert.NotRegexp(w.t, "raw_snapshot_mutation|unresolved_citation|invalid_data|cross_consistency", out)
	}
	w.sh("picket ledger verify; picket uninstall; test ! -e .claude")
}

// requireHolds allows got to have more fields than want, and nothing else.
func requireHolds(t *testing.T, path string, want, got any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for key, value := range want {
			requireHolds(t, path+"."+key, value, fields[key])
		}
	case []any:
		items, _ := got.([]any)
		require.Len(t, items, len(want), path)
		for i := range want {
			requireHolds(t, fmt.Sprint(path, ".", i), want[i], items[i])
		}
	default:
		if s, ok := want.(string); !ok || !strings.HasPrefix(s, "/tmp/picket-release") {
			assert.Equal(t, want, got, path)
		}
	}
}

func TestStoredWorkspace(t *testing.T) {
	t.Run("SQLite", func(t *testing.T) {
		guard(t, recordWorkspace, func(t *testing.T, dir string) { unpack(t, dir).requireWhole(dir) })
	})
	t.Run("PostgreSQL", func(t *testing.T) { guard(t, recordDatabase, checkDatabase) })
}
