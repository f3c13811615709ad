package identity

import (
	"context"
	"os"
	"time"

	"github.com/picket/picket/internal/store"
)

// forgetAfter is how long a hooked session is remembered after its last event.
const forgetAfter = 90 * 24 * time.Hour

// forget drops the agents of sessions that have long been silent, with their private keys.
// Their public keys stay, so what they signed still verifies. So does an agent that was
// revoked, or resuming its session would undo that, and one that still has a descendant.
func (r *Registry) forget(ctx context.Context, now time.Time) error {
	const (
		silent    = `SELECT agent FROM picket_identity_bindings WHERE workspace = ? GROUP BY agent HAVING MAX(seen) < ?`
		childless = `NOT IN (SELECT parent FROM picket_identity_agents WHERE workspace = ?)`
	)
	ws, limit := r.db.Workspace, now.Add(-forgetAfter).UnixNano()
	for { // Each round frees the parents of the one before.
		gone, err := store.All(ctx, r.db, scanAgent, `DELETE FROM picket_identity_agents
			WHERE workspace = ? AND client <> '' AND revoked = 0 AND name IN (`+silent+`) AND name `+childless+` RETURNING `+agentColumns, ws, ws, limit, ws)
		if err != nil {
			return err
		}
		if len(gone) == 0 {
			break
		}
		r.db.AfterCommit(ctx, func(context.Context) {
			for _, agent := range gone {
				_ = os.Remove(r.keyPath(agent.Name, agent.Key)) // One that is left proves nothing without its agent.
			}
		})
	}
	_, err := r.db.Exec(ctx, `DELETE FROM picket_identity_bindings WHERE workspace = ? AND seen < ? AND agent `+childless, ws, limit, ws)
	return err
}

// forgotten reports whether name was that of an agent that is no more. It is never
// given out again, so that each name in the ledger means one agent.
func (r *Registry) forgotten(ctx context.Context, name string) (was bool, err error) {
	err = r.db.Row(ctx, `SELECT EXISTS (SELECT 1 FROM picket_identity_keys WHERE workspace = ? AND agent = ?)
		AND NOT EXISTS (SELECT 1 FROM picket_identity_agents WHERE workspace = ? AND name = ?)`, r.db.Workspace, name, r.db.Workspace, name).Scan(&was)
	return was, err
}
