package locks

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

var (
	// ErrInvalid marks a request that can never be granted, such as one with a pattern
	// that is malformed, leads outside the repository or is too complex.
	ErrInvalid = errors.New("invalid request")
	// ErrLost marks a lease that is not held: it expired, or was released or broken.
	ErrLost = errors.New("not held")
	// ErrNotHolder marks a lease that is another's.
	ErrNotHolder = errors.New("held by another")
)

// HeldError refuses a request because of another lease.
type HeldError struct {
	// Lease is what stands in the way. If its Waiting is set, it is an earlier request that has the next turn.
	Lease Lease `json:"lease"`
	// Path is a path that both would cover. For a named resource, Resource is set instead.
	Path     string `json:"path,omitempty"`
	Resource string `json:"resource,omitempty"`
}

func (e *HeldError) Error() string {
	what, why := e.Path+e.Resource, ""
	if e.Lease.Reason != "" {
		why = fmt.Sprintf(" for %q", e.Lease.Reason)
	}
	if e.Lease.Waiting {
		return fmt.Sprintf("%s is next in line for %s%s", e.Lease.Holder, what, why)
	}
	return fmt.Sprintf("%s holds %s%s until %s (%s)", e.Lease.Holder, what, why, e.Lease.Expires.Format(time.RFC3339), e.Lease.ID)
}

// DeadlockError ends a wait that could never succeed. Only one waiter of a cycle
// gets it, and the others go on once that one releases what it holds.
type DeadlockError struct {
	// Cycle names the actors, starting with the refused one. Each waits for the next, and the last for the first.
	Cycle []string `json:"cycle"`
}

func (e *DeadlockError) Error() string {
	return fmt.Sprintf("deadlock: %s waits for %s; release what you hold, then ask for everything in one request",
		strings.Join(e.Cycle, " waits for "), strings.Join(e.Cycle[:min(1, len(e.Cycle))], ""))
}

func lost(id string) error {
	return fmt.Errorf("%.40q is %w: it expired, was released or broken, or was never granted", id, ErrLost)
}
