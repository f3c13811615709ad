package hooks

import "github.com/picket/picket/integrity/event"

// consultTranscript adds what a client leaves out of its payloads.
func (c *Call) consultTranscript(e *event.Event, p payload) error {
	if c.Client == Gemini && e.Kind == event.Stop && !p["stop_hook_active"].Bool() {
		e.Message = p.text("prompt_response")
	}
	return nil
}
