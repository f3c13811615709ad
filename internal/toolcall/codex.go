package toolcall

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/picket/picket/integrity/event"
)

func finishCodex(step *event.Step, response gjson.Result) string {
	if response.IsObject() && response.Get("content").Exists() {
		response = response.Get("content")
	}
	output := Text(response)
	if response.IsObject() {
		output = response.Raw
	}
	if step.Outcome = event.Succeeded; step.Action == event.Shell || step.Action == event.Poll {
		step.Outcome = event.Finished
	}
	if step.Tool == "Bash" {
		return output // a hook gets the output alone, and the status is in the transcript
	}
	header, body, found := strings.Cut(output, "\nOutput:\n")
	switch {
	case strings.HasPrefix(output, "Script "):
		output = finishScript(step, header, strings.TrimPrefix(body, "\n"))
	case found && strings.Contains(header, "Wall time"):
		// The command's own text comes first, and may hold anything.
		header, output = header[max(strings.LastIndex(header, "\nChunk ID: "), 0):], body
		if code, ok := numberAfter(header, "Process exited with code "); ok {
			SetExit(step, code)
		} else if code, ok := numberAfter(header, "Exit code: "); ok {
			SetExit(step, code)
		} else if job := wordAfter(header, "Process running with session ID "); job != "" {
			step.Job, step.Outcome = job, event.Pending
		}
	case strings.HasPrefix(output, "{"):
		output = finishJSON(step, output)
	case mentions(output, "rejected by user", "Rejected(", "blocked by PreToolUse", "patch rejected"):
		step.Outcome = event.Denied
	case strings.HasPrefix(output, "aborted") || mentions(output, "aborted by user"):
		step.Outcome = event.Finished
	case step.Action != event.Poll && mentions(output, "verification failed", "failed to parse function", "exec_command failed", "execution error", "failed in sandbox", "unsupported call"):
		step.Outcome = event.Failed
	}
	if step.Action == event.Edit && step.Outcome == event.Succeeded && mentions(output, "verification failed", "Failed to find", "nvalid patch") {
		step.Outcome = event.Failed
	}
	return output
}

// finishJSON reads a command's result in either of Codex's JSON forms.
func finishJSON(step *event.Step, output string) string {
	result := gjson.Parse(output)
	if !result.Get("output").Exists() {
		return output
	}
	if code := first(result, "metadata.exit_code", "exit_code"); code.Exists() {
		SetExit(step, int(code.Int()))
	} else if job := result.Get("session_id"); job.Exists() {
		step.Job, step.Outcome = job.String(), event.Pending
	}
	return result.Get("output").Str
}

// finishScript reads what a script printed. It shows a command's status only if it chose to.
func finishScript(step *event.Step, header, body string) string {
	if cell := wordAfter(header, "running with cell ID "); cell != "" {
		step.Job, step.Outcome = cellJob+cell, event.Pending
		return body
	}
	if strings.HasPrefix(header, "Script failed") && (step.Action == event.Edit || mentions(body, "verification failed")) {
		step.Outcome = event.Failed
	}
	if strings.HasPrefix(body, "{") && gjson.Valid(body) {
		return finishJSON(step, body)
	}
	var b strings.Builder
	for line := range strings.Lines(body) {
		if strings.HasPrefix(line, `{"`) && gjson.Get(line, "wall_time_seconds").Exists() {
			line = gjson.Get(line, "output").Str
		}
		b.WriteString(line)
	}
	return b.String()
}
