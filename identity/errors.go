package identity

import (
	"errors"
	"fmt"
	"slices"
)

var (
	// ErrDenied matches every refusal: a [DeniedError], [ErrRevoked], [ErrExpired] and [ErrNotIndependent].
	ErrDenied = errors.New("denied")
	// ErrRevoked marks an agent that was revoked, or that descends from one.
	ErrRevoked error = refusal("revoked")
	// ErrExpired marks an agent whose life has run out.
	ErrExpired error = refusal("expired")
	// ErrNotIndependent marks a review of one's own work, or of an ancestor's or descendant's.
	ErrNotIndependent error = refusal("not an independent reviewer")
	// ErrUnproven marks a credential, key or signature that does not prove the name it gives.
	ErrUnproven = errors.New("identity not proved")
	// ErrNotFound marks a name that no agent has.
	ErrNotFound = errors.New("no such agent")
	// ErrExists marks a name that is taken. Names are never reused, so that the record stays plain.
	ErrExists = errors.New("the name is taken")
)

type refusal string

func (r refusal) Error() string      { return string(r) }
func (refusal) Is(target error) bool { return target == ErrDenied }

// DeniedError says which capability an agent lacks.
type DeniedError struct {
	Agent, Role string
	Capability  string
	// Path is set when the agent has the capability, but not for this path.
	Path string
}

func (e *DeniedError) Error() string {
	who := fmt.Sprintf("%s (%s)", e.Agent, e.Role)
	switch {
	case e.Path != "":
		return fmt.Sprintf("%s lacks the capability %q for %s, which is outside its paths", who, e.Capability, e.Path)
	case slices.Contains(ownerOnly(), e.Capability):
		return fmt.Sprintf("%s lacks the capability %q: only the owner has it, so ask the person", who, e.Capability)
	}
	return fmt.Sprintf("%s lacks the capability %q", who, e.Capability)
}

// Is reports whether target is [ErrDenied].
func (e *DeniedError) Is(target error) bool { return target == ErrDenied }
