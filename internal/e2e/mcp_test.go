package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/picket/picket/internal/rig"
)

func TestMCPActsAsTheHookedAgent(t *testing.T) {
	for _, client := range rig.Clients() {
		t.Run(client, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Init(client)
			model := r.Play(rig.Script{Steps: []rig.Step{
				{MCP: "acquire_lease", Input: map[string]any{"paths": []string{"src/**"}}},
				{MCP: "check_work", Input: map[string]any{"message": "I modified src/calc.js."}},
				{Say: "There is nothing to report."},
			}})
			r.Prompt(client, "Look around.", map[string][]string{"claude": {"mcp__picket"}}[client]...)

			require.Contains(t, strings.Join(model.Seen(), "\n"), "src/calc.js is unchanged since this session started")
			require.Empty(t, model.Refusals())
			status := gjson.Parse(r.Picket("status", "--json"))
			require.Regexp(t, "^"+client, status.Get("last.agent").Str)
			require.Equal(t, status.Get("last.agent").Str, status.Get("leases.0.holder").Str)
		})
	}
}

func TestMCPWithTheInspector(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	inspect := func(args ...string) gjson.Result {
		result := r.Exec("mcp-inspector", append([]string{"--cli", "picket", "mcp", "--method"}, args...)...)
		require.Zero(t, result.Status, result.Stderr)
		return gjson.Parse(result.Stdout)
	}
	require.True(t, inspect("tools/list").Get(`tools.#(name=="check_work").outputSchema`).Exists())
	checked := inspect("tools/call", "--tool-name", "check_work", "--tool-arg", "message=I deleted test.sh.")
	require.Contains(t, checked.Get("structuredContent.findings.0").Str, "test.sh still exists", checked.Raw)
}
