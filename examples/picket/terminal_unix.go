//go:build unix

package main

import (
	"os/signal"
	"syscall"
)

// readInBackground makes a background job's read of its terminal fail, rather than stop the process.
func readInBackground() { signal.Ignore(syscall.SIGTTIN) }
