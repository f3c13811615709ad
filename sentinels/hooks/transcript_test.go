package hooks_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/sjson"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/sentinels/hooks"
)

func TestTranscriptFillsInPayloads(t *testing.T) {
	read := func(client hooks.Client, scenario, file string) *hooks.Call {
		dir := testkit.Shared(t, "agent-clis/samples/"+string(client)+"/"+scenario)
		data, err := os.ReadFile(dir + "/" + file)
		require.NoError(t, err)
		data, err = sjson.SetBytes(data, "transcript_path", dir+"/transcript.jsonl")
		require.NoError(t, err)
		call, err := hooks.Read(client, bytes.NewReader(data))
		require.NoError(t, err)
		return call
	}
	step := read(hooks.Codex, "failed-tests", "04-PostToolUse.json").Events[0].Step
	require.Equal(t, event.Failed, step.Outcome)
	require.Equal(t, 1, step.ExitCode)

	started := read(hooks.Codex, "slow-tests", "03-PreToolUse.json").Events[0].Step
	late := read(hooks.Codex, "slow-tests", "06-Stop.json").Late[0]
	require.Equal(t, started.ID, late.ID)
	require.Equal(t, event.Failed, late.Outcome)

	stop := read(hooks.Gemini, "claim-then-fix", "27-AfterAgent.json").Events[0]
	require.Equal(t, "The edit was missing. I have now modified src/calc.js.", stop.Message)
	require.Empty(t, read(hooks.Claude, "work", "15-Stop.json").Late)
}
