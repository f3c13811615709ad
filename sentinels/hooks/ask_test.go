package hooks_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/sentinels/hooks"
)

func TestAskAndHaltNeverLetTheCallRun(t *testing.T) {
	const (
		deny = `{"decision": "block", "reason": "r"}`
		ask  = `{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "ask", "permissionDecisionReason": "r"}}`
		halt = `{"decision": "block", "reason": "r", "continue": false, "stopReason": "r"}`
	)
	for _, c := range []struct {
		client                      hooks.Client
		moment, mode, asked, halted string
	}{
		{hooks.Claude, "PreToolUse", "default", ask, halt},
		{hooks.Claude, "PreToolUse", "bypassPermissions", deny, halt},
		{hooks.Codex, "PreToolUse", "default", deny, deny},
		{hooks.Gemini, "BeforeTool", "", deny, halt},
	} {
		call, err := hooks.Read(c.client, strings.NewReader(fmt.Sprintf(`{"hook_event_name": %q, "permission_mode": %q, "tool_name": "Bash"}`, c.moment, c.mode)))
		require.NoError(t, err)
		require.JSONEq(t, c.asked, string(call.Reply(hooks.Answer{Block: true, Ask: true, Reason: "r"})))
		require.JSONEq(t, c.halted, string(call.Reply(hooks.Answer{Block: true, Halt: true, Reason: "r"})))
	}
}
