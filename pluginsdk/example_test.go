package pluginsdk_test

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/picket/picket/pluginsdk"
)

// A whole plugin. Build it, and add it with "picket sentinel add small-change -- ./small-change".
func Example() {
	pluginsdk.Serve(&pluginsdk.Sentinel{
		Name: "small-change",
		Run: func(ctx context.Context, p *pluginsdk.Pass) error {
			changes, err := p.OwnChanges(ctx)
			if len(changes) > 20 {
				p.Report(pluginsdk.Finding{Message: "This changes over 20 files.", Next: "Split it up."})
			}
			return err
		},
	})
}

func ExampleDuration() {
	var settings struct{ Limit pluginsdk.Duration }
	err := json.Unmarshal([]byte(`{"limit": "90s"}`), &settings)
	fmt.Println(time.Duration(settings.Limit), err)
	// Output: 1m30s <nil>
}
