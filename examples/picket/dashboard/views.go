package dashboard

import (
	"errors"
	"net/http"
	"slices"

	"github.com/picket/picket/dispatch"
	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/locks"
	"github.com/picket/picket/sentinels"
)

// pageSize is how many rows a page lists.
const pageSize = 100

func (d *Dashboard) overview(r *http.Request) (any, error) { return d.ws.Status(r.Context()) }

func (d *Dashboard) review(r *http.Request) (any, error) {
	return d.ws.Dispatch.Review(r.Context(), r.FormValue("name"))
}

func (d *Dashboard) agent(r *http.Request) (any, error) {
	return d.ws.Timeline(r.Context(), r.FormValue("name"))
}

func (d *Dashboard) activity(r *http.Request) (any, error) {
	steps, err := d.ws.Integrity.Activity(r.Context(), "", pageSize)
	return struct {
		Steps []event.Step `json:"steps"`
	}{steps}, err
}

type tasksView struct {
	Tasks []dispatch.Task `json:"tasks"`
	// Next is the value of "after" for the next page.
	Next    string            `json:"next,omitempty"`
	Queue   []dispatch.Worker `json:"queue"`
	Picture picture           `json:"-"`
}

func (d *Dashboard) tasks(r *http.Request) (any, error) {
	tasks, errTasks := d.ws.Dispatch.Tasks(r.Context(), dispatch.TaskQuery{After: r.FormValue("after"), Limit: pageSize + 1})
	workers, errWorkers := d.ws.Dispatch.Workers(r.Context())
	v := tasksView{Tasks: tasks, Queue: slices.DeleteFunc(workers, func(w dispatch.Worker) bool {
		return !slices.Contains([]dispatch.WorkerState{dispatch.WorkerVerified, dispatch.WorkerMerging, dispatch.WorkerProposed, dispatch.WorkerVetoed}, w.State)
	})}
	if len(tasks) > pageSize {
		v.Tasks, v.Next = tasks[:pageSize], tasks[pageSize-1].ID
	}
	v.Picture = taskPicture(v.Tasks)
	return v, errors.Join(errTasks, errWorkers)
}

func (d *Dashboard) leases(r *http.Request) (any, error) {
	held, errHeld := d.ws.Locks.List(r.Context())
	waiting, errWaiting := d.ws.Locks.Waiting(r.Context())
	return struct {
		Leases  []locks.Lease `json:"leases"`
		Waiting []locks.Lease `json:"waiting"`
	}{held, waiting}, errors.Join(errHeld, errWaiting)
}

type sentinelView struct {
	sentinels.Info
	// Findings are from the latest verdicts.
	Findings []event.Finding `json:"findings"`
}

func (d *Dashboard) sentinels(r *http.Request) (any, error) {
	all, errList := d.ws.ListSentinels(r.Context())
	verdicts, errVerdicts := d.ws.Integrity.Verdicts(r.Context(), "", pageSize)
	findings := map[string][]event.Finding{}
	for _, v := range verdicts {
		for _, f := range slices.Concat(v.Findings, v.Shadowed) {
			findings[f.Sentinel] = append(findings[f.Sentinel], f)
		}
	}
	views := []sentinelView{}
	for _, s := range all {
		views = append(views, sentinelView{s, append([]event.Finding{}, findings[s.Name]...)})
	}
	return struct {
		Sentinels []sentinelView `json:"sentinels"`
	}{views}, errors.Join(errList, errVerdicts)
}
