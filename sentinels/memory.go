package sentinels

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/picket/picket/internal/wire"
)

// A sentinel is tried again at once after one fault. After more in a row, the wait doubles each time.
const (
	firstBackoff = time.Second
	maxBackoff   = 2 * time.Minute
)

// memory is what the host knows of a plugin without starting it.
type memory struct {
	Command  []string           `json:"command"`
	Stamp    string             `json:"stamp,omitempty"`
	Checksum string             `json:"checksum,omitempty"`
	Declared []wire.Declaration `json:"declared,omitempty"`
	Health   map[string]*health `json:"health"`
	dirty    bool
	written  time.Time // of the file, when this host last read or wrote it
}

type health struct {
	Health
	// Streak counts the faults in a row, and Timeout is the limit under which the last one came.
	Streak  int           `json:"streak,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
}

// recall returns the plugin's memory. The caller holds the lock.
func (e *entry) recall() *memory {
	if e.memory != nil {
		return e.memory
	}
	m := &memory{}
	if e.config.StateDir != "" {
		data, _ := os.ReadFile(e.memoryFile()) // what is missing or damaged is learnt again
		if json.Unmarshal(data, m) != nil {
			m = &memory{}
		}
	}
	if !slices.Equal(m.Command, e.Command) || m.Health == nil {
		m = &memory{Command: e.Command, Health: map[string]*health{}}
	}
	maps.DeleteFunc(m.Health, func(_ string, h *health) bool { return h == nil })
	m.written, e.memory = e.lastWritten(), m
	return m
}

// refresh takes in the health that other hosts have recorded, so that one which lives long backs off as they do.
func (e *entry) refresh() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if own := e.memory; own != nil && !own.written.Equal(e.lastWritten()) {
		e.memory = nil
		if theirs := e.recall(); theirs.Checksum == own.Checksum {
			own.Health, own.written = theirs.Health, theirs.written
		}
		e.memory = own
	}
}

func (e *entry) lastWritten() (at time.Time) {
	if e.config.StateDir != "" {
		if info, err := os.Stat(e.memoryFile()); err == nil {
			at = info.ModTime()
		}
	}
	return at
}

func (e *entry) memoryFile() string { return filepath.Join(e.config.StateDir, e.Name+".json") }

// save writes the memory down. The caller holds the lock.
func (e *entry) save() {
	if e.config.StateDir == "" || e.memory == nil || !e.memory.dirty {
		return
	}
	e.memory.dirty = false
	data, err := json.Marshal(e.memory)
	if err == nil {
		err = overwrite(e.memoryFile(), data)
		e.memory.written = e.lastWritten()
	}
	if err != nil {
		e.config.Logger.Warn("could not save a plugin's health", "plugin", e.Name, "error", err)
	}
}

// overwrite writes in place. Replacing a file makes some file systems flush it,
// which every hook would wait for, and a torn read here costs only one launch.
func overwrite(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if errors.Is(err, fs.ErrNotExist) && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		f, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	}
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Truncate(int64(len(data))), f.Close())
}

// backoff returns a fault if the sentinel should not be tried yet. A new time-out earns a new try.
func (e *entry) backoff(name string, timeout time.Duration) *Fault {
	e.mu.Lock()
	defer e.mu.Unlock()
	h := e.recall().Health[name]
	if h == nil || h.LastFault == nil || h.Timeout != timeout {
		return nil
	}
	wait := h.RetryAt.Sub(e.config.Now())
	if wait <= 0 || wait > maxBackoff { // the second means that the clock was set back
		return nil
	}
	return faultf(FaultBackoff, "it failed %d times in a row and is left alone for %s; the last fault (%s): %s",
		h.Streak, max(wait.Round(time.Second), time.Second), h.LastFault.Kind, h.LastFault.Message)
}

// note adds the jobs' outcomes to the memory.
func (e *entry) note(jobs []*job) {
	e.mu.Lock()
	defer e.mu.Unlock()
	m, now := e.recall(), e.config.Now()
	for _, j := range jobs {
		if j.fault != nil && j.fault.Kind == FaultBackoff {
			continue
		}
		h := m.Health[j.Sentinel]
		if h == nil {
			h = &health{}
			m.Health[j.Sentinel] = h
		}
		h.add(j, now)
		m.dirty = true
	}
	e.save()
}

func (h *health) add(j *job, now time.Time) {
	h.Runs++
	h.Mean += (j.Took - h.Mean) / time.Duration(h.Runs)
	h.Slowest, h.LastRun, h.Failing, h.RetryAt = max(h.Slowest, j.Took), now, j.fault != nil, time.Time{}
	if j.fault != nil {
		h.Faults++
		h.LastFault = j.fault
	}
	// Only a fault that costs a process is worth backing off from.
	if j.fault == nil || slices.Contains([]FaultKind{FaultError, FaultChecksum, FaultStart}, j.fault.Kind) {
		h.Streak = 0
		return
	}
	h.Streak++
	h.Timeout = j.options.Timeout
	if h.Streak > 1 {
		h.RetryAt = now.Add(min(firstBackoff<<min(h.Streak-2, 20), maxBackoff))
	}
}
