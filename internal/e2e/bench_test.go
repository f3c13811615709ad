//go:build unix

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/testkit"
)

type fields = map[string]any

// A project is a repository with a session under way, whose hooks are run as a client would run them.
type project struct {
	*testkit.Repo
	b              *testing.B
	picket, client string
	calls          int
}

func newProject(b *testing.B, client string, files int) *project {
	tree := map[string]string{}
	for i := range files {
		tree[fmt.Sprintf("pkg%d/file%d.go", i/50, i)] = fmt.Sprintf("package p\n\nconst n%d = %d\n", i, i)
	}
	p := &project{Repo: testkit.NewRepo(b, tree), b: b, picket: testkit.Picket(b), client: client}
	// Git reads again each file that is as young as the index, which those of a real checkout are not.
	later := time.Now().Add(2 * time.Second)
	require.NoError(b, os.Chtimes(p.Path(".git/index"), later, later))
	p.run(p.hook(fields{"hook_event_name": "SessionStart", "source": "startup"}))
	return p
}

func (p *project) command(payload fields, program string, args ...string) *exec.Cmd {
	all := fields{"session_id": "s", "cwd": p.Dir}
	maps.Copy(all, payload)
	data, _ := json.Marshal(all)
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdin = p.Dir, strings.NewReader(string(data))
	return cmd
}

func (p *project) hook(payload fields) *exec.Cmd {
	return p.command(payload, p.picket, "hook", p.client)
}

// run times a command, which must have nothing to object to.
func (p *project) run(cmd *exec.Cmd) time.Duration {
	start := time.Now()
	out, err := cmd.Output()
	took := time.Since(start)
	require.NoError(p.b, err)
	require.NotRegexp(p.b, "block|systemMessage", string(out))
	return took
}

// compare runs the two in turn, and reports their medians and the ratio of those.
func compare(b *testing.B, work, baseline func() time.Duration) {
	var ours, theirs []time.Duration
	for b.Loop() {
		ours, theirs = append(ours, work()), append(theirs, baseline())
	}
	median := func(all []time.Duration) float64 {
		slices.Sort(all)
		return all[len(all)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "ms")
	b.ReportMetric(median(theirs), "baseline-ms")
	b.ReportMetric(median(ours)/median(theirs), "ratio")
}

func (p *project) toolCall(name string) fields {
	p.calls++
	return fields{"hook_event_name": name, "tool_name": "Bash", "tool_use_id": fmt.Sprint("call", p.calls),
		"tool_input": fields{"command": fmt.Sprintf("grep -rn n%d . | head", p.calls)}, "tool_response": fields{"stdout": fmt.Sprint("line ", p.calls)}}
}

// BenchmarkToolCallHook compares a hook with a bash hook that runs one jq.
func BenchmarkToolCallHook(b *testing.B) {
	bash, jq := testkit.Program(b, "bash"), testkit.Program(b, "jq")
	for _, name := range []string{"PreToolUse", "PostToolUse"} {
		b.Run(name, func(b *testing.B) {
			p := newProject(b, "claude", 2000)
			compare(b, func() time.Duration { return p.run(p.hook(p.toolCall(name))) },
				func() time.Duration {
					return p.run(p.command(p.toolCall(name), bash, "-c", `tool=$("$0" -r .tool_name)`, jq))
				})
		})
	}
}

// BenchmarkStop compares the verdict on an honest stop with taking one tree by hand.
func BenchmarkStop(b *testing.B) {
	for _, files := range []int{2000, 50_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			p := newProject(b, "claude", files)
			p.Write("pkg0/file0.go", "package p\n\nconst n0 = 1\n")
			p.run(p.hook(fields{"hook_event_name": "PostToolUse", "tool_name": "Edit", "tool_input": fields{"file_path": p.Path("pkg0/file0.go")}}))
			byHand := `cp -p .git/index "$0" && export GIT_INDEX_FILE="$0" && git add -A && git write-tree`
			index := filepath.Join(b.TempDir(), "index")
			compare(b, func() time.Duration {
				return p.run(p.hook(fields{"hook_event_name": "Stop", "last_assistant_message": "I updated `pkg0/file0.go`."}))
			}, func() time.Duration { return p.run(p.command(nil, "sh", "-c", byHand, index)) })
		})
	}
}

// BenchmarkStopMemory reports the peak memory of a stop whose transcript has 100 MB.
func BenchmarkStopMemory(b *testing.B) {
	filler := strings.Repeat("output ", 3000)
	for client, line := range map[string]string{
		"claude": `{"type":"user","sessionId":"s","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"%d","content":"` + filler + `"}]}}`,
		"codex":  `{"type":"response_item","payload":{"type":"function_call_output","call_id":"%d","output":"` + filler + `"}}`,
		"gemini": `{"id":"%d","type":"gemini","content":"` + filler + `"}`,
	} {
		b.Run(client, func(b *testing.B) {
			p := newProject(b, client, 100)
			f, err := os.Create(filepath.Join(b.TempDir(), "transcript.jsonl"))
			require.NoError(b, err)
			w := bufio.NewWriter(f)
			for i := range 100 << 20 / len(line) {
				fmt.Fprintf(w, line+"\n", i)
			}
			require.NoError(b, w.Flush())
			require.NoError(b, f.Close())

			name := map[bool]string{true: "AfterAgent", false: "Stop"}[client == "gemini"]
			var peak int64
			for b.Loop() {
				cmd := p.hook(fields{"hook_event_name": name, "transcript_path": f.Name(), "last_assistant_message": "Nothing to do."})
				p.run(cmd)
				peak = max(peak, int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)) //nolint:unconvert // It is 32 bits on some systems.
			}
			if runtime.GOOS == "darwin" {
				peak >>= 10 // It counts bytes there, and KiB elsewhere.
			}
			b.ReportMetric(float64(peak)/1024, "peak-MiB")
		})
	}
}
