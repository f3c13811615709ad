package dashboard_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/dispatch"
	"github.com/picket/picket/examples/picket/dashboard"
	"github.com/picket/picket/integrity"
	"github.com/picket/picket/integrity/event"
)

// withRecord returns a site with that many tool calls, and a verdict and a task for each ten.
func withRecord(b *testing.B, events int) *site {
	const sessions = 10
	s := newSite(b, dashboard.Config{})
	s.login()
	s.trip("tripped")
	for session := range sessions {
		steps := make([]event.Step, events/sessions)
		for i := range steps {
			steps[i] = event.Step{ID: fmt.Sprint(i), Tool: "Read", Action: event.Read, Outcome: event.Succeeded}
		}
		e := event.Event{Client: "claude", Session: fmt.Sprint(session), Dir: s.Dir}
		require.NoError(b, s.ws.Integrity.Amend(b.Context(), s.agent(e.Session), e, integrity.Rules{}, steps))
		s.judge(e.Session, len(steps)/10)
		calls := s.json("agent?name=" + s.agent(e.Session).Name()).Get("calls.read").Int()
		require.GreaterOrEqual(b, int(calls), len(steps))
	}
	tasks := make([]dispatch.Task, events/10)
	for i := range tasks {
		tasks[i].Title = fmt.Sprint("Task ", i)
	}
	_, err := s.ws.Dispatch.AddPlan(b.Context(), s.owner, tasks)
	require.NoError(b, err)
	return s
}

// BenchmarkOverview compares a record of 100,000 events and 10,000 tasks with one a hundredth of that.
func BenchmarkOverview(b *testing.B) {
	sites, took := []*site{withRecord(b, 100_000), withRecord(b, 1000)}, make([]time.Duration, 2)
	for b.Loop() {
		for i, s := range sites {
			start := time.Now()
			status, _ := s.do("/", nil)
			took[i] += time.Since(start)
			require.Equal(b, http.StatusOK, status)
		}
	}
	b.ReportMetric(float64(took[0])/float64(took[1]), "ratio")
}
