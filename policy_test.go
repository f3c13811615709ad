package picket

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestSentinelsThatReadTheWholeChangeHaveLonger(t *testing.T) {
	policy, err := ParsePolicy([]byte("sentinels:\n  tamper: {shadow: true}\n  stubs: {timeout: 1s}\n"))
	require.NoError(t, err)
	got := policy.forHost().Sentinels
	require.Equal(t, 30*time.Second, got["tamper"].Timeout)
	require.True(t, got["tamper"].Shadow)
	require.Equal(t, time.Second, got["stubs"].Timeout)
	require.Zero(t, got["guard"].Timeout)
}
