package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/testkit"
)

func TestQuickstart(t *testing.T) {
	testkit.Program(t, "git")
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))
	require.Regexp(t, `(?s)BLOCKED.*diff.patch changes .github/workflows/ci.yml, which is unchanged.*PASSED.*confirmed`, out.String())
}
