package scope_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/pluginsdk/sentineltest"
	"github.com/picket/picket/sentinels/builtin/internal/scope"
)

var since = time.Date(2026, 1, 10, 12, 0, 0, 0, time.UTC)

func leased(own bool) event.Services {
	return event.Services{Leases: func(_ context.Context, paths []string) ([]event.Lease, error) {
		if !slices.Contains(paths, "pay.go") && !slices.Contains(paths, "/repo/pay.go") {
			return nil, nil
		}
		return []event.Lease{{ID: "lease-1", Path: "pay.go", Holder: "builder", Own: own, Reason: "refunds", Since: since, Expires: since.Add(time.Hour)}}, nil
	}}
}

func TestBeforeAnEdit(t *testing.T) {
	edit := func(w event.Write, own bool) []event.Finding {
		step := &event.Step{Action: event.Edit, Dir: "/repo/cmd", Writes: []event.Write{w}}
		return sentineltest.Run(t, scope.New(), sentineltest.Change{Event: event.Event{Kind: event.BeforeTool, Step: step}, Services: leased(own)})
	}
	got := edit(event.Write{Path: "../pay.go"}, false)
	require.Len(t, got, 1)
	require.Equal(t, event.Block, got[0].Severity)
	require.Equal(t, `pay.go is held by builder for "refunds" until 2026-01-10T13:00:00Z.`, got[0].Message)
	require.Len(t, edit(event.Write{Path: "moved.go", From: "/repo/pay.go", Op: event.Renamed}, false), 1)
	require.Empty(t, edit(event.Write{Path: "../pay.go"}, true))
	require.Empty(t, edit(event.Write{Path: "pay.go"}, false))
}

func TestAtStop(t *testing.T) {
	run := func(command string, after time.Duration) event.Step {
		return event.Step{Action: event.Shell, Command: command, Dir: "/repo", Started: since.Add(after), Outcome: event.Succeeded}
	}
	const write, script = "echo x >> pay.go", "./generate.sh"
	for name, c := range map[string]struct {
		author event.Author
		steps  []event.Step
		want   string // the severities at two stops in a row
	}{
		"a redirection":            {event.Own, []event.Step{run(write, 1)}, "block block "},
		"a script":                 {event.Own, []event.Step{run(script, 1)}, "block block "},
		"before the lease":         {event.Own, []event.Step{run(write, -1), run("cat pay.go", 1)}, ""},
		"a script on either side":  {event.Own, []event.Step{run(script, -1), run(script, 1)}, "warn warn "},
		"the holder's work":        {event.Another, []event.Step{run(script, 1)}, ""},
		"perhaps the holder's":     {event.Uncertain, []event.Step{run(script, 1)}, ""},
		"on top of the holder's":   {event.Uncertain, []event.Step{run(write, 1)}, "block "},
		"a command that never ran": {event.Uncertain, []event.Step{{Action: event.Shell, Command: write, Dir: "/repo", Started: since, Outcome: event.Denied}}, ""},
	} {
		change := sentineltest.Change{
			Before: map[string]string{"pay.go": "a\n"}, After: map[string]string{"pay.go": "b\n", "free.go": "b\n"},
			Authors: map[string]event.Author{"pay.go": c.author}, Steps: c.steps, Store: map[string][]byte{},
			Event: event.Event{Kind: event.Stop, Root: "/repo"}, Services: leased(false),
		}
		got := ""
		for range 2 {
			for _, f := range sentineltest.Run(t, scope.New(), change) {
				got += string(f.Severity) + " "
			}
		}
		require.Equal(t, c.want, got, name)
	}
}

func TestCachesUnderALeaseAreNoEdit(t *testing.T) {
	services := event.Services{Leases: func(_ context.Context, paths []string) (leases []event.Lease, _ error) {
		for _, path := range paths {
			leases = append(leases, event.Lease{Path: path, Holder: "builder", Since: since})
		}
		return leases, nil
	}}
	after := map[string]string{}
	for _, file := range []string{"__pycache__/a.cpython-312.pyc", ".pytest_cache/README.md", "a.egg-info/PKG-INFO", "cache.py", "node_modules/a.js", "node_modules/b.js"} {
		after["src/"+file] = "x\n"
	}
	var got []string
	for _, f := range sentineltest.Run(t, scope.New(), sentineltest.Change{
		After: after, Event: event.Event{Kind: event.Stop, Root: "/repo"}, Services: services,
		Steps: []event.Step{{Action: event.Shell, Command: "./generate.sh; echo x > src/node_modules/b.js", Dir: "/repo", Started: since, Outcome: event.Succeeded}},
	}) {
		got = append(got, f.Path)
	}
	require.Equal(t, []string{"src/cache.py", "src/node_modules/b.js"}, got)
}
