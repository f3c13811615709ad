//go:build unix

package resident

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/picket/picket/internal/proctree"
)

// Call has the host do the work, and starts it if need be. The error is [ErrDeclined] or [ErrLost].
func Call[Result, Work any](ctx context.Context, h Host, work Work) (result Result, err error) {
	for range 2 { // The second time, it is the successor of one that was out of date.
		conn, err := h.connect()
		if err != nil {
			return result, fmt.Errorf("%w: %w", ErrDeclined, err)
		}
		last, err := exchange[Result](ctx, conn, request[Work]{h.Version, work})
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			// It may be holding the store's lock, and must not wake up to do the work a second time.
			if last.Host == "" {
				last.Host = holder(h.Dir)
			}
			signal(last.Host, syscall.SIGKILL)
			fallthrough
		case err != nil:
			return result, fmt.Errorf("%w: %w", ErrLost, err)
		case last.Status == done:
			return last.Result, nil
		case last.Status == declined:
			return result, ErrDeclined
		}
	}
	return result, ErrDeclined
}

// exchange returns the last frame that came.
func exchange[Result any](ctx context.Context, conn net.Conn, request any) (last frame[Result], err error) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(patience))
	err = send(conn, request)
	for frames := bufio.NewReader(conn); err == nil && last.Status == working; {
		_ = conn.SetDeadline(time.Now().Add(patience))
		err = gob.NewDecoder(frames).Decode(&last)
	}
	return last, err
}

// send writes a value at once. Gob alone would wake the reader for each of its types.
func send(conn net.Conn, value any) error {
	w := bufio.NewWriter(conn)
	return errors.Join(gob.NewEncoder(w).Encode(value), w.Flush())
}

func (h Host) connect() (net.Conn, error) {
	path, err := socketPath(h.Dir)
	if err != nil {
		return nil, err
	}
	if conn, err := net.Dial("unix", path); err == nil {
		return conn, nil
	}
	// If the lock is taken, another caller is starting the host.
	if err := h.start(path); err != nil && !errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, err
	}
	return net.Dial("unix", path)
}

// start hands the new host the lock and a socket that listens already, so
// that callers neither race to start it nor poll for it.
func (h Host) start(path string) error {
	lock, err := os.OpenFile(filepath.Join(h.Dir, lockName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return err
	}
	_ = os.Remove(path) // A killed host leaves its socket.
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: path})
	if err != nil {
		return err
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return err
	}
	defer socket.Close()

	cmd := exec.Command(h.Command[0], h.Command[1:]...)
	cmd.Dir, cmd.ExtraFiles = "/", []*os.File{lock, socket}
	cmd.Env = append(h.Env, dirVariable+"="+h.Dir, versionVariable+"="+h.Version)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	p, _ := proctree.Find(cmd.Process.Pid)
	go cmd.Wait() //nolint:errcheck // It only keeps a caller that lives long from collecting zombies.
	_, err = lock.WriteAt([]byte(p.ID), 0)
	return errors.Join(err, lock.Truncate(int64(len(p.ID))))
}

// socketPath is under /tmp whatever TMPDIR says, so that it is short and all callers agree on it.
func socketPath(dir string) (string, error) {
	parent := fmt.Sprintf("/tmp/picket-%d", os.Getuid())
	_ = os.Mkdir(parent, 0o700) // Lstat tells what went wrong.
	info, err := os.Lstat(parent)
	if err != nil {
		return "", err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); !ok || int(owner.Uid) != os.Getuid() || info.Mode() != os.ModeDir|0o700 {
		return "", fmt.Errorf("%s is not a folder that only this user can enter", parent)
	}
	sum := sha256.Sum256([]byte(dir))
	return fmt.Sprintf("%s/%x.sock", parent, sum[:12]), nil
}

func holder(dir string) string {
	id, _ := os.ReadFile(filepath.Join(dir, lockName))
	return string(id)
}

// running returns the PID of the process with an ID, which starts with it, or 0 if it has ended.
func running(id string) int {
	number, _, _ := strings.Cut(id, "@")
	pid, _ := strconv.Atoi(number)
	if p, ok := proctree.Find(pid); !ok || p.ID != id {
		return 0
	}
	return pid
}

// signal sends sig to a process, and waits a while for it to end.
func signal(id string, sig syscall.Signal) (ended bool) {
	if pid := running(id); pid > 0 {
		_ = syscall.Kill(pid, sig)
	}
	for start := time.Now(); running(id) > 0; time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > patience {
			return false
		}
	}
	return true
}

// PID returns the process of dir's host, or 0 if none runs.
func PID(dir string) int { return running(holder(dir)) }

// Stop ends dir's host, if one runs.
func Stop(dir string) {
	if id := holder(dir); !signal(id, syscall.SIGTERM) {
		signal(id, syscall.SIGKILL)
	}
}
