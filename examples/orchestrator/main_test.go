package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket"
	"github.com/picket/picket/dispatch"
	"github.com/picket/picket/internal/testkit"
)

func TestItWaitsForAReviewAndGoesOn(t *testing.T) {
	repo := testkit.NewRepo(t, map[string]string{"plan.yaml": "tasks:\n- {id: one, title: One}\n- {id: two, title: Two, after: [one]}\n"})
	orchestrate := func() string {
		var out strings.Builder
		require.NoError(t, run(t.Context(), repo.Dir, []string{repo.Path("plan.yaml"), "sh", "-c", "echo $PICKET_TASK >> done.txt"}, &out))
		return out.String()
	}
	require.Equal(t, "one\tone-1\tverified\tit has 0 of 1 approval\n", orchestrate())

	ws, err := picket.Open(t.Context(), repo.Dir)
	require.NoError(t, err)
	defer ws.Close()
	owner, err := ws.Identity.Owner(t.Context())
	require.NoError(t, err)
	_, err = ws.Dispatch.Approve(t.Context(), owner, "one-1", dispatch.Decision{})
	require.NoError(t, err)

	require.Regexp(t, "^one\tone-1\tmerged\t\ntwo\ttwo-1\tverified", orchestrate())
	require.Equal(t, "one\n", repo.Read("done.txt"))
}
