package toolcall

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/picket/picket/integrity/event"
)

// finishGemini reads a hook's tool_response, or the response of a functionResponse.
func finishGemini(step *event.Step, response gjson.Result) string {
	output := Text(response)
	if response.IsObject() {
		output = Text(first(response, "llmContent", "output"))
	}
	if inner, ok := strings.CutPrefix(output, "<untrusted_context>\n"); ok {
		output = inner
		if end := strings.LastIndex(inner, "\n</untrusted_context>"); end >= 0 {
			output = inner[:end]
		}
	}
	step.Outcome = event.Succeeded
	if failure := first(response, "error.message", "error"); failure.Exists() {
		output = cmp.Or(output, failure.String())
		if step.Outcome = event.Failed; mentions(output, "Operation Cancelled", "execution blocked", "execution denied", "denied by policy") {
			step.Outcome = event.Denied
		}
		return output
	}
	switch step.Action {
	case event.Shell:
		return finishGeminiShell(step, output)
	case event.Poll:
		step.Outcome = event.Finished
	case event.Edit:
		if response.Get("returnDisplay.isNewFile").Bool() || mentions(output, "Successfully created", "Created new file") {
			markCreated(step)
		}
	}
	return output
}

func finishGeminiShell(step *event.Step, output string) string {
	if gjson.Get(step.Input, "is_background").Bool() || strings.HasPrefix(output, "Command moved to background") {
		step.Job, step.Outcome = cmp.Or(wordAfter(output, "PID: "), wordAfter(output, "PGID: ")), event.Pending
		return output
	}
	if strings.HasPrefix(output, "Command was") { // cancelled, or out of time
		step.Outcome = event.Finished
		return output
	}
	// The status is in labelled lines after the output. A success may have none.
	for {
		at := strings.LastIndexByte(output, '\n')
		label, value, _ := strings.Cut(output[at+1:], ": ")
		if at < 0 {
			break
		}
		if code, ok := numberAfter("="+value, "="); label == "Exit Code" && ok {
			SetExit(step, code)
		} else if label == "Signal" && value != "0" && value != "(none)" {
			step.Outcome = event.Failed
		} else if !strings.Contains("|Exit Code|Signal|Background PIDs|Process Group PGID|", "|"+label+"|") && output[at+1:] != "Error: (none)" {
			break
		}
		output = output[:at]
	}
	if _, body, ok := strings.Cut("\n"+output, "\nOutput: "); ok {
		output = body
	}
	if output == "(empty)" {
		return ""
	}
	return output
}
