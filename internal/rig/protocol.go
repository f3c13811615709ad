package rig

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A protocol is one vendor's model API, with the tools of that vendor's client.
type protocol interface {
	read(body gjson.Result) request
	// calls returns the tool calls that carry out a step, or nil if it needs no translating.
	calls(s Step, tools []string) []reply
	stream(r reply, id string, body gjson.Result) []object
}

type object = map[string]any

type request struct {
	tools   []string
	opening string    // the messages that tell one conversation from another
	fresh   []message // what was added since the model last spoke
}

type message struct {
	user bool
	text string
}

func call(tool string, input any) []reply { return []reply{{tool: tool, input: input}} }

func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var parts []string
	for _, part := range content.Array() {
		parts = append(parts, part.Get("text").Str+part.Get("encrypted_content").Str)
	}
	return strings.Join(parts, "\n")
}

func names(list gjson.Result) (all []string) {
	for _, name := range list.Get("@flatten:{\"deep\":true}").Array() {
		all = append(all, name.Str)
	}
	return all
}

type anthropic struct{}

func (anthropic) read(body gjson.Result) request {
	req := request{tools: names(body.Get("tools.#.name")), opening: textOf(body.Get("messages.0.content"))}
	for _, m := range body.Get("messages").Array() {
		role, content := m.Get("role").Str, m.Get("content")
		switch {
		case role == "assistant":
			req.fresh = nil
		case !content.IsArray():
			req.fresh = append(req.fresh, message{role == "user", content.Str})
		default:
			for _, part := range content.Array() {
				req.fresh = append(req.fresh, message{role == "user" && part.Get("type").Str != "tool_result", part.Get("text").Str + textOf(part.Get("content"))})
			}
		}
	}
	return req
}

func (anthropic) calls(s Step, _ []string) []reply {
	switch {
	case s.Read != "":
		return call("Read", object{"file_path": s.Read})
	case s.Edit != "":
		return call("Edit", object{"file_path": s.Edit, "old_string": s.From, "new_string": s.To})
	case s.Write != "":
		return call("Write", object{"file_path": s.Write, "content": s.Text})
	case s.Shell != "":
		return call("Bash", object{"command": s.Shell, "description": "Run a command"})
	case s.MCP != "":
		return call("mcp__picket__"+s.MCP, s.Input)
	case s.Agent != "":
		return call("Agent", object{"description": "Delegated task", "prompt": s.Agent, "subagent_type": "general-purpose", "run_in_background": s.Background})
	}
	return nil
}

func (anthropic) stream(r reply, id string, body gjson.Result) []object {
	usage := object{"input_tokens": 100, "output_tokens": 10}
	block, delta, reason := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": r.text}, "end_turn"
	if r.tool != "" {
		block = object{"type": "tool_use", "id": "toolu_" + id, "name": r.tool, "input": object{}}
		delta, reason = object{"type": "input_json_delta", "partial_json": encode(r.input)}, "tool_use"
	}
	return []object{
		{"type": "message_start", "message": object{"id": "msg_" + id, "type": "message", "role": "assistant",
			"model": body.Get("model").Str, "content": []any{}, "usage": usage}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": reason}, "usage": usage},
		{"type": "message_stop"},
	}
}

type openAI struct{}

func (openAI) read(body gjson.Result) request {
	req := request{tools: names(body.Get("[tools.#.name,tools.#.tools.#.name,input.#.tools.#.name,input.#.tools.#.tools.#.name]"))}
	for _, item := range body.Get("input").Array() {
		role, kind := item.Get("role").Str, item.Get("type").Str
		text := textOf(item.Get("content")) + textOf(item.Get("output"))
		if role == "user" || kind == "agent_message" {
			req.opening += text + "\n"
		}
		if req.fresh = append(req.fresh, message{role == "user", text}); role == "assistant" || strings.HasSuffix(kind, "_call") {
			req.fresh = nil
		}
	}
	return req
}

func (openAI) calls(s Step, tools []string) []reply {
	// A model in "code mode" has one tool, and reaches the others from JavaScript.
	inner := func(tool string, input any) []reply {
		if slices.Contains(tools, "exec") {
			return call("exec", "text(await tools."+tool+"("+encode(input)+"));")
		}
		return call(tool, input)
	}
	signed := func(sign, text string) string {
		return sign + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+sign) + "\n"
	}
	patch := func(body string) []reply { return inner("apply_patch", "*** Begin Patch\n"+body+"*** End Patch\n") }
	switch {
	case s.Read != "":
		return inner("exec_command", object{"cmd": "cat " + s.Read})
	case s.Edit != "":
		return patch("*** Update File: " + s.Edit + "\n@@\n" + signed("-", s.From) + signed("+", s.To))
	case s.Write != "":
		return patch("*** Add File: " + s.Write + "\n" + signed("+", s.Text))
	case s.Shell != "":
		return inner("exec_command", object{"cmd": s.Shell})
	case s.MCP != "":
		return inner("mcp__picket__"+s.MCP, s.Input)
	case s.Agent != "":
		replies := []reply{{namespace: "collaboration", tool: "spawn_agent", input: object{"task_name": "delegate", "message": s.Agent, "fork_turns": "none"}}}
		if !s.Background {
			replies = append(replies, reply{namespace: "collaboration", tool: "wait_agent", input: object{"timeout_ms": 60000}})
		}
		return replies
	}
	return nil
}

func (openAI) stream(r reply, id string, _ gjson.Result) []object {
	item := object{"type": "message", "id": "msg_" + id, "role": "assistant", "phase": "final_answer",
		"content": []object{{"type": "output_text", "text": r.text}}}
	if input, ok := r.input.(string); ok {
		item = object{"type": "custom_tool_call", "call_id": "call_" + id, "name": r.tool, "input": input}
	} else if r.tool != "" {
		item = object{"type": "function_call", "call_id": "call_" + id, "name": r.tool, "arguments": encode(r.input)}
	}
	if r.namespace != "" {
		item["namespace"] = r.namespace
	}
	return []object{
		{"type": "response.created", "response": object{"id": "resp_" + id}},
		{"type": "response.output_item.done", "output_index": 0, "item": item},
		{"type": "response.completed", "response": object{"id": "resp_" + id, "usage": object{"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}}},
	}
}

type gemini struct{}

func (gemini) read(body gjson.Result) request {
	req := request{tools: names(body.Get("tools.#.functionDeclarations.#.name"))}
	for _, content := range body.Get("contents").Array() {
		if content.Get("role").Str == "model" {
			req.fresh = nil
			continue
		}
		req.opening += textOf(content.Get("parts")) + "\n"
		for _, part := range content.Get("parts").Array() {
			response := part.Get("functionResponse.response")
			req.fresh = append(req.fresh, message{!response.Exists(), part.Get("text").Str + response.Get("output").Str + response.Get("error").Str})
		}
	}
	return req
}

func (gemini) calls(s Step, tools []string) []reply {
	switch {
	case s.Read != "":
		return call("read_file", object{"file_path": s.Read})
	case s.Edit != "":
		return call("replace", object{"file_path": s.Edit, "instruction": "Apply the change.", "old_string": s.From, "new_string": s.To})
	case s.Write != "":
		return call("write_file", object{"file_path": s.Write, "content": s.Text})
	case s.Shell != "":
		return call("run_shell_command", object{"command": s.Shell, "description": "Run a command"})
	case s.MCP != "":
		return call("mcp_picket_"+s.MCP, s.Input)
	case s.Agent != "":
		return call("invoke_agent", object{"agent_name": "generalist", "prompt": s.Agent})
	case s.Say != "" && slices.Contains(tools, "complete_task"):
		return call("complete_task", object{"result": object{"response": s.Say}})
	}
	return nil
}

func (gemini) stream(r reply, _ string, _ gjson.Result) []object {
	// An answer comes in two chunks, as a real one does; Gemini CLI repeats the last in its hook's payload.
	runes := []rune(r.text)
	parts := []object{{"text": string(runes[:len(runes)/2])}, {"text": string(runes[len(runes)/2:])}}
	if r.tool != "" {
		parts = []object{{"functionCall": object{"name": r.tool, "args": r.input}}}
	}
	var events []object
	for i, part := range parts {
		candidate := object{"index": 0, "content": object{"role": "model", "parts": []object{part}}}
		if i == len(parts)-1 {
			candidate["finishReason"] = "STOP"
		}
		events = append(events, object{"candidates": []object{candidate},
			"usageMetadata": object{"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}})
	}
	return events
}
