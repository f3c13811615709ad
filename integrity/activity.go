package integrity

import (
	"context"
	"time"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/store"
)

// Activity returns the latest n tool calls, newest first, without their input and output.
// If agent is not empty, only that agent's.
func (r *Recorder) Activity(ctx context.Context, agent string, n int) ([]event.Step, error) {
	// The empty text hides the indexes on workspace, so the database walks back from the newest row and sorts nothing.
	where, args := "workspace || '' = ?", []any{r.db.Workspace}
	if agent != "" {
		where, args = "workspace = ? AND thread IN (SELECT id FROM picket_integrity_threads WHERE workspace = ? AND agent = ?)",
			[]any{r.db.Workspace, r.db.Workspace, agent}
	}
	return store.All(ctx, r.db, scanStep, `SELECT seq, body, '', '' FROM picket_integrity_steps WHERE `+where+` ORDER BY seq DESC LIMIT ?`, append(args, n)...)
}

// Usage counts an agent's tool calls over all its sessions. Tokens are in its client's transcript, not here.
func (r *Recorder) Usage(ctx context.Context, agent string) (event.Usage, error) {
	usage := event.Usage{Calls: map[event.Action]int{}}
	err := r.db.Each(ctx, func(row store.Scanner) error {
		var action event.Action
		var n int
		var started int64
		err := row.Scan(&action, &n, &started)
		if usage.Calls[action] = n; usage.Started.IsZero() || started < usage.Started.UnixNano() {
			usage.Started = time.Unix(0, started)
		}
		return err
	}, `SELECT c.action, SUM(c.n), MIN(t.started) FROM picket_integrity_threads t
		JOIN picket_integrity_calls c ON c.workspace = t.workspace AND c.thread = t.id
		WHERE t.workspace = ? AND t.agent = ? GROUP BY c.action`, r.db.Workspace, agent)
	return usage, err
}

// Transcript returns the path of the client's log of an agent, as of its latest verdict, or "".
func (r *Recorder) Transcript(ctx context.Context, agent string) (string, error) {
	latest, err := store.All(ctx, r.db, scanJSON[filed], `SELECT body FROM picket_integrity_verdicts
		WHERE workspace = ? AND agent = ? ORDER BY seq DESC LIMIT 1`, r.db.Workspace, agent)
	if len(latest) == 0 {
		return "", err
	}
	return latest[0].Event.Transcript, nil
}
