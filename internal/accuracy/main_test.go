package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/testkit"
)

func TestTargetsAreMet(t *testing.T) {
	var out strings.Builder
	met, err := measure(t.Context(), testkit.Shared(t, "agent-logs"), &out)
	require.NoError(t, err)
	require.True(t, met, out.String())
}
