//go:build !unix

package proc

import (
	"context"

	"github.com/picket/picket/internal/proctree"
)

// End does nothing, since no process can be found on this system.
func End(context.Context, []proctree.Process) error { return nil }
