package event

import "time"

// Lease is someone's hold on a path.
type Lease struct {
	ID string `json:"id"`
	// Path is the path that was asked about, relative to the top of the checkout.
	Path   string `json:"path"`
	Holder string `json:"holder"`
	// Own is set when the holder is the event's agent, one of its sub-agents, or the agent that it works for.
	Own     bool      `json:"own,omitempty"`
	Shared  bool      `json:"shared,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
}
