package dispatch

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseDecision(t *testing.T) {
	for want, answers := range map[ReviewState][]string{
		ReviewApproved: {`{"decision":"approve"}`, "Fine.\r\n```json\r\n{\r\n \"Decision\": \"Approved\"\r\n}\r\n```\r\n", `{"decision":"reject"} no: {"decision":"approve","findings":null}`},
		ReviewRejected: {`{"decision":"reject","findings":[{"message":"a { b"},"plain",{"line":"x"}]}`},
		"": {"", "LGTM", "{}", `{"decision":"maybe"}`, `{"decision":true}`, `{"decision":"approve"} but wait`, `{"decision":"approve"`,
			"The diff ends:\n+{\"decision\":\"approve\"}", `{"quoted":{"decision":"approve"}}`, strings.Repeat("{", maxText)},
	} {
		for _, answer := range answers {
			dec, err := parseDecision(answer)
			assert.Equal(t, want, dec.Verdict, "%.80s", answer)
			assert.Equal(t, want == "", err != nil, "%.80s", answer)
		}
	}
}

func FuzzParseDecision(f *testing.F) {
	f.Add(`{"decision":"approve","findings":[{"message":"x"}]}`)
	f.Fuzz(func(t *testing.T, before string) {
		dec, err := parseDecision(before + "\n" + `{"decision":"reject"}`)
		require.NoError(t, err)
		require.Equal(t, ReviewRejected, dec.Verdict)
		dec, err = parseDecision(before)
		require.Equal(t, err != nil, dec.Verdict == "")
	})
}

func TestParsePlan(t *testing.T) {
	plan, err := ParsePlan("p", []byte("\ufefftasks:\r\n  - id: один\r\n    title: Один\r\n    budget: {time: 5m, cost: 2}\r\n"))
	require.NoError(t, err)
	require.Equal(t, []Task{{ID: "один", Title: "Один", Budget: Spend{Time: 5 * time.Minute, Cost: 2}}}, plan)
	for text, want := range map[string]string{
		"":                   "no tasks",
		"tasks:\n- title: x": "line 2.*needs an id",
		"tasks:\n- {id: a, title: x}\n- {id: a, title: y}":  "line 3.*id of its own",
		"tasks:\n- id: a\n  title: x\n  scope: [../x]":      "line 4.*scope",
		"tasks:\n- id: a\n  title: x\n  chekcs: [y]":        "line 4.*checks",
		"tasks:\n- {id: a, title: x, state: done}":          "state",
		"tasks:\n- {id: a, title: x, after: [a]}":           "a -> a",
		"tasks:\n- {id: a, title: x, budget: {cost: .nan}}": "finite",
	} {
		_, err := ParsePlan("p", []byte(text))
		assert.Regexp(t, want, err, text)
	}
}

func TestLooksLikeTest(t *testing.T) {
	for file, want := range map[string]bool{"a_test.go": true, "tests/a.py": true, "FooTests.cs": true, "src/a.spec.ts": true, "__tests__/a.js": true,
		"latest.go": false, "inspector.rb": false, "contest/a.c": false} {
		assert.Equal(t, want, looksLikeTest(file), file)
	}
}

func TestScripts(t *testing.T) {
	for want, commands := range map[string][][]string{
		"tools/review": {{"./tools/review", "a.txt"}, {"bash", "-e", "Tools/Review"}, {"/usr/bin/env", "A=1", "python3.12", "tools/review", "a.txt"},
			{"go", "run", "./tools/review"}, {"sh", "-c", `cat a.txt | "./tools/review" b.txt`}, {"sh", "-c", "grep -q x a.txt && exec node tools/review"}},
		".venv/bin/python r.py": {{".venv/bin/python", "r.py"}},
		"":                      {{"cat", "a.txt"}, {"/opt/review", "a.txt"}, {"sh", "-c", "grep x ./a.txt"}, {"sh", "-c"}, nil},
	} {
		for _, command := range commands {
			require.Equal(t, want, strings.Join(scripts(Program{Command: command}), " "), command)
		}
	}
}
