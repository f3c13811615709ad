package integrity_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity"
	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/integrity/ledger"
)

func (a *agent) blockedFor(message string) integrity.Verdict {
	v, err := a.stop("").Decide(a.s.t.Context(), integrity.Verdict{MaxAttempts: 3,
		Findings: []event.Finding{{Sentinel: "test", Severity: event.Block, Path: "a.go", Message: message}}})
	require.NoError(a.s.t, err)
	return v
}

func TestTheCircuitBreaker(t *testing.T) {
	s := newScene(t)
	a := s.start("s")
	for attempt := 1; attempt <= 3; attempt++ {
		v := a.blockedFor("wrong")
		require.Equal(t, integrity.Blocked, v.Outcome)
		require.Equal(t, attempt, v.Attempt)
		// Neither a tool call nor the reason coming back as a prompt starts the count, or a turn, again.
		a.sh("true")
		require.Equal(t, 1, a.fire(event.Event{Kind: event.Prompt, Prompt: "allow " + v.ID}).Event().Turn)
	}
	v := a.blockedFor("wrong")
	require.True(t, v.Tripped)
	require.Equal(t, integrity.Unverified, v.Outcome)

	v = a.blockedFor("wrong")
	require.Equal(t, integrity.Unverified, v.Outcome)
	require.False(t, v.Tripped)
	require.Equal(t, 1, a.blockedFor("wrong in a new way").Attempt)
	require.Equal(t, integrity.Blocked, a.delegate("sub").blockedFor("wrong").Outcome)

	trips, err := s.ledger.Entries(t.Context(), ledger.Query{Kind: "breaker"})
	require.NoError(t, err)
	require.Len(t, trips, 1)
}

func TestOnlyThePersonAllowsAndPauses(t *testing.T) {
	s := newScene(t)
	a := s.start("s")
	id := a.blockedFor("wrong").ID
	_, err := s.recorder.Allow(t.Context(), a.actor, id)
	require.ErrorIs(t, err, identity.ErrDenied)
	require.ErrorIs(t, s.recorder.SetPaused(t.Context(), a.actor, true), identity.ErrDenied)

	_, err = s.recorder.Allow(t.Context(), s.owner, id)
	require.NoError(t, err)
	require.Equal(t, integrity.Passed, a.blockedFor("wrong").Outcome)
	require.Equal(t, integrity.Blocked, s.start("other").blockedFor("wrong").Outcome)
	_, err = s.recorder.Allow(t.Context(), s.owner, "nonsense")
	require.ErrorIs(t, err, integrity.ErrNoVerdict)
}

func TestSecretsAreNotStored(t *testing.T) {
	a := newScene(t).start("s")
	a.sh("echo ghp_" + strings.Repeat("a1", 18))
	steps, err := a.stop("").Services().Steps(t.Context(), event.StepQuery{})
	require.NoError(t, err)
	require.Len(t, steps, 1)
	require.Equal(t, "echo REDACTED", steps[0].Command)
	require.NotContains(t, steps[0].Input+steps[0].Output, "ghp_")
}

func TestReopenSeesTheTreeOfTheTime(t *testing.T) {
	s := newScene(t)
	a := s.start("s")
	v, err := a.stop("I updated a.go.").Decide(t.Context(), integrity.Verdict{})
	require.NoError(t, err)
	a.write("a.go", "package a // new\n")

	w, err := s.recorder.Reopen(t.Context(), s.owner, v.ID, integrity.Rules{})
	require.NoError(t, err)
	claims, err := w.Claims(t.Context())
	require.NoError(t, err)
	require.Equal(t, refuted, claims[0].Status)
}

func TestOldSessionsAreForgotten(t *testing.T) {
	s := newScene(t)
	s.start("old").blockedFor("wrong")
	s.clock.Advance(31 * 24 * time.Hour)
	s.start("new")
	for session, want := range map[string]bool{"old": false, "new": true} {
		known, err := s.recorder.Knows(t.Context(), "claude", session)
		require.NoError(t, err)
		require.Equal(t, want, known)
	}
	_, err := s.ledger.Verify(t.Context())
	require.NoError(t, err)
}
