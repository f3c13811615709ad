package identity

import (
	"context"
	"os"
	"slices"
)

// traces are what each client leaves in the environment of the commands that it runs.
// A marker names no session, so could be a person's too. Only Gemini CLI leaves nothing better.
func traces(client string) (marker string, sessions []string) {
	switch client {
	case "claude":
		return "", []string{"CLAUDE_CODE_SESSION_ID"}
	case "codex":
		return "", []string{"CODEX_THREAD_ID", "CODEX_SESSION_ID"}
	case "gemini":
		return "GEMINI_CLI", []string{"GEMINI_SESSION_ID"}
	}
	return "", nil
}

// UnderAgent reports whether an environment holds a credential, or the mark that a client
// leaves on the commands it runs. It is what can be told of a process without a store.
func UnderAgent(getenv func(string) string) bool {
	set := func(name string) bool { return name != "" && getenv(name) != "" }
	return set(CredentialVariable) || slices.ContainsFunc(tracedClients(), func(client string) bool {
		marker, sessions := traces(client)
		return set(marker) || slices.ContainsFunc(sessions, set)
	})
}

func tracedClients() []string { return []string{"claude", "codex", "gemini"} }

// fromEnvironment returns the agent of a session that the environment names, or
// failing that of a client that left its mark there and still runs here, or nil.
func (r *Registry) fromEnvironment(ctx context.Context) (*Actor, error) {
	var candidates []binding
	for _, client := range tracedClients() {
		marker, sessions := traces(client)
		told := slices.ContainsFunc(sessions, func(v string) bool { return r.cfg.Getenv(v) != "" })
		if !told && (marker == "" || r.cfg.Getenv(marker) == "") {
			continue
		}
		bound, err := r.bindings(ctx, "client", client)
		if err != nil {
			return nil, err
		}
		for _, b := range bound {
			if r.names(b, b.ID) || r.names(b, b.Subagent) || (!told && b.alive()) {
				candidates = append(candidates, b)
			}
		}
	}
	if len(candidates) == 0 {
		return nil, nil
	}
	return r.likeliest(ctx, candidates, os.Args)
}

// names reports whether the environment gives id as the session or thread of b's client.
func (r *Registry) names(b binding, id string) bool {
	_, variables := traces(b.Client)
	return id != "" && slices.ContainsFunc(variables, func(v string) bool { return r.cfg.Getenv(v) == id })
}
