// Package headless knows how to run Claude Code, Codex and Gemini CLI with no
// terminal, and how to read what they print.
package headless

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Known reports whether client is one of the three.
func Known(client string) bool {
	return client == "claude" || client == "codex" || client == "gemini"
}

// Args returns the command line of a client that takes its prompt from stdin and
// streams events. Unless it is to write, it is left with the tools that only read.
// A permission flag in extra takes the place of the default.
func Args(client string, write bool, extra []string) []string {
	unless := func(own []string, flags ...string) []string {
		if !write || slices.ContainsFunc(extra, func(arg string) bool {
			flag, _, _ := strings.Cut(arg, "=")
			return slices.Contains(flags, flag)
		}) {
			return nil
		}
		return own
	}
	switch client {
	case "claude":
		return slices.Concat([]string{client, "-p", "--output-format", "stream-json", "--verbose"},
			unless([]string{"--allowedTools", "Bash", "--permission-mode", "acceptEdits"}, "--permission-mode", "--dangerously-skip-permissions"), extra)
	case "codex":
		return slices.Concat([]string{client, "exec", "--json"},
			unless([]string{"--sandbox", "workspace-write"}, "--sandbox", "-s", "--dangerously-bypass-approvals-and-sandbox"), extra)
	}
	return slices.Concat([]string{client, "--output-format", "stream-json"},
		unless([]string{"--approval-mode", "yolo"}, "--approval-mode", "--yolo", "-y"), extra)
}

// Stream follows the events of one run of a client.
type Stream struct {
	Client string

	Session string
	// Report is the latest thing that the model has said, and Failure the error that ended the run.
	Report, Failure string
	Tokens          int64
	Cost            float64

	message string // the ID of Claude's latest, which is repeated for each of its parts
}

// Read takes a line of output, and returns what a person following the work wants to see of it.
func (s *Stream) Read(line string) string {
	e := gjson.Parse(line)
	if !e.IsObject() {
		return line
	}
	s.Session = cmp.Or(s.Session, e.Get("session_id").Str, e.Get("thread_id").Str)
	switch s.Client {
	case "claude":
		return s.claude(e)
	case "codex":
		return s.codex(e)
	}
	return s.gemini(e)
}

func (s *Stream) claude(e gjson.Result) (shown string) {
	switch e.Get("type").Str {
	case "assistant":
		if id := e.Get("message.id").Str; id != s.message {
			s.message, s.Tokens = id, s.Tokens+tokens(e.Get("message.usage"))
		}
		for _, part := range e.Get("message.content").Array() {
			if name := part.Get("name").Str; name != "" {
				shown += call(name, part.Get("input"))
			} else if said := part.Get("text").Str; said != "" {
				s.Report, shown = said, shown+said+"\n"
			}
		}
	case "result":
		s.Report, s.Cost = cmp.Or(e.Get("result").Str, s.Report), e.Get("total_cost_usd").Float()
		s.Tokens = max(s.Tokens, tokens(e.Get("usage")))
		if e.Get("is_error").Bool() {
			s.Failure = cmp.Or(e.Get("result").Str, e.Get("subtype").Str, "an error")
		}
	}
	return shown
}

func (s *Stream) codex(e gjson.Result) string {
	switch item := e.Get("item"); e.Get("type").Str + " " + item.Get("type").Str {
	case "item.completed agent_message":
		s.Report = item.Get("text").Str
		return s.Report + "\n"
	case "item.started command_execution":
		return call("shell", item)
	case "item.completed file_change":
		return call("edit", item.Get("changes.0"))
	case "turn.completed ":
		s.Tokens += tokens(e.Get("usage")) - e.Get("usage.cached_input_tokens").Int()
	case "turn.failed ":
		s.Failure = cmp.Or(e.Get("error.message").Str, "an error")
		return s.Failure + "\n"
	}
	return ""
}

func (s *Stream) gemini(e gjson.Result) string {
	switch kind := e.Get("type").Str; {
	case kind == "message" && e.Get("role").Str == "assistant":
		if s.message == "" {
			s.Report = ""
		}
		s.message, s.Report = kind, s.Report+e.Get("content").Str
		return e.Get("content").Str
	case kind == "result":
		s.Tokens = tokens(e.Get("stats")) - e.Get("stats.cached").Int()
		if e.Get("status").Str != "success" {
			s.Failure = cmp.Or(e.Get("error.message").Str, "an error")
		}
	}
	// Any other event, such as a hook's block, ends what the model was saying.
	shown := ""
	if s.message != "" {
		s.message, shown = "", "\n"
	}
	if name := e.Get("tool_name").Str; name != "" {
		shown += call(name, e.Get("parameters"))
	}
	return shown
}

// tokens counts what a model read and wrote.
func tokens(usage gjson.Result) int64 {
	return usage.Get("input_tokens").Int() + usage.Get("cache_creation_input_tokens").Int() + usage.Get("output_tokens").Int()
}

func call(tool string, input gjson.Result) string {
	return fmt.Sprintf("> %s %.300s\n", tool, cmp.Or(input.Get("command").Str, input.Get("file_path").Str, input.Get("path").Str))
}
