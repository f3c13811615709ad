// Command sentinel-go is a Picket plugin that reports debug prints left in an agent's work.
package main

import (
	"context"
	"strings"

	"github.com/picket/picket/pluginsdk"
)

func main() { pluginsdk.Serve(&pluginsdk.Sentinel{Name: "no-debug-print", Run: run}) }

func run(ctx context.Context, p *pluginsdk.Pass) error {
	settings := struct{ Call string }{Call: "println("}
	if err := p.Settings(&settings); err != nil {
		return err
	}
	changes, err := p.OwnChanges(ctx)
	p.Log.Debug("looking", "files", len(changes), "for", settings.Call)
	for _, c := range changes {
		for _, line := range c.Added() {
			if strings.HasPrefix(strings.TrimSpace(line.Text), settings.Call) {
				p.Report(pluginsdk.Finding{Severity: pluginsdk.Block, Path: c.Path, Line: line.Number, Message: "Remove this debug print."})
			}
		}
	}
	return err
}
