//go:build unix

package proc

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// The keeper leads the group. It waits for the end of its input, which comes when
// this process dies in whatever way, and then kills the group. That needs no
// help from the program, and works while the program is frozen.
const keeperScript = `trap '' HUP INT TERM; read -r _; [ -z "$1" ] || /bin/rm -rf -- "$1"; kill -s KILL 0`

// A Group is a running program and its descendants, save those that leave its process group.
type Group struct {
	keeper   *exec.Cmd
	lifeline *os.File
	program  *os.Process
	once     sync.Once
}

// Start starts cmd in a new group. The caller waits for cmd, and must call Kill.
// If this process dies first, the group is killed and the folder litter, if named, is removed.
func Start(cmd *exec.Cmd, litter string) (*Group, error) {
	input, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	keeper := exec.Command("/bin/sh", "-c", keeperScript, "picket-keeper", litter)
	keeper.Stdin, keeper.Env, keeper.Dir = input, []string{}, "/"
	keeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := keeper.Start(); err != nil {
		lifeline.Close()
		return nil, fmt.Errorf("start a process group: %w", err)
	}
	g := &Group{keeper: keeper, lifeline: lifeline}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: keeper.Process.Pid}
	if err := cmd.Start(); err != nil {
		g.Kill()
		return nil, err
	}
	g.program = cmd.Process
	return g, nil
}

// Kill ends every process in the group. It may be called more than once.
func (g *Group) Kill() {
	g.once.Do(func() {
		// The keeper has not been waited for, so its ID cannot have been given to another.
		_ = syscall.Kill(-g.keeper.Process.Pid, syscall.SIGKILL)
		if g.program != nil {
			_ = g.program.Kill() // in case it has left the group
		}
		g.lifeline.Close()
		_ = g.keeper.Wait()
	})
}
