// Package resident keeps a process warm for short-lived ones to hand their work to.
// The first caller starts it, and it exits when it is idle or out of date. It is only a
// cache: whenever [Call] fails, the caller does the work itself.
package resident

import (
	"errors"
	"time"
)

var (
	// ErrDeclined means that none of the work was done.
	ErrDeclined = errors.New("the resident host did not take the work")
	// ErrLost means that the host died or froze, and may have done some of the work. It does no more.
	ErrLost = errors.New("the resident host was lost")
)

const (
	// A host shows every pulse that it is alive. One that is silent for longer than patience is killed.
	pulse, patience = 250 * time.Millisecond, 3 * time.Second
	// lockName is the file that the host holds a lock on. It contains the host's process ID.
	lockName = "resident.lock"
)

// Host describes a resident process.
type Host struct {
	// Dir is the folder that it serves, which must exist. There is one host for each, and it exits with the folder.
	Dir string
	// Command starts it, with Env, and must lead to [Serve].
	Command, Env []string
	// Version stands for all that the host may have cached. A caller with another one replaces it.
	Version string
}

type request[T any] struct {
	Version string
	Work    T
}

// A frame is a sign of life, or the last word on a request.
type frame[T any] struct {
	Host   string // the process that sends it
	Status status
	Result T
}

type status int

const (
	working status = iota
	done
	declined
	outdated // and the host has made way
)
