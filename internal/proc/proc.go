// Package proc runs a program in a process group of its own, so that it and all
// that it starts can be ended together, even after this process was killed.
package proc

import (
	"context"
	"errors"
	"os/exec"
	"time"
)

// Run runs cmd until it exits or ctx ends, and then ends what is left of its group.
// If ctx ended first, the error is its cause.
func Run(ctx context.Context, cmd *exec.Cmd) error {
	if cmd.WaitDelay == 0 {
		cmd.WaitDelay = 200 * time.Millisecond // a child in the background may hold the output open
	}
	group, err := Start(cmd, "")
	if err != nil {
		return err
	}
	defer group.Kill()
	stop := context.AfterFunc(ctx, group.Kill)
	err = cmd.Wait()
	switch {
	case !stop() && err != nil:
		return context.Cause(ctx)
	case errors.Is(err, exec.ErrWaitDelay):
		return nil
	}
	return err
}
