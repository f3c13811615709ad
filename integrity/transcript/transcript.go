// Package transcript reads the logs of Claude Code, Codex and Gemini CLI, and a neutral
// format of steps, as a stream of events. Memory does not grow with the size of a log,
// and lines that are cut off or of an unknown type are passed over.
//
// A line of the neutral format is {"tool", "input", "output", "output_hash", "is_error"}.
package transcript

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/toolcall"
)

// ErrFormat is returned for input in which no record is of a known format.
var ErrFormat = errors.New("not a transcript of Claude Code, Codex or Gemini CLI, nor a list of steps")

// Summary is what a transcript holds. It leaves out the separate logs of sub-agents.
type Summary struct {
	// Format is "claude", "codex", "gemini" or "steps".
	Format string
	// ToolCalls counts the model's calls, failed ones included, and Tools counts them by name.
	ToolCalls int
	Tools     map[string]int
	// FilesEdited lists the paths that editing tools changed, as the calls gave them.
	FilesEdited []string
	Usage       event.Usage
	// Damaged counts the lines that were not JSON, or were too large to read.
	Damaged int
}

// Reader reads one transcript, once.
type Reader struct {
	main   *log
	others []*log // of sub-agents, by the time that they start
	closer io.Closer
}

// New returns a Reader of r.
func New(r io.Reader) *Reader { return &Reader{main: &log{records: newRecords(r)}} }

// Open returns a Reader of the file at path. It adds the tool calls of
// sub-agents whose logs are where their client keeps them.
func Open(path string) (*Reader, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("opening the transcript: %w", err)
	}
	r := New(f)
	r.closer, r.others = f, subagentLogs(path)
	for _, other := range r.others {
		r.main.logged = append(r.main.logged, other.agent)
	}
	return r, nil
}

// Close closes the files that the Reader opened.
func (r *Reader) Close() error {
	for _, other := range r.others {
		other.close()
	}
	if r.closer == nil {
		return nil
	}
	return r.closer.Close()
}

// Summary sums up what has been read so far.
func (r *Reader) Summary() Summary { return r.main.Summary }

// Events yields a Prompt for each of the person's prompts, an AfterTool for each tool call
// and a Stop for each final message, in order. A sub-agent's steps have Subagent set.
// A SessionStart with Resumed set says that some earlier work is missing from the transcript.
func (r *Reader) Events() iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		var seq int64
		drain := func(l *log) bool {
			for _, e := range l.take() {
				if l != r.main && e.Kind != event.AfterTool {
					continue
				}
				if l != r.main {
					e.Subagent, e.Turn = l.agent, max(r.main.Turn, 1)
				}
				if e.Step != nil {
					seq++
					e.Step.Seq, e.Step.Turn, e.Step.Agent = seq, e.Turn, e.Subagent
				}
				if !yield(e, nil) {
					return false
				}
			}
			return true
		}
		for r.main.advance() {
			for other := r.due(); other != nil; other = r.due() {
				if other.step(); !drain(other) {
					return
				}
			}
			if r.main.parse(); !drain(r.main) {
				return
			}
		}
		if r.main.end(); !drain(r.main) {
			return
		}
		if err := r.main.records.err; err != nil {
			yield(event.Event{}, fmt.Errorf("reading the transcript: %w", err))
		} else if r.main.Format == "" {
			yield(event.Event{}, ErrFormat)
		}
	}
}

// Report reads the rest of the transcript, and returns its last final message and its steps.
// Of a long transcript, it returns only the latest steps.
func (r *Reader) Report() (message string, steps []event.Step, err error) {
	var window toolcall.Window
	for e, err := range r.Events() {
		switch {
		case err != nil:
			return "", nil, err
		case e.Step != nil:
			window.Add(*e.Step)
		case e.Kind == event.Stop:
			message = e.Message
		}
	}
	return message, window.Steps(), nil
}

// due returns the sub-agent's log whose next record is the earliest, if it comes before the main log's.
func (r *Reader) due() *log {
	r.others = slices.DeleteFunc(r.others, func(l *log) bool { return l.done })
	var first *log
	for _, l := range r.others {
		if !l.time.After(r.main.time) && (first == nil || l.time.Before(first.time)) {
			first = l
		}
	}
	return first
}

// Find lists the files under dir that may be transcripts, in order.
// For those that are not, [Reader.Events] ends in [ErrFormat].
func Find(dir string) ([]string, error) {
	var paths []string
	err := filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		switch ext := strings.ToLower(filepath.Ext(path)); {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == ".git"):
			return fs.SkipDir
		case entry.Type().IsRegular() && (ext == ".jsonl" || ext == ".json"):
			paths = append(paths, path)
		}
		return nil
	})
	return paths, err
}
