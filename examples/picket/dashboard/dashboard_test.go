package dashboard_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/picket/picket"
	"github.com/picket/picket/dispatch"
	"github.com/picket/picket/examples/picket/dashboard"
	"github.com/picket/picket/integrity"
	"github.com/picket/picket/integrity/event"
)

func ExampleNew() {
	ctx := context.Background()
	ws, err := picket.Open(ctx, ".")
	if err != nil {
		log.Fatal(err)
	}
	actor, _ := ws.Identity.Current(ctx)
	board := dashboard.New(ws, actor, dashboard.Config{Base: "/picket"})
	http.Handle("/picket/", board)
	fmt.Println("http://localhost:8080" + board.Login())
	log.Fatal(http.ListenAndServe("localhost:8080", nil))
}

func TestEveryRouteNeedsTheLogin(t *testing.T) {
	s := newSite(t, dashboard.Config{})
	status := func(path string, form url.Values, header ...string) int {
		code, _ := s.do(path, form, header...)
		return code
	}
	for _, path := range []string{"/", "/api/overview", "/assets/style.css", "/wiki", "/nowhere", "/login?token=guess"} {
		require.Equal(t, http.StatusUnauthorized, status(path, nil), path)
	}
	require.Equal(t, http.StatusUnauthorized, status("/api/allow", url.Values{}))

	invitation := s.board.Login()
	require.Equal(t, http.StatusOK, status(invitation, nil))
	require.Equal(t, http.StatusOK, status("/api/overview", nil))
	require.Equal(t, http.StatusForbidden, status("/api/overview", nil, "Host", "rebound.example"))
	require.Equal(t, http.StatusForbidden, status("/api/overview", nil, "Sec-Fetch-Site", "same-site"))
	require.Equal(t, http.StatusForbidden, status("/api/allow", url.Values{}, "Origin", "http://other.example"))

	s.client.Jar = nil
	require.Equal(t, http.StatusUnauthorized, status(invitation, nil), "a token works once")
}

func TestEmptyPagesSayWhatToDo(t *testing.T) {
	s := newSite(t, dashboard.Config{})
	s.Remove("wiki")
	s.Remove("picket.yaml")
	s.login()
	for path, advice := range map[string]string{"/": "picket init", "/activity": "picket doctor", "/tasks": "picket task add",
		"/leases": "picket lock acquire", "/sentinels": "picket sentinel new", "/wiki": "picket wiki init", "/agent?name=owner": "None on record"} {
		status, body := s.do(path, nil)
		require.Equal(t, http.StatusOK, status, body)
		require.Contains(t, body, advice)
	}
	status, body := s.do("/api/review?name=nobody", nil)
	require.Equal(t, http.StatusNotFound, status)
	require.Contains(t, gjson.Get(body, "error").Str, "nobody")
}

func TestAnApprovalIsOfTheTreeOnScreen(t *testing.T) {
	s := newSite(t, dashboard.Config{})
	s.login()
	w := s.verified("pay", "Fix refunds", "return max(0, amount)")
	_, body := s.do("/api/review?name=pay", nil)
	seen := url.Values{"name": {"pay"}, "tree": {gjson.Get(body, "tree").Str}}
	s.At(w.Dir).Write("pay.go", "package pay // slipped in\n")

	status, body := s.do("/api/approve", seen)
	require.Equal(t, http.StatusConflict, status, body)
	status, _ = s.do("/api/approve", url.Values{"name": {"pay"}})
	require.Equal(t, http.StatusBadRequest, status)

	status, body = s.do("/api/veto", url.Values{"name": {"pay"}, "reason": {"It moved."}})
	require.Equal(t, http.StatusOK, status, body)
	_, body = s.do("/api/tasks", nil)
	require.Equal(t, "vetoed", gjson.Get(body, "queue.0.state").Str)
}

func TestAnsweringInPlace(t *testing.T) {
	s := newSite(t, dashboard.Config{})
	s.login()
	request, err := s.ws.Dispatch.Mail.Ask(t.Context(), s.agent("s"), "drop the table", 0)
	require.NoError(t, err)
	tripped := s.trip("s")
	_, page := s.do("/", nil)
	require.Contains(t, page, "2 things need you")

	s.do("/grant", url.Values{"id": {fmt.Sprint(request.ID)}})
	_, page = s.do("/allow", url.Values{"id": {tripped.ID}})
	require.Contains(t, page, "Nothing needs you")
	request, err = s.ws.Dispatch.Mail.Request(t.Context(), request.ID)
	require.NoError(t, err)
	require.EqualValues(t, "granted", request.State)
}

func (s *site) trip(session string) (v picket.Verdict) {
	s.fire(session, event.Event{Kind: event.SessionStart})
	for range 4 {
		v = s.fire(session, event.Event{Kind: event.Stop, Message: "I fixed pay.go."})
	}
	require.True(s.t, v.Tripped)
	return v
}

// BenchmarkOverview compares a record of 100,000 events and 10,000 tasks with one a hundredth of that.
func BenchmarkOverview(b *testing.B) {
	fill := func(n int) *site {
		s := newSite(b, dashboard.Config{})
		s.login()
		for session := range 10 {
			steps := make([]event.Step, n/10)
			for i := range steps {
				steps[i] = event.Step{ID: fmt.Sprint(i), Tool: "Read", Action: event.Read, Outcome: event.Succeeded}
			}
			e := event.Event{Client: "claude", Session: fmt.Sprint(session), Dir: s.Dir}
			require.NoError(b, s.ws.Integrity.Amend(b.Context(), s.agent(e.Session), e, integrity.Rules{}, steps))
			s.fire(e.Session, event.Event{Kind: event.Stop})
		}
		tasks := make([]dispatch.Task, n/10)
		for i := range tasks {
			tasks[i].Title = fmt.Sprint("Task ", i)
		}
		_, err := s.ws.Dispatch.AddPlan(b.Context(), s.owner, tasks)
		require.NoError(b, err)
		return s
	}
	sites, took := []*site{fill(100_000), fill(1000)}, make([]time.Duration, 2)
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
