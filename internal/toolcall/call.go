// Package toolcall turns the tool calls of Claude Code, Codex and Gemini CLI into steps.
// Hooks and transcripts carry the same inputs and results, so both go through it.
package toolcall

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/shell"
)

// The clients, as [event.Event] names them.
const (
	Claude = "claude"
	Codex  = "codex"
	Gemini = "gemini"
)

// monitorTool is how Claude Code runs a command in the background and watches its output.
const monitorTool = "Monitor"

// Call returns the pending step for a call of tool in dir. The input is the call's
// arguments as JSON, or the bare text that some of Codex's tools take.
func Call(tool, input, dir string) event.Step {
	step := event.Step{Tool: tool, Input: input, Dir: dir, Action: actionOf(tool), Outcome: event.Pending}
	var args gjson.Result
	if trimmed := strings.TrimSpace(input); strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, `"`) {
		if args = gjson.Parse(trimmed); args.Type == gjson.String {
			input, args = args.Str, gjson.Result{}
		}
	}
	switch {
	case tool == "exec" && !args.Get("cmd").Exists() && !args.Get("command").Exists():
		readScript(&step, cmp.Or(first(args, "input", "code").Str, input))
	case tool == "apply_patch":
		step.Writes = patchWrites(cmp.Or(first(args, "command", "input", "patch").Str, input))
	case tool == monitorTool && !args.Get("command").Exists(): // It listens to a socket.
		step.Action = event.Read
	case step.Action == event.Shell:
		readShell(&step, args, input)
	case step.Action == event.Poll:
		step.Job = first(args, "session_id", "task_id", "bash_id", "shell_id", "pid").String()
		if cell := args.Get("cell_id"); cell.Exists() {
			step.Job = cellJob + cell.String()
		} else if args.Get("ids").Exists() {
			step.Action = event.Delegate // older Codex waits for sub-agents with "wait"
		}
	case step.Action == event.Edit && args.Get("command").Str == "view":
		step.Action = event.Read
	case step.Action == event.Edit:
		if path := first(args, "file_path", "notebook_path", "absolute_path", "path").Str; path != "" {
			step.Writes = []event.Write{{Path: path, Op: event.Modified}}
		}
	}
	return step
}

func actionOf(tool string) event.Action {
	switch strings.TrimPrefix(strings.TrimPrefix(tool, "collaboration"), ".") {
	case "Bash", "PowerShell", monitorTool, "shell", "shell_command", "local_shell", "exec_command", "exec", "container.exec", "run_shell_command", "execute_bash":
		return event.Shell
	case "BashOutput", "TaskOutput", "AgentOutputTool", "KillShell", "KillBash", "TaskStop", "write_stdin", "wait", "read_background_output":
		return event.Poll
	case "Edit", "MultiEdit", "Write", "NotebookEdit", "apply_patch", "write_file", "replace", "edit", "str_replace_editor", "str_replace_based_edit_tool":
		return event.Edit
	case "Task", "Agent", "Workflow", "SendMessage", "spawn_agent", "wait_agent", "send_input", "send_message", "followup_task", "resume_agent",
		"invoke_agent", "delegate_to_agent", "generalist":
		return event.Delegate
	case "Read", "Glob", "Grep", "LS", "LSP", "NotebookRead", "WebFetch", "WebSearch", "TodoWrite", "TodoRead", "ToolSearch", "Skill", "SlashCommand",
		"AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "exit_plan_mode", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet",
		"TeamCreate", "TeamDelete", "ListMcpResourcesTool", "ReadMcpResourceTool", "ScheduleWakeup", "StructuredOutput",
		"CronCreate", "CronDelete", "CronList", "ListAgents", "ReadMcpResourceDirTool", "ReadNotifications", "PushNotification",
		"RefreshMcpTools", "ReportFindings", "SendFeedback", "ProposeGoal",
		"tracker_create_task", "tracker_update_task", "tracker_get_task", "tracker_list_tasks", "tracker_add_dependency", "tracker_visualize",
		"update_plan", "view_image", "web_search", "request_user_input", "close_agent", "list_agents", "tool_search", "list_dir", "grep_files",
		"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource",
		"read_file", "read_many_files", "list_directory", "glob", "grep_search", "search_file_content", "google_web_search", "web_fetch",
		"write_todos", "save_memory", "ask_user", "activate_skill", "complete_task", "codebase_investigator", "enter_plan_mode",
		"update_topic", "list_background_processes", "get_internal_docs", "think":
		return event.Read
	}
	return event.Other
}

func readShell(step *event.Step, args gjson.Result, input string) {
	if dir := first(args, "workdir", "dir_path", "directory", "working_directory").Str; dir != "" {
		step.Dir = shell.Join(step.Dir, dir)
	}
	if step.Command = CommandLine(first(args, "command", "cmd")); !args.Exists() {
		step.Command = input
	}
	if !strings.Contains(step.Command, patchStart) {
		return
	}
	commands, _ := shell.Parse(step.Command, "")
	onlyPatches := true
	for _, c := range commands {
		switch c.Name() {
		case "apply_patch", "applypatch":
			patch := c.Stdin + strings.Join(c.Args[1:], "\n")
			for _, w := range patchWrites(cmp.Or(patch, step.Command)) {
				if w.Path = c.Path(w.Path); w.From != "" {
					w.From = c.Path(w.From)
				}
				step.Writes = append(step.Writes, w)
			}
		case "cd":
		default:
			onlyPatches = false
		}
	}
	if onlyPatches && len(step.Writes) > 0 {
		step.Action, step.Command = event.Edit, ""
	}
}

// CommandLine returns the shell text of a command that is given as a string or as a list of words.
func CommandLine(command gjson.Result) string {
	if !command.IsArray() {
		return command.Str
	}
	var words []string
	for _, word := range command.Array() {
		words = append(words, word.String())
	}
	if len(words) == 3 && strings.HasSuffix(words[0], "sh") && (words[1] == "-c" || words[1] == "-lc") {
		return words[2]
	}
	return shell.Command{Typed: words}.String()
}

const patchStart = "*** Begin Patch"

// patchWrites lists the files that a patch in Codex's format changes.
func patchWrites(patch string) []event.Write {
	var writes []event.Write
	for line := range strings.Lines(patch) {
		header, path, _ := strings.Cut(line, ": ")
		switch path = strings.TrimSpace(path); header {
		case "*** Add File":
			writes = append(writes, event.Write{Path: path, Op: event.Created})
		case "*** Update File":
			writes = append(writes, event.Write{Path: path, Op: event.Modified})
		case "*** Delete File":
			writes = append(writes, event.Write{Path: path, Op: event.Deleted})
		case "*** Move to":
			if last := len(writes) - 1; last >= 0 {
				writes[last] = event.Write{Path: path, Op: event.Renamed, From: writes[last].Path}
			}
		}
	}
	return writes
}

// first returns the first of the fields that v has.
func first(v gjson.Result, fields ...string) gjson.Result {
	for _, field := range fields {
		if r := v.Get(field); r.Exists() && r.Type != gjson.Null {
			return r
		}
	}
	return gjson.Result{}
}
