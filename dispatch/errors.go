package dispatch

import (
	"errors"
	"fmt"
	"strings"
)

var (
	// ErrNotFound marks a task, worker or review that is not on record.
	ErrNotFound = errors.New("not found")
	// ErrSetup marks a set-up command that failed. It spends no attempt.
	ErrSetup = errors.New("the set-up failed")

	// ErrRefused matches a [CycleError] and every error below: the call could run, and the answer is no.
	ErrRefused = errors.New("refused")
	// ErrUnavailable marks a task that cannot be claimed now, or no task at all.
	ErrUnavailable error = refusal("not available")
	// ErrState marks a step that does not apply to a task or worker as it stands.
	ErrState error = refusal("wrong state")
	// ErrUnverified marks work whose report or checks do not hold, alone or once merged.
	ErrUnverified error = refusal("not verified")
	// ErrUnapproved marks work that lacks an approval of its present tree.
	ErrUnapproved error = refusal("not approved")
	// ErrVetoed marks work under a veto.
	ErrVetoed error = refusal("vetoed")
	// ErrConflict marks work that git cannot merge into the target.
	ErrConflict error = refusal("conflict")
	// ErrEmpty marks work that would change nothing in the target.
	ErrEmpty error = refusal("empty change")
	// ErrTarget marks a target that could not be moved: a push was rejected, or the user's work is in the way.
	ErrTarget error = refusal("the target did not move")
	// ErrLost marks a claim, lease or turn that has been ended or has gone to another.
	ErrLost error = refusal("lost")
	// ErrUnrecorded marks a commit that did not come through the merge queue.
	ErrUnrecorded error = refusal("not on record")
	// ErrUnsaved marks a worker that cannot be removed without losing work.
	ErrUnsaved error = refusal("work would be lost")
)

type refusal string

func (r refusal) Error() string        { return string(r) }
func (r refusal) Is(target error) bool { return target == ErrRefused }

// explained is an error of some kind that says more than the kind does.
type explained struct {
	kind    error
	message string
}

func (e *explained) Error() string { return e.message }
func (e *explained) Unwrap() error { return e.kind }

func fail(kind error, format string, args ...any) error {
	return &explained{kind, strings.TrimSpace(fmt.Sprintf(format, args...))}
}

// CycleError refuses tasks that wait for each other.
type CycleError struct {
	// Tasks each come after the next, and the last after the first.
	Tasks []string
}

func (e *CycleError) Error() string {
	return fmt.Sprintf("these tasks wait for each other in a cycle: %s -> %s", strings.Join(e.Tasks, " -> "), e.Tasks[0])
}

// Is reports whether target is [ErrRefused].
func (e *CycleError) Is(target error) bool { return target == ErrRefused }
