package event_test

import (
	"fmt"

	"github.com/picket/picket/integrity/event"
)

func ExampleChange_Added() {
	change := event.Change{Path: "pay.go", Op: event.Modified, Hunks: []event.Hunk{{
		Removed: []event.Line{{Number: 7, Text: "return a - b"}},
		Added:   []event.Line{{Number: 7, Text: "return a + b"}},
	}}}
	for _, line := range change.Added() {
		fmt.Printf("%s:%d: %s\n", change.Path, line.Number, line.Text)
	}
	// Output: pay.go:7: return a + b
}
