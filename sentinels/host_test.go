//go:build unix

package sentinels_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/pluginsdk"
	"github.com/picket/picket/sentinels"
)

func reports(findings ...event.Finding) runFunc {
	return func(_ context.Context, p *pluginsdk.Pass) error {
		for _, f := range findings {
			p.Report(f)
		}
		p.AddContext("read this")
		return nil
	}
}

func summary(findings []event.Finding) (lines []string) {
	for _, f := range findings {
		lines = append(lines, fmt.Sprint(f.Sentinel, " ", f.Severity, " ", f.Path))
	}
	return lines
}

func TestPolicy(t *testing.T) {
	host := open(t, sentinels.Config{}, code(sentinel("s", reports(
		event.Finding{Rule: "b", Path: "src/x.go", Severity: event.Block, Message: "m"},
		event.Finding{Rule: "a", Path: "docs/x.md", Message: "m"},
		event.Finding{Rule: "a", Message: "m"},
	))))
	type rules = map[string]sentinels.Rule
	for _, c := range []struct {
		options sentinels.Options
		want    []string
	}{
		{sentinels.Options{}, []string{"s warn ", "s warn docs/x.md", "s block src/x.go"}},
		{sentinels.Options{Off: true}, nil},
		{sentinels.Options{Rules: rules{"a": {Off: true}, "b": {Severity: event.Note}}}, []string{"s note src/x.go"}},
		{sentinels.Options{Rules: rules{"a": {Paths: []string{"src"}}}}, []string{"s warn ", "s block src/x.go"}},
		{sentinels.Options{Paths: []string{"!**/*.go"}}, []string{"s warn ", "s warn docs/x.md"}},
	} {
		require.Equal(t, c.want, summary(handle(t, host, stop, options("s", c.options)).Findings))
	}
	require.Equal(t, []string{"read this"}, handle(t, host, stop, sentinels.Policy{}).Context)
	shadow := handle(t, host, stop, sentinels.Policy{Shadow: true})
	require.Equal(t, []int{0, 0, 3}, []int{len(shadow.Findings), len(shadow.Context), len(shadow.Shadowed)})

	for want, o := range map[string]sentinels.Options{
		"not a valid glob": {Paths: []string{"["}}, "not a JSON object": {Settings: []byte("[]")}, `"error"`: {Rules: rules{"a": {Severity: "error"}}},
	} {
		_, err := host.Handle(t.Context(), stop, event.Services{}, options("s", o))
		require.ErrorContains(t, err, want)
	}
}

func TestAFaultBlocksAMergeButNotAStop(t *testing.T) {
	host := open(t, sentinels.Config{}, sentinels.Plugin{Name: "gone", Command: []string{"./no-such-file"}})
	result := handle(t, host, stop, sentinels.Policy{})
	require.ErrorContains(t, result.Faults[0], "./no-such-file does not exist")
	require.False(t, result.Blocks())
	require.True(t, handle(t, host, event.Event{Kind: event.BeforeMerge}, sentinels.Policy{}).Blocks())
}

func TestSentinelsRunSideBySideAndReportInOrder(t *testing.T) {
	secondDone := make(chan struct{})
	host := open(t, sentinels.Config{}, code(
		sentinel("z", func(ctx context.Context, p *pluginsdk.Pass) error { <-secondDone; return misbehave("good")(ctx, p) }),
		sentinel("a", func(ctx context.Context, p *pluginsdk.Pass) error {
			defer close(secondDone)
			return misbehave("good")(ctx, p)
		}),
	))
	require.Equal(t, []string{"z warn ", "a warn "}, summary(handle(t, host, stop, sentinels.Policy{}).Findings))
}

func TestASentinelHasTheTimeThatItDeclares(t *testing.T) {
	for want, c := range map[string]struct{ declared, policy time.Duration }{
		"5s": {}, "30s": {declared: 30 * time.Second}, "1m0s": {declared: time.Hour}, "1s": {30 * time.Second, time.Second}, "2m0s": {0, 2 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := sentinel("s", func(ctx context.Context, _ *pluginsdk.Pass) error { <-ctx.Done(); return ctx.Err() })
			s.Timeout = c.declared
			result := handle(t, open(t, sentinels.Config{}, code(s)), stop, options("s", sentinels.Options{Timeout: c.policy}))
			require.ErrorContains(t, result.Faults[0], "did not finish within "+want)
		})
	}
}

func TestTheHostsWorkIsSharedAndDoesNotCountAgainstASentinel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		asks := func(ctx context.Context, p *pluginsdk.Pass) error { _, err := p.Claims(ctx); return err }
		lacks := func(ctx context.Context, p *pluginsdk.Pass) error { _, err := p.Git(ctx); return err }
		host := open(t, sentinels.Config{}, code(sentinel("a", asks), sentinel("b", asks), sentinel("c", lacks)))
		var calls atomic.Int32
		result, err := host.Handle(t.Context(), stop, event.Services{Claims: func(context.Context) ([]event.Claim, error) {
			calls.Add(1)
			<-time.After(time.Minute) // on synctest's clock
			return nil, nil
		}}, sentinels.Policy{})
		require.NoError(t, err)
		require.Empty(t, result.Faults)
		require.EqualValues(t, 1, calls.Load())
		require.Equal(t, []sentinels.Run{
			{Sentinel: "a", Waited: time.Minute}, {Sentinel: "b", Waited: time.Minute}, {Sentinel: "c", Skipped: "git: unavailable"},
		}, result.Runs)
	})
}

func TestASentinelThatAsksForEverTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := open(t, sentinels.Config{}, code(sentinel("s", func(ctx context.Context, p *pluginsdk.Pass) (err error) {
			for err == nil {
				err = p.Get(ctx, "key", nil)
			}
			return err
		})))
		result, err := host.Handle(t.Context(), stop, event.Services{Get: func(ctx context.Context, _, _ string) ([]byte, error) {
			select {
			case <-time.After(time.Second): // on synctest's clock
			case <-ctx.Done():
			}
			return nil, nil
		}}, sentinels.Policy{})
		require.NoError(t, err)
		require.Equal(t, sentinels.FaultTimeout, result.Faults[0].Kind)
	})
}

func TestTheFileServiceStaysInsideTheRepository(t *testing.T) {
	var asked []string
	host := open(t, sentinels.Config{}, code(sentinel("s", func(ctx context.Context, p *pluginsdk.Pass) error {
		for _, path := range []string{"../x", "/x", "a/../../x", ".git/config", "sub/.GIT/x", "a\x00"} {
			if _, err := p.File(ctx, event.After, path); !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("%q was not refused", path)
			}
		}
		_, err := p.File(ctx, event.After, "./a/../.github/x")
		return err
	})))
	result, err := host.Handle(t.Context(), stop, event.Services{File: func(_ context.Context, _ event.Side, path string) ([]byte, error) {
		asked = append(asked, path)
		return nil, nil
	}}, sentinels.Policy{})
	require.NoError(t, err)
	require.Empty(t, result.Faults)
	require.Equal(t, []string{".github/x"}, asked)
}

func TestPluginsAreSwappedWhileEventsFlow(t *testing.T) {
	seen := filepath.Join(t.TempDir(), "pids")
	host := open(t, sentinels.Config{}, actor("steady", "good", seen))
	var wg sync.WaitGroup
	var done atomic.Bool
	for range 3 {
		wg.Go(func() {
			for !done.Load() {
				result, err := host.Handle(t.Context(), stop, event.Services{}, sentinels.Policy{})
				assert.NoError(t, err)
				assert.Empty(t, result.Faults)
				assert.NotEmpty(t, result.Findings)
			}
		})
	}
	for range 3 {
		for role, want := range map[string]string{"good": "found", "env": "||"} {
			require.NoError(t, host.Add(actor("swapped", role, seen)))
			require.Equal(t, want, handle(t, host, stop, sentinels.Policy{}).Findings[1].Message)
		}
		require.NoError(t, host.Remove("swapped"))
	}
	done.Store(true)
	wg.Wait()
	require.ErrorIs(t, host.Remove("swapped"), sentinels.ErrNoPlugin)
	require.NoError(t, host.Close())
	require.ErrorIs(t, host.Add(actor("late", "good", seen)), sentinels.ErrClosed)
	requireAllGone(t, seen)
}

func TestDiscover(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Symlink(actor("", "", "").Command[0], filepath.Join(dir, "picket-sentinel-linked")))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "picket-sentinel-folder"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "picket-sentinel-notes"), nil, 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "other"), nil, 0o755))
	plugins, err := sentinels.Discover(dir)
	require.NoError(t, err)
	require.Len(t, plugins, 1)
	plugins[0].Env = []string{"ROLE=good"}
	require.Equal(t, []string{"linked warn "}, summary(handle(t, open(t, sentinels.Config{}, plugins...), stop, sentinels.Policy{}).Findings))
}
