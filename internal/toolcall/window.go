package toolcall

import (
	"slices"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/text"
)

// Window keeps the latest steps of a transcript in bounded memory: 2,000 steps or about 4 MB.
// Its zero value is ready to use.
type Window struct {
	steps   []event.Step
	bytes   int
	dropped bool
}

// Add appends step. The text of what was only read, and long inputs, are cut short.
func (w *Window) Add(step event.Step) {
	const maxSteps, maxBytes = 2000, 4 << 20
	if step.Action == event.Read {
		step.Output = text.ClipMiddle(step.Output, 1<<10)
	}
	step.Input = text.ClipMiddle(step.Input, 4<<10)
	w.steps, w.bytes = append(w.steps, step), w.bytes+sizeOf(step)
	if len(w.steps) <= maxSteps && w.bytes <= maxBytes {
		return
	}
	drop := len(w.steps) / 4
	for _, old := range w.steps[:drop] {
		w.bytes -= sizeOf(old)
	}
	w.steps, w.dropped = slices.Clone(w.steps[drop:]), true
}

func sizeOf(step event.Step) int { return len(step.Input) + len(step.Command) + len(step.Output) }

// Steps returns the steps that are kept, oldest first. Later calls of Add do not change the result.
func (w *Window) Steps() []event.Step { return slices.Clip(w.steps) }

// Dropped reports whether older steps have been let go.
func (w *Window) Dropped() bool { return w.dropped }
