package identity

import "context"

// Assume returns the named agent for one of its ancestors to act as, which is how an
// orchestrator gets back the workers that it delegated to before a restart. It needs
// [Delegate] and the agent's key file, and gives nothing that [Registry.Rotate] does not.
func (r *Registry) Assume(ctx context.Context, actor *Actor, name string) (*Actor, error) {
	agent, err := r.governed(ctx, actor, name)
	if err != nil {
		return nil, err
	}
	return r.readKey(agent)
}
