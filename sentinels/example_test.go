package sentinels_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/pluginsdk"
	"github.com/picket/picket/sentinels"
)

func Example() {
	noLockfile := &pluginsdk.Sentinel{
		Name: "no-lockfile",
		Run: func(ctx context.Context, p *pluginsdk.Pass) error {
			changes, err := p.OwnChanges(ctx)
			for _, c := range changes {
				if strings.HasSuffix(c.Path, ".lock") {
					p.Report(pluginsdk.Finding{Rule: "edited", Path: c.Path, Message: "A lock file was edited."})
				}
			}
			return err
		},
	}
	host, err := sentinels.New(sentinels.Config{Plugins: []sentinels.Plugin{
		{Name: "ours", Sentinels: []*pluginsdk.Sentinel{noLockfile}},
	}})
	if err != nil {
		log.Fatal(err)
	}
	defer host.Close()

	services := event.Services{
		Changes: func(context.Context, event.Span) ([]event.Change, error) {
			return []event.Change{{Path: "Cargo.lock", Op: event.Modified, Author: event.Own}}, nil
		},
	}
	policy := sentinels.Policy{Sentinels: map[string]sentinels.Options{
		"no-lockfile": {Rules: map[string]sentinels.Rule{"edited": {Severity: event.Block}}},
	}}
	result, err := host.Handle(context.Background(), event.Event{Kind: event.Stop}, services, policy)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Blocks(), result.Findings[0].Path, result.Findings[0].Message)
	// Output: true Cargo.lock A lock file was edited.
}
