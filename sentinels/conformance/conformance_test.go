package conformance_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/pluginsdk"
	"github.com/picket/picket/sentinels"
	"github.com/picket/picket/sentinels/builtin"
	"github.com/picket/picket/sentinels/conformance"
)

func Example() {
	// It hides the reason that a service failed, so the host cannot tell a skip from a fault.
	careless := &pluginsdk.Sentinel{Name: "careless", Run: func(ctx context.Context, p *pluginsdk.Pass) error {
		if _, err := p.Changes(ctx); err != nil {
			return errors.New("no changes")
		}
		return nil
	}}
	plugin := sentinels.Plugin{Name: "ours", Sentinels: []*pluginsdk.Sentinel{careless}}
	report, _ := conformance.Run(context.Background(), plugin, sentinels.Options{})
	for _, check := range report.Checks {
		if !check.OK {
			fmt.Printf("%s: %v\n", check.Name, check.Faults)
		}
	}
	// Output: does without services that are unavailable: [sentinel careless failed (error): no changes]
}

func conforms(t *testing.T, plugin sentinels.Plugin) {
	report, err := conformance.Run(t.Context(), plugin, sentinels.Options{Timeout: time.Minute})
	require.NoError(t, err)
	for _, check := range report.Checks {
		require.Empty(t, check.Faults, check.Name)
	}
	require.True(t, report.OK)
}

func TestTheBuiltInSentinelsConform(t *testing.T) {
	conforms(t, sentinels.Plugin{Name: "builtin", Sentinels: builtin.All()})
}

func TestTheExamplesConformAndFindWhatTheySay(t *testing.T) {
	examples := filepath.Join(testkit.Root(t), "examples")
	finds := func(t *testing.T, command []string, path, source, settings string, want event.Severity) {
		plugin := sentinels.Plugin{Name: "example", Command: command}
		conforms(t, plugin)
		host, err := sentinels.New(sentinels.Config{Plugins: []sentinels.Plugin{plugin}})
		require.NoError(t, err)
		defer host.Close()
		result, err := host.Handle(t.Context(), event.Event{Kind: event.Stop}, event.Services{
			Changes: func(context.Context, event.Span) ([]event.Change, error) {
				return []event.Change{{Path: path, Author: event.Own, Hunks: []event.Hunk{{Added: []event.Line{{Number: 2, Text: source}}}}}}, nil
			},
			File: func(context.Context, event.Side, string) ([]byte, error) { return []byte("try: f()\n" + source), nil },
		}, sentinels.Policy{Sentinels: map[string]sentinels.Options{"example": {Settings: []byte(settings), Timeout: time.Minute}}})
		require.NoError(t, err)
		require.Empty(t, result.Faults)
		require.Len(t, result.Findings, 1)
		f := result.Findings[0]
		require.Equal(t, []any{"example", path, 2, want}, []any{f.Sentinel, f.Path, f.Line, f.Severity})
	}
	t.Run("go", func(t *testing.T) {
		program := filepath.Join(t.TempDir(), "plugin")
		out, err := exec.Command("go", "build", "-o", program, filepath.Join(examples, "sentinel-go")).CombinedOutput()
		require.NoError(t, err, "%s", out)
		finds(t, []string{program}, "a.rs", "  dbg!(x);", `{"call": "dbg!("}`, event.Block)
	})
	t.Run("python", func(t *testing.T) {
		finds(t, []string{testkit.Python(t), filepath.Join(examples, "sentinel-python", "sentinel.py")}, "a.py", "except: pass", `{"block": false}`, event.Warn)
	})
}

func TestWhatIsNoPluginFailsTheFirstCheck(t *testing.T) {
	typo := &pluginsdk.Sentinel{Name: "typo", On: []event.Kind{"Stop"}, Run: func(context.Context, *pluginsdk.Pass) error { return nil }}
	for want, plugin := range map[string]sentinels.Plugin{
		"before the handshake": {Name: "a", Command: []string{testkit.Program(t, "true")}},
		`the event "Stop"`:     {Name: "a", Sentinels: []*pluginsdk.Sentinel{typo}},
	} {
		report, err := conformance.Run(t.Context(), plugin, sentinels.Options{})
		require.NoError(t, err)
		require.False(t, report.OK)
		require.Len(t, report.Checks, 1)
		require.ErrorContains(t, report.Checks[0].Faults[0], want)
	}
}
