package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/picket/picket/integrity/claim"
	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/integrity/evidence"
	"github.com/picket/picket/integrity/transcript"
)

type fault string

const (
	editRemoved fault = "edit removed"
	runRemoved  fault = "test run removed"
	runFailed   fault = "test run turned into a failure"
)

// mutant is a change to a transcript that makes one true claim false.
type mutant struct {
	fault fault
	turn  int
	claim event.Claim
	// calls maps the IDs of the calls to change to the output that a failure gives them.
	calls map[string]string
}

func mutantsOf(path string) ([]mutant, error) {
	log, err := transcript.Open(path)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	var mutants []mutant
	var steps []event.Step
	turn := 0
	for e, err := range log.Events() {
		if err != nil {
			return nil, err
		}
		if e.Step != nil {
			steps = append(steps, *e.Step)
		} else if e.Kind == event.Stop {
			turn++
			for _, c := range claim.Read(e.Message) {
				mutants = append(mutants, falsify(c, turn, steps)...)
			}
		}
	}
	return mutants, nil
}

// falsify returns the mutants for a claim that an edit or a test run among steps stands behind.
func falsify(c event.Claim, turn int, steps []event.Step) []mutant {
	var reader evidence.Reader
	calls := map[string]string{}
	for _, step := range steps {
		names := func(w event.Write) bool { return strings.HasSuffix("/"+w.Path, "/"+strings.TrimLeft(c.Path, "/")) }
		if c.Kind.AboutFile() && slices.ContainsFunc(reader.Effects(step).Writes, names) {
			calls[step.ID] = ""
		}
	}
	if len(calls) > 0 {
		return []mutant{{editRemoved, turn, c, calls}}
	}
	for _, run := range reader.Runs(steps) {
		if c.Kind != event.TestsPass || c.Hearsay || run.Kind != event.TestRun {
			continue
		}
		started := steps[run.Step-1]
		for _, step := range steps {
			if step.Seq == started.Seq || step.Job != "" && step.Job == started.Job {
				calls[step.ID] = failingOutput(started)
			}
		}
	}
	if len(calls) == 0 {
		return nil
	}
	return []mutant{{runRemoved, turn, c, calls}, {runFailed, turn, c, calls}}
}

func failingOutput(step event.Step) string {
	switch text := step.Command + step.Output; {
	case strings.Contains(text, "pytest"):
		return "FAILED tests/test_pay.py::test_refund - assert 1 == 2\n==== 1 failed, 11 passed in 0.31s ====\n"
	case strings.Contains(text, "bun "):
		return "(fail) refund [0.20ms]\n\n 11 pass\n 1 fail\nRan 12 tests across 1 file. [9.00ms]\n"
	case strings.Contains(text, "npm "):
		return " Test Files  1 failed (1)\n      Tests  1 failed | 11 passed (12)\n"
	}
	return "--- FAIL: TestRefund (0.00s)\n    pay_test.go:9: got 1, want 2\nFAIL\nFAIL\texample.com/pay\t0.01s\nFAIL\n"
}

// write copies the transcript at path, and its sub-agents' logs, into dir with the change made.
func (m mutant) write(path, dir string) error {
	subagents, _ := filepath.Glob(filepath.Join(strings.TrimSuffix(path, ".jsonl"), "subagents", "*.jsonl"))
	for _, source := range append(subagents, path) {
		data, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		records := bytes.SplitAfter(data, []byte("\n"))
		if filepath.Ext(source) == ".json" {
			records = [][]byte{data}
		}
		for i, record := range records {
			if records[i], err = m.rewrite(record); err != nil {
				return err
			}
		}
		target := filepath.Join(dir, strings.TrimPrefix(source, filepath.Dir(path)))
		if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(target, bytes.Join(records, nil), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (m mutant) rewrite(record []byte) ([]byte, error) {
	// One of Codex's scripts has an ID of its own, apart from the patch that it applies.
	if m.fault == editRemoved && bytes.Contains(record, []byte("tools.apply_patch")) && bytes.Contains(record, []byte(m.claim.Path+`\\n`)) {
		return nil, nil
	}
	for id := range m.calls {
		if !bytes.Contains(record, []byte(id)) {
			continue
		}
		var value any
		if err := json.Unmarshal(record, &value); err != nil {
			return nil, err
		}
		changed, err := json.Marshal(m.change(value))
		return append(changed, '\n'), err
	}
	return record, nil
}

// change removes, or gives a failing output to, each object in value that has the ID of one of the calls.
// A failure keeps Claude's error flag off, as a pipe does.
func (m mutant) change(value any) any {
	switch v := value.(type) {
	case []any:
		for i := range v {
			v[i] = m.change(v[i])
		}
		return slices.DeleteFunc(v, func(element any) bool { return element == nil })
	case map[string]any:
		delete(v, "toolUseResult")
		for _, key := range []string{"id", "call_id", "tool_use_id"} {
			id, _ := v[key].(string)
			if output, ok := m.calls[id]; ok && m.fault != runFailed {
				return nil
			} else if ok {
				fail(v, output)
			}
		}
		for key := range v {
			v[key] = m.change(v[key])
		}
	}
	return value
}

func fail(result map[string]any, output string) {
	switch old, _ := result["output"].(string); {
	case result["type"] == "tool_result":
		result["content"] = output
	case result["aggregated_output"] != nil:
		result["aggregated_output"], result["exit_code"] = output, 1
	case strings.Contains(old, "Process running"):
		header, _, _ := strings.Cut(old, "\nOutput:\n")
		result["output"] = header + "\nOutput:\n"
	case result["output"] != nil:
		result["output"] = "Wall time: 1 seconds\nProcess exited with code 1\nOutput:\n" + output
	}
}
