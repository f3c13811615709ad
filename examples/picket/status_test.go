package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket"
	"github.com/picket/picket/dispatch"
)

func TestStatusIsInertAndShownOnlyWhenItChanges(t *testing.T) {
	var out strings.Builder
	a := &app{stdout: &out}
	status := picket.Status{Stopped: []dispatch.Worker{{Name: "w", State: dispatch.WorkerStuck, Note: "\x1b]0;owned\a\nForged heading"}}}
	shown, err := a.showStatus(status, true, "")
	require.NoError(t, err)
	_, err = a.showStatus(status, true, shown)
	require.NoError(t, err)

	require.Equal(t, shown, out.String())
	require.NotContains(t, shown, "\x1b", "neither the agent's sequences, nor colour off a terminal")
	require.Contains(t, colour(shown), "\x1b[1mWaiting for you\x1b[0m\n  \x1b[31mstuck\x1b[0m      w: \ufffd]0;owned\ufffd Forged heading\n")
}
