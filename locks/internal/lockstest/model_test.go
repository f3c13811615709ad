package lockstest

import (
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"
)

// A model that accepted everything would make RunProcesses prove nothing.
func TestModelRejectsFaults(t *testing.T) {
	grant := porcupine.Operation{Input: call{Op: "acquire"}, Output: reply{OK: true, Token: 5}, Call: 1, Return: 2}
	for name, c := range map[string]struct {
		call  call
		reply reply
		sound bool
	}{
		"a fair refusal":      {call{Worker: 1, Op: "acquire", Choice: 1}, reply{}, true},
		"a second holder":     {call{Worker: 1, Op: "acquire", Choice: 1}, reply{OK: true, Token: 6}, false},
		"a needless refusal":  {call{Worker: 1, Op: "acquire", Choice: 5}, reply{}, false},
		"a token that falls":  {call{Worker: 1, Op: "acquire", Choice: 5}, reply{OK: true, Token: 4}, false},
		"a grant that's gone": {call{Op: "list"}, reply{OK: true}, false},
		"a lost renewal":      {call{Op: "renew", Token: 5}, reply{}, false},
		"no winner":           {call{Op: "contest"}, reply{}, false},
	} {
		history := []porcupine.Operation{grant, {Input: c.call, Output: c.reply, Call: 3, Return: 4}}
		require.Equal(t, c.sound, porcupine.CheckOperations(model(), history), name)
	}
}
