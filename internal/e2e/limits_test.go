//go:build unix

package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity/ledger"
)

// memoryCap is what the runner may hold while it refuses.
const memoryCap = 192 << 20

// endless reads as its text, over and over.
type endless string

func (e endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(e), max(1, len(p)/len(e)))), nil
}

func sized(n int64) io.Reader { return io.LimitReader(endless("x"), n) }

// TestJustPastEachLimit follows docs/limits.md. The limits of plugins and of the wiki are tested in their packages.
func TestJustPastEachLimit(t *testing.T) {
	type setup = func(*project) *exec.Cmd
	x := strings.Repeat
	piped := func(input io.Reader, args ...string) setup {
		return func(p *project) *exec.Cmd { return p.given(input, args...) }
	}
	typed := func(args ...string) setup { return piped(nil, args...) }
	saved := func(path, content string, args ...string) setup {
		return func(p *project) *exec.Cmd { p.Write(path, content); return p.given(nil, args...) }
	}
	sparse := func(path string, size int64, args ...string) setup {
		return func(p *project) *exec.Cmd {
			p.Write(path, "")
			require.NoError(p.t, os.Truncate(p.Path(path), size))
			return p.given(nil, args...)
		}
	}
	policy := func(content string) setup { return saved("picket.yaml", content, "verify") }
	plan := func(content string) setup { return saved("plan.yaml", content, "task", "load", "plan.yaml") }
	shell := func(line string) setup {
		return func(p *project) *exec.Cmd { return p.hook(shellCall("PreToolUse", "call", line)) }
	}
	const tooComplex = "over 1 MiB, 500 levels deep or 5,000 commands long"
	aliases := "sentinels:\n  stuck:\n    a: &a [x, x, x, x, x, x, x, x]\n"
	for _, pair := range []string{"ab", "bc", "cd", "de", "ef"} {
		aliases += "    " + pair[1:] + ": &" + pair[1:] + " [" + x("*"+pair[:1]+", ", 8) + "]\n"
	}

	m := newMeter(t)
	for name, c := range map[string]struct {
		command setup
		status  int
		want    string
	}{
		"message":            {piped(sized(16<<20+1), "claims", "-"), 2, "over the limit of 16 MiB"},
		"endless message":    {piped(endless("I updated a.go.\n"), "verify", "--message", "-"), 2, "over the limit of 16 MiB"},
		"unread message":     {piped(sized(256<<10+1), "verify", "--message", "-"), 0, "over the limit of 256 KiB"},
		"unread claims":      {piped(sized(256<<10+1), "claims", "-"), 0, "over the limit of 256 KiB"},
		"claims":             {piped(strings.NewReader(numbered(201, "I created `f#.go`.\n\n")), "verify", "--message", "-"), 1, "only the first 200 claims"},
		"links":              {piped(strings.NewReader(x("[a](", 60_000)+"\n\nI updated a.go."), "claims", "-"), 0, "file_modified a.go"},
		"cells":              {piped(strings.NewReader(x("a|", 2000)+"\n"+x("-|", 2000)+"\n"+x("x\n", 20_000)+"\nI updated a.go."), "claims", "-"), 0, "file_modified a.go"},
		"endless patch":      {piped(endless("+a\n"), "verify", "--patch", "-"), 2, "over the limit of 16 MiB"},
		"endless line":       {piped(endless("\x00"), "audit", "-"), 2, "a line is over the limit of 256 MiB"},
		"endless transcript": {piped(endless("{}\n"), "audit", "-"), 2, "not a transcript"},
		"endless blank":      {piped(endless("\n"), "verify", "--transcript", "-"), 2, "not a transcript"},
		"endless ledger":     {piped(endless("x"), "ledger", "verify", "-"), 2, "a line is over 2097152 bytes"},
		"endless checkpoint": {piped(endless("x"), "ledger", "verify", "--checkpoint", "-"), 2, "over the limit of 16 MiB"},

		"payload":         {piped(sized(32<<20+1), "hook", "claude"), 0, "over the limit of 32 MiB"},
		"endless payload": {piped(endless("["), "hook", "claude"), 0, "over the limit of 32 MiB"},
		"deep payload":    {piped(strings.NewReader(x(`{"a":`, 10_001)+"1"+x("}", 10_001)), "hook", "claude"), 0, "nests over 10,000"},
		"long line":       {shell("echo " + x("x", 1<<20-4)), 0, tooComplex},
		"deep line":       {shell(x("( ", 501) + "ls" + x(" )", 501)), 0, tooComplex},
		"many parts":      {shell("echo " + x("$a", 50_000)), 0, tooComplex},
		"expansion":       {shell("a='" + x("x ", 2000) + "'; echo " + x("$a ", 50_000)), 0, tooComplex},
		"many variables":  {shell("echo " + x("$a ", 50_001)), 0, tooComplex},
		"many commands":   {shell(x("ls;", 5001)), 0, tooComplex},

		"policy":         {policy(x("#", 1<<20+1)), 2, "over the limit of 1 MiB"},
		"deep policy":    {policy("sentinels: {stuck: {a: " + x("[", 63) + x("]", 63) + "}}"), 2, "nests deeper than 64"},
		"policy aliases": {policy(aliases), 2, "over 200000 values"},
		"policy keys":    {policy("checks:\n" + numbered(2001, "  c#: ls\n")), 2, "over the limit of 2000 keys"},
		"check time":     {policy("check_timeout: 9m1s"), 2, "at most 9m"},
		"settings":       {sparse(".claude/settings.json", 4<<20+1, "init", "--client", "claude"), 2, "over the limit of 4 MiB"},
		"sentinel name":  {typed("sentinel", "add", x("x", 65), "--", "true"), 2, "up to 64 letters"},

		"plan":         {plan(x("#", 1<<20+1)), 2, "over the limit of 1 MiB"},
		"endless plan": {piped(endless("- a\n"), "task", "load", "-"), 2, "over the limit"},
		"title":        {typed("task", "add", x("x", 1001)), 2, "up to 1,000 bytes"},
		"brief":        {plan("tasks: [{id: a, title: a, brief: " + x("x", 256<<10+1) + "}]"), 2, "over the limit of 256 KiB"},
		"mail":         {typed("mail", "send", "owner", x("x", 64<<10)), 2, "over the limit of 64 KiB"},
		"mail type":    {typed("mail", "send", "owner", "hi", "--type", x("x", 101)), 2, "up to 100 bytes"},
		"permission":   {typed("permission", "ask", x("x", 4001)), 2, "up to 4,000 bytes"},
		"inbox":        {sparse(".worker-state/messages/owner.jsonl", 64<<20+1, "mail", "read"), 0, "over the limit of 64 MiB"},

		"glob":           {typed("lock", "acquire", x("x", 1025)), 2, "longer than 1024 bytes"},
		"glob braces":    {typed("lock", "acquire", "{"+numbered(128, "a#,")+"b}"), 2, "more than 128 alternatives"},
		"glob wildcards": {typed("lock", "acquire", x("?a", 33)), 2, "more than 32 wildcards"},
		"glob tail":      {typed("lock", "acquire", "*"+x("x", 129)), 2, "more than 128 bytes follow"},
		"lease":          {typed(strings.Fields("lock acquire " + numbered(1001, "f# "))...), 2, "over the limit of 1000"},

		"page":           {piped(sized(4<<20+1), "wiki", "--root", ".", "write", "a"), 2, "4 MiB"},
		"endless page":   {piped(endless("x"), "wiki", "--root", ".", "write", "a"), 2, "limit"},
		"source":         {sparse("a.txt", 50<<20+1, "wiki", "--root", ".", "ingest", "a.txt"), 2, "50 MiB"},
		"endless source": {piped(endless("x"), "wiki", "check-claim", "--source", "-", "It is."), 2, "limit"},
	} {
		t.Run(name, func(t *testing.T) {
			r := m.run(t, c.command(newProject(t, 1, "PICKET_RESIDENT=0")))
			require.Contains(t, r.output, c.want)
			require.Equal(t, c.status, r.status, r.output)
			require.Less(t, r.peak, int64(memoryCap))
			t.Logf("%d MiB", r.peak>>20)
		})
	}
}

func TestLimitsThatNoCommandReaches(t *testing.T) {
	ws, actor := newProject(t, 1).open()
	_, err := ws.Ledger.Append(t.Context(), actor, ledger.Record{Kind: "note", Data: strings.Repeat("x", 1<<20)})
	require.ErrorContains(t, err, "over the limit of 1048576")

	depth := 0
	for err = nil; err == nil; depth++ {
		actor, err = ws.Identity.Delegate(t.Context(), actor, identity.Grant{Name: fmt.Sprint("a", depth), Role: identity.Orchestrator})
	}
	require.ErrorContains(t, err, "more than 32 agents deep")
	require.InDelta(t, 32, depth, 1)
}
