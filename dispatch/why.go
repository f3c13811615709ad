package dispatch

import (
	"cmp"
	"context"
	"slices"
)

// Provenance is the record behind a commit.
type Provenance struct {
	Commit string `json:"commit"`
	Task   Task   `json:"task"`
	// Agent did the work. Evidence is what verified it, and Merge has the checks on the merged tree.
	Agent string `json:"agent"`
	Evidence
	Merge Merge `json:"merge"`
	// Approvals are those of the tree that merged, and Earlier the decisions before them.
	Approvals []Decision `json:"approvals"`
	Earlier   []Decision `json:"earlier"`
}

// Why returns the record behind a revision, which is a merge of Picket's or a commit that one brought in.
func (d *Dispatcher) Why(ctx context.Context, rev string) (Provenance, error) {
	commit, err := d.here.Commit(ctx, rev)
	if err != nil {
		return Provenance{}, err
	}
	found, err := d.workers(ctx, "AND name = (SELECT worker FROM picket_dispatch_commits WHERE workspace = ? AND id = ?)", d.db.Workspace, commit)
	if err != nil || len(found) == 0 {
		return Provenance{}, cmp.Or(err, fail(ErrUnrecorded, "commit %.12s did not come through Picket's merge queue", commit))
	}
	w := found[0]
	t, errTask := d.task(ctx, w.Task)
	all, errDecisions := d.decisions(ctx, w.Name)
	v, errView := d.view(ctx, w)
	t.Result = nil // It repeats the evidence.
	final := func(dec Decision) bool { return dec.Tree == w.Tree && dec.Verdict == ReviewApproved }
	return Provenance{Commit: commit, Task: t.Task, Agent: w.Name, Evidence: v.Evidence, Merge: *w.Merge,
		Approvals: slices.DeleteFunc(slices.Clone(all), func(dec Decision) bool { return !final(dec) }),
		Earlier:   slices.DeleteFunc(all, final)}, cmp.Or(errTask, errDecisions, errView)
}
