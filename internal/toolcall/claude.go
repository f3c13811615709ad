package toolcall

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/plainfile"
)

func finishClaude(step *event.Step, response gjson.Result, r Result) string {
	step.Outcome = event.Succeeded
	if response.IsObject() {
		return finishClaudeObject(step, response, r)
	}
	output := Text(response)
	code, exited := numberAfter(output[:min(len(output), 30)], "Exit code ")
	switch {
	case r.Failed && exited && step.Action == event.Shell:
		SetExit(step, code)
		_, output, _ = strings.Cut(output, "\n")
	case r.Failed && mentions(output, "doesn't want to proceed", "doesn't want to take this action", "Permission to use", "Permission for this",
		"requested permissions", "requires approval", "PreToolUse:", "blocked by", "Sibling tool call errored", "Cancelled: parallel tool call",
		"[Request interrupted"),
		r.Failed && step.Action == event.Shell && strings.HasPrefix(output, "<tool_use_error>"):
		step.Outcome = event.Denied
	case step.Tool == monitorTool && step.Action == event.Shell:
		step.Job, step.Outcome = strings.TrimSuffix(wordAfter(output, "(task "), ","), event.Pending
	case output == "(Bash completed with no output)", output == "(No content)":
		output = ""
	case step.Action == event.Poll:
		endJob(step, element(output, "status"), element(output, "exit_code"))
		output = cmp.Or(element(output, "output"), element(output, "stdout")+element(output, "stderr"), output)
	case step.Action == event.Shell && strings.HasPrefix(output, "Command ") && mentions(output, "background"):
		if job := cmp.Or(wordAfter(output, "with ID: "), wordAfter(output, "(ID: ")); job != "" {
			step.Job, step.Outcome = job, event.Pending
		}
	case step.Action == event.Delegate && mentions(output, "Async agent launched", "Spawned successfully"):
		step.Job, step.Outcome = wordAfter(output, "agentId: "), event.Pending
	case step.Action == event.Edit && strings.HasPrefix(output, "File created"):
		markCreated(step)
	}
	return output
}

func finishClaudeObject(step *event.Step, response gjson.Result, r Result) string {
	switch step.Action {
	case event.Shell:
		output := streams(response)
		if path := response.Get("persistedOutputPath").Str; path != "" {
			output += "\n[... output cut ...]\n"
			if r.Live {
				output += fileEnd(path)
			}
		}
		if job := first(response, "backgroundTaskId", "taskId").Str; job != "" {
			step.Job, step.Outcome = job, event.Pending
		} else if response.Get("interrupted").Bool() || response.Get("returnCodeInterpretation").Str != "" {
			step.Outcome = event.Finished
		}
		return output
	case event.Poll:
		if task := response.Get("task"); task.IsObject() {
			response = task
		}
		endJob(step, response.Get("status").Str, response.Get("exitCode").String())
		return cmp.Or(response.Get("output").Str, streams(response))
	case event.Edit:
		if response.Get("staged").Bool() { // held for review, and not written
			step.Outcome = event.Denied
		} else if response.Get("type").Str == "create" {
			markCreated(step)
		}
		return "" // the rest repeats the file
	case event.Delegate:
		if step.Job = response.Get("agentId").Str; response.Get("isAsync").Bool() {
			step.Outcome = event.Pending
		}
		return Text(response.Get("content"))
	}
	return cmp.Or(response.Get("file.content").Str, response.Raw)
}

func streams(response gjson.Result) string {
	return strings.Trim(response.Get("stdout").Str+"\n"+response.Get("stderr").Str, "\n")
}

func fileEnd(path string) string { return plainfile.Tail(path, MaxOutput/2) }

func endJob(step *event.Step, status, exitCode string) {
	code, exited := numberAfter("="+exitCode, "=")
	switch {
	case status == "running" || status == "pending":
		step.Outcome = event.Pending
	case exited:
		SetExit(step, code)
	case status == "failed":
		step.Outcome = event.Failed
	default:
		step.Outcome = event.Finished
	}
}

// NotificationTool is the Tool of the steps that [Notifications] returns.
const NotificationTool = "task-notification"

// Notifications returns a Poll step for each background task whose end a prompt of
// Claude's reports. With live set, its output is the end of the task's output file.
// A prompt that a person typed has none.
func Notifications(prompt string, live bool) []event.Step {
	const tag = "<" + NotificationTool + ">"
	if !strings.HasPrefix(strings.TrimSpace(prompt), tag) {
		return nil
	}
	var steps []event.Step
	for _, note := range strings.Split(prompt, tag)[1:] {
		step := event.Step{Tool: NotificationTool, Action: event.Poll, Job: element(note, "task-id")}
		step.ID = NotificationTool + "-" + step.Job
		summary := element(note, "summary")
		code := wordAfter(summary[max(strings.LastIndex(summary, "exit code "), 0):], "exit code ")
		endJob(&step, element(note, "status"), code)
		if live && code != "" {
			SetOutput(&step, fileEnd(element(note, "output-file")))
		}
		steps = append(steps, step)
	}
	return steps
}
