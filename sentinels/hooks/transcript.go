package hooks

import (
	"errors"
	"fmt"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/integrity/transcript"
	"github.com/picket/picket/internal/toolcall"
)

// How much of the end of a transcript is read: for the call that has just ended, and for a turn.
const callTail, turnTail = 128 << 10, 2 << 20

// consultTranscript adds what a client leaves out of its payloads. A transcript
// may be absent or behind, and a result that it lacks then stays unknown.
func (c *Call) consultTranscript(e *event.Event, p payload) error {
	switch {
	case c.Client == Gemini && e.Kind == event.Stop:
		return geminiMessage(e, p)
	case c.Client == Codex && e.Kind == event.AfterTool && e.Step.Action == event.Shell:
		codexStatus(e.Step, e.Transcript)
	case c.Client != Gemini && e.Kind.Ends():
		events, _ := transcript.Tail(e.Transcript, turnTail)
		for _, ended := range events {
			if step := ended.Step; step != nil && ended.Subagent == "" && c.mayLackHook(*step) {
				c.Late = append(c.Late, *step)
			}
		}
	}
	return nil
}

func (c *Call) mayLackHook(step event.Step) bool {
	if c.Client == Codex {
		return step.Outcome != event.Pending && (step.Action == event.Shell || step.Action == event.Edit)
	}
	return step.Tool == toolcall.NotificationTool || step.Outcome == event.Denied || step.Action == event.Edit && step.Outcome == event.Failed
}

// geminiMessage reads the final message. The payload's copy repeats parts of it, and
// after a block starts with the answers that were blocked, so it serves only as a first answer.
func geminiMessage(e *event.Event, p payload) error {
	events, err := transcript.Tail(e.Transcript, turnTail)
	switch last := len(events) - 1; {
	case err == nil && last >= 0:
		e.Message = events[last].Message
	case !p["stop_hook_active"].Bool():
		e.Message = p.text("prompt_response")
	case err != nil && !errors.Is(err, transcript.ErrFormat):
		return fmt.Errorf("the final message is only in Gemini's transcript: %w", err)
	}
	return nil
}

// codexStatus finds a command's exit status. A long output is in the transcript several times over.
func codexStatus(step *event.Step, path string) {
	for _, size := range []int64{callTail, turnTail} {
		events, _ := transcript.Tail(path, size)
		for _, e := range events {
			if e.Step != nil && e.Step.ID == step.ID && e.Step.Outcome != event.Pending {
				step.Outcome, step.ExitCode = e.Step.Outcome, e.Step.ExitCode
				if e.Step.Output != "" { // the payload's may be cut to what the model saw
					step.Output, step.OutputHash = e.Step.Output, e.Step.OutputHash
				}
				return
			}
		}
	}
}
