package toolcall

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/text"
)

// MaxOutput is about the most of a step's output that is kept. The middle of a longer one is cut.
const MaxOutput = 32 << 10

// Result is what a client reports of a call.
type Result struct {
	// Client is Claude, Codex or Gemini. Any other is read by the form of the response.
	Client string
	// Response is JSON: a hook's tool_response or error, or the result in a transcript.
	Response string
	// Parsed stands for Response where the caller has decoded it already.
	Parsed gjson.Result
	// Failed is the client's own flag: PostToolUseFailure, or is_error.
	Failed bool
	// Live lets Finish read the file in which Claude has saved a long output.
	Live bool
}

// Finish sets the outcome, exit code, output and job of step from its result.
// A command that went to the background stays Pending. A Poll step gets the outcome of its job.
func Finish(step *event.Step, r Result) {
	response := r.Parsed
	if !response.Exists() {
		response = gjson.Parse(r.Response)
	}
	var output string
	switch r.Client {
	case Claude:
		output = finishClaude(step, response, r)
	case Codex:
		output = finishCodex(step, response)
	case Gemini:
		output = finishGemini(step, response)
	default:
		output = finishOther(step, response, r)
	}
	if r.Failed && step.Outcome != event.Denied && step.Action != event.Poll {
		step.Outcome = event.Failed
	}
	SetOutput(step, output)
}

// finishOther reads the result of a harness that may wrap any client's tools.
func finishOther(step *event.Step, response gjson.Result, r Result) string {
	switch step.Tool {
	case "Bash", "BashOutput", "TaskOutput":
		return finishClaude(step, response, r)
	case "run_shell_command":
		return finishGemini(step, response)
	}
	return finishCodex(step, response)
}

// SetOutput stores output in step, cut to MaxOutput, with the hash of all of it.
func SetOutput(step *event.Step, output string) {
	sum := sha256.Sum256([]byte(output))
	step.Output, step.OutputHash = strings.Clone(text.ClipMiddle(output, MaxOutput)), hex.EncodeToString(sum[:8])
}

// SetExit records that the command of step ended with code.
func SetExit(step *event.Step, code int) {
	if step.Outcome, step.ExitCode = event.Succeeded, code; code != 0 {
		step.Outcome = event.Failed
	}
}

// Text returns the text of a message's content: a string, a block, or a list of either.
func Text(content gjson.Result) string {
	switch {
	case content.IsArray():
		var parts []string
		for _, block := range content.Array() {
			if part := Text(block); part != "" {
				parts = append(parts, part)
			}
		}
		return strings.Join(parts, "\n")
	case content.IsObject():
		if content.Get("thought").Bool() {
			return ""
		}
		return content.Get("text").Str
	}
	return content.String()
}

// numberAfter returns the integer that follows the first label in s.
func numberAfter(s, label string) (int, bool) {
	n, err := strconv.Atoi(strings.TrimRight(wordAfter(s, label), ".,:)]"))
	return n, err == nil
}

// wordAfter returns the word that follows the first label in s.
func wordAfter(s, label string) string {
	_, rest, _ := strings.Cut(s, label)
	if end := strings.IndexAny(rest, " \r\n<"); end >= 0 {
		rest = rest[:end]
	}
	return strings.TrimRight(rest, ".)")
}

// element returns the text of the first <name> element in s.
func element(s, name string) string {
	_, rest, _ := strings.Cut(s, "<"+name+">")
	value, _, _ := strings.Cut(rest, "</"+name+">")
	return strings.TrimSpace(value)
}

// mentions reports whether the start of s holds any of phrases.
func mentions(s string, phrases ...string) bool {
	s = s[:min(len(s), 300)]
	for _, phrase := range phrases {
		if strings.Contains(s, phrase) {
			return true
		}
	}
	return false
}

func markCreated(step *event.Step) {
	if len(step.Writes) == 1 {
		step.Writes = []event.Write{{Path: step.Writes[0].Path, Op: event.Created}}
	}
}
