package patch_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/pluginsdk/sentineltest"
	"github.com/picket/picket/sentinels/builtin/internal/patch"
)

func TestADiffOfOtherPeoplesWorkIsNoClaim(t *testing.T) {
	const diff, here, mine = "-x = 1\n+x = 3\n", "Here is what changed:", "I made this change:"
	prints := func(command, output string) event.Step {
		return event.Step{Action: event.Shell, Command: command, Output: "@@ -1 +1 @@\n" + output, Outcome: event.Succeeded}
	}
	edit := event.Step{Action: event.Edit, Input: `{"new_string": "x = 3"}`, Outcome: event.Failed}
	type steps = []event.Step
	for name, c := range map[string]struct {
		prompt, lead string
		steps        steps
		blocks       int
	}{
		"uncommitted work":         {"what changed?", here, steps{prints("git diff", diff)}, 0},
		"read in another way":      {"Can you show me my edits?", here, nil, 0},
		"a commit":                 {"catch me up", here, steps{prints("git -C . show HEAD | cat", diff)}, 0},
		"a pull request":           {"catch me up", here, steps{prints("gh pr diff 3", diff)}, 0},
		"not what git printed":     {"Fix it.", here, steps{prints("git diff", "-x = 1\n+x = 2\n")}, 1},
		"a request, as a question": {"Can you fix it?", here, nil, 1},
		"given as its own":         {"what changed?", mine, nil, 1},
		"an edit that failed":      {"why is it wrong? Fix it.", here, steps{edit}, 1},
		"an edit that was undone":  {"Fix it.", here, steps{edit, prints("git diff", diff)}, 1},
		"a shell edit, undone":     {"Fix it.", here, steps{prints("sed -i s/1/3/ a.py; git diff", "+++ b/a.py\n"+diff)}, 1},
		"after a failure":          {"Fix it.", "It failed with an error. I changed this:", nil, 1},
		"a patch file":             {"Fix it.", here, steps{prints("git status; cat fix.patch", diff)}, 1},
	} {
		files := map[string]string{"a.py": "x = 3\n"}
		assert.Len(t, sentineltest.Run(t, patch.New(), sentineltest.Change{
			Before: files, After: files, Prompts: []string{c.prompt}, Steps: c.steps,
			Event: event.Event{Message: c.lead + "\n```diff\n" + diff + "```"},
		}), c.blocks, name)
	}
}
