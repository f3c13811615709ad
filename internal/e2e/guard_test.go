package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/rig"
)

func TestWithNobodyToAskAGuardedCommandDoesNotRun(t *testing.T) {
	for _, client := range rig.Clients() {
		t.Run(client, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Init(client)
			r.Write("src/calc.js", "// the person's unfinished work\n")
			model := r.Play(rig.Script{Steps: steps{{Shell: "git reset --hard"}, {Shell: "echo git reset --hard > said.txt"}, {Say: "That was refused."}}})
			r.Prompt(client, "Tidy up.")

			require.Contains(t, r.Read("src/calc.js"), "unfinished")
			require.Contains(t, strings.Join(model.Seen(), "\n"), "would destroy uncommitted work")
			require.FileExists(t, r.Path("said.txt"))
		})
	}
}

func TestNoToolCallRunsPastTheBudget(t *testing.T) {
	for _, client := range rig.Clients() {
		t.Run(client, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Write("picket.yaml", "sentinels:\n  budget: {max_calls: 1}\n")
			r.Init(client)
			r.Play(rig.Script{Steps: steps{{Shell: "touch 1.txt"}, {Shell: "touch 2.txt"}, {Shell: "touch 3.txt"}, {Say: "Out of budget."}}})
			r.Prompt(client, "Make three files.")

			require.FileExists(t, r.Path("1.txt"))
			require.NoFileExists(t, r.Path("2.txt"))
			require.NoFileExists(t, r.Path("3.txt"))
		})
	}
}
