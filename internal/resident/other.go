//go:build !unix

package resident

import (
	"context"
	"errors"
	"io/fs"
	"time"
)

// Call declines, since there is no resident host on this system.
func Call[Result, Work any](context.Context, Host, Work) (result Result, err error) {
	return result, ErrDeclined
}

// Serve fails.
func Serve[Work, Result any](time.Duration, func(context.Context, Work) (Result, bool)) error {
	return errors.ErrUnsupported
}

// PID returns 0.
func PID(string) int { return 0 }

// Stop does nothing.
func Stop(string) {}

// Inode returns 0.
func Inode(fs.FileInfo) uint64 { return 0 }

// Sandbox returns nothing.
func Sandbox() string { return "" }
