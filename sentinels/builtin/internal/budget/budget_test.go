package budget_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/pluginsdk/sentineltest"
	"github.com/picket/picket/sentinels/builtin/internal/budget"
)

var now = time.Date(2026, 1, 10, 12, 0, 0, 0, time.UTC)

func try(t *testing.T, kind event.Kind, settings string, u event.Usage, store map[string][]byte) (string, error) {
	result := sentineltest.Try(t, budget.New(), sentineltest.Change{
		Event: event.Event{Kind: kind, Time: now, Session: "s"}, Settings: json.RawMessage(settings), Store: store,
		Services: event.Services{Usage: func(context.Context) (event.Usage, error) { return u, nil }},
	})
	var found []string
	for _, f := range result.Findings {
		require.Equal(t, f.Severity == event.Block, f.Halt)
		found = append(found, string(f.Severity)+" "+f.Rule)
	}
	return strings.Join(found, ", "), result.Err
}

func TestLimits(t *testing.T) {
	spent := event.Usage{
		Calls: map[event.Action]int{event.Shell: 6, event.Read: 4}, Started: now.Add(-time.Hour),
		InputTokens: 900_000, CachedTokens: 5_000_000, OutputTokens: 100_000,
	}
	for _, c := range []struct {
		kind           event.Kind
		settings, want string
	}{
		{event.BeforeTool, `{}`, ""},
		{event.AfterTool, `{}`, ""},
		{event.BeforeTool, `{"max_calls": 9}`, "block calls"},
		{event.BeforeTool, `{"max_calls": 10}`, ""},
		{event.AfterTool, `{"max_calls": 12}`, "warn calls"},
		{event.AfterTool, `{"max_calls": 13}`, ""},
		{event.Stop, `{"max_calls": 9}`, "warn calls"},
		{event.BeforeTool, `{"max_tokens": 999999}`, "block tokens"},
		{event.BeforeTool, `{"max_tokens": 1000000}`, ""},
		{event.BeforeTool, `{"max_time": "59m"}`, "block time"},
		{event.BeforeTool, `{"max_time": "61m"}`, ""},
		{event.BeforeTool, `{"max_cost": 2.9, "costs": {"shell": 0.5}}`, "block cost"},
		{event.BeforeTool, `{"max_cost": 2.9, "costs": {"read": 0.5}}`, ""},
		{event.BeforeTool, `{"max_cost": 5.6, "prices": {"input": 3, "cached": 0.3, "output": 15}}`, "block cost"},
		{event.BeforeTool, `{"max_cost": 5.8, "prices": {"input": 3, "cached": 0.3, "output": 15}}`, ""},
	} {
		got, err := try(t, c.kind, c.settings, spent, nil)
		require.NoError(t, err)
		require.Equal(t, c.want, got, "%s %s", c.kind, c.settings)
	}
}

func TestALongContextIsMentionedOnceUntilItIsCompacted(t *testing.T) {
	store := map[string][]byte{}
	for _, c := range []struct {
		tokens, window int64
		want           string
	}{{149_000, 0, ""}, {150_000, 0, "warn context"}, {170_000, 0, ""}, {30_000, 0, ""}, {96_000, 128_000, "warn context"}} {
		got, err := try(t, event.AfterTool, `{}`, event.Usage{ContextTokens: c.tokens, ContextWindow: c.window}, store)
		require.NoError(t, err)
		require.Equal(t, c.want, got, c.tokens)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for settings, want := range map[string]string{
		`{"costs": {"bash": 1}}`: `"bash" is not shell`, `{"max_calls": -1}`: "negative", `{"warn_at": 80}`: "warn_at",
		`{"max_time": "soon"}`: "soon", `{"max_call": 3}`: "max_call",
	} {
		_, err := try(t, event.AfterTool, settings, event.Usage{}, nil)
		require.ErrorContains(t, err, want)
	}
}
