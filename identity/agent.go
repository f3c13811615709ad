package identity

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/picket/picket/internal/store"
	"github.com/picket/picket/internal/text"
)

// Agent is what the registry knows of a person or an agent. It proves nothing; an [Actor] does.
type Agent struct {
	Name string `json:"name"`
	Role string `json:"role"`
	// Parent is who delegated to it. It is empty for the owner.
	Parent string `json:"parent,omitempty"`
	// Client, Session and Subagent are set on an agent that was enrolled on first sight.
	Client   string `json:"client,omitempty"`
	Session  string `json:"session,omitempty"`
	Subagent string `json:"subagent,omitempty"`
	// Machine marks one that joined with a key of its own; see [Registry.AddMachine].
	Machine bool `json:"machine,omitempty"`
	// Capabilities, if it is not nil, limits the agent to those of its role's.
	Capabilities []string `json:"capabilities,omitempty"`
	// Paths, if there are any, are the globs that the agent is limited to.
	Paths []string `json:"paths,omitempty"`
	// Key is the ID of its current key.
	Key     string    `json:"key"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
	Revoked time.Time `json:"revoked,omitzero"`
}

const agentColumns = `name, role, parent, client, session, subagent, capabilities, paths, key_id, created, expires, revoked, machine`

// Agent returns the agent of that name, or [ErrNotFound].
func (r *Registry) Agent(ctx context.Context, name string) (Agent, error) {
	a, err := scanAgent(r.db.Row(ctx, `SELECT `+agentColumns+` FROM picket_identity_agents WHERE workspace = ? AND name = ?`, r.db.Workspace, name))
	if errors.Is(err, sql.ErrNoRows) {
		return Agent{}, fmt.Errorf("%w: %q", ErrNotFound, text.Clip(name, 80))
	}
	return a, err
}

// Agents lists every agent, revoked ones included, oldest first.
func (r *Registry) Agents(ctx context.Context) ([]Agent, error) {
	return store.All(ctx, r.db, scanAgent, `SELECT `+agentColumns+` FROM picket_identity_agents WHERE workspace = ? ORDER BY created, name`, r.db.Workspace)
}

// maxDepth bounds a chain of delegation.
const maxDepth = 32

// Lineage returns the named agent, its parent, and so on up to the owner.
func (r *Registry) Lineage(ctx context.Context, name string) ([]Agent, error) {
	var chain []Agent
	for len(chain) <= maxDepth {
		a, err := r.Agent(ctx, name)
		if err != nil {
			return nil, err
		}
		if chain = append(chain, a); a.Name == Owner {
			return chain, nil
		}
		name = a.Parent
	}
	return nil, fmt.Errorf("%w: %s does not descend from the owner", ErrUnproven, chain[0].Name)
}

func (r *Registry) insertAgent(ctx context.Context, a Agent) error {
	capabilities, _ := json.Marshal(a.Capabilities)
	paths, _ := json.Marshal(a.Paths)
	var expires int64
	if !a.Expires.IsZero() {
		expires = a.Expires.UnixNano()
	}
	added, err := r.db.Exec(ctx, `INSERT INTO picket_identity_agents (workspace, `+agentColumns+`)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?) ON CONFLICT DO NOTHING`,
		r.db.Workspace, a.Name, a.Role, a.Parent, a.Client, a.Session, a.Subagent,
		string(capabilities), string(paths), a.Key, a.Created.UnixNano(), expires, a.Machine)
	if err == nil && added == 0 {
		return fmt.Errorf("%w: there is already an agent %q", ErrExists, a.Name)
	}
	return err
}

func scanAgent(row store.Scanner) (a Agent, err error) {
	var capabilities, paths []byte
	var created, expires, revoked int64
	err = row.Scan(&a.Name, &a.Role, &a.Parent, &a.Client, &a.Session, &a.Subagent, &capabilities, &paths, &a.Key, &created, &expires, &revoked, &a.Machine)
	if err != nil {
		return Agent{}, err
	}
	a.Created, a.Expires, a.Revoked = instant(created), instant(expires), instant(revoked)
	return a, errors.Join(json.Unmarshal(capabilities, &a.Capabilities), json.Unmarshal(paths, &a.Paths))
}

func instant(nanos int64) time.Time {
	if nanos == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanos).UTC()
}

func checkName(name string) error { return text.CheckName(name, 64) }
