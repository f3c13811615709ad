// Command watcher is a plugin that looks at every tool call, and blocks one that names $WATCHER_WORD or "forbidden".
package main

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/picket/picket/pluginsdk"
)

func main() {
	pluginsdk.Serve(&pluginsdk.Sentinel{Name: "watcher", On: []pluginsdk.EventKind{pluginsdk.BeforeTool, pluginsdk.AfterTool},
		Run: func(_ context.Context, p *pluginsdk.Pass) error {
			if strings.Contains(p.Event.Step.Command, cmp.Or(os.Getenv("WATCHER_WORD"), "forbidden")) {
				p.Report(pluginsdk.Finding{Severity: pluginsdk.Block, Message: "That word is not for you."})
			}
			return nil
		}})
}
