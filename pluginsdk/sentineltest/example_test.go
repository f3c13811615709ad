package sentineltest_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/picket/picket/pluginsdk"
	"github.com/picket/picket/pluginsdk/sentineltest"
)

func ExampleRun() {
	lines := &pluginsdk.Sentinel{Name: "lines", Run: func(ctx context.Context, p *pluginsdk.Pass) error {
		changes, err := p.Changes(ctx)
		for _, c := range changes {
			p.Report(pluginsdk.Finding{Path: c.Path, Message: fmt.Sprint(c.Op, c.Added())})
		}
		return err
	}}
	var t testing.TB = exampleT{} // in a test, its *testing.T
	got := sentineltest.Run(t, lines, sentineltest.Change{
		Before: map[string]string{"a.txt": "one\n"},
		After:  map[string]string{"a.txt": "one\ntwo\n"},
	})
	fmt.Println(got[0].Path, got[0].Message)
	// Output: a.txt modified[{2 two}]
}

type exampleT struct{ testing.TB }

func (exampleT) Helper()                  {}
func (exampleT) Context() context.Context { return context.Background() }
