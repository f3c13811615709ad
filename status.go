package picket

import (
	"context"
	"slices"

	"github.com/picket/picket/integrity"
)

// Status is where things stand in a workspace.
type Status struct {
	Mode integrity.Mode `json:"mode"`
	// Last is the latest verdict, if there is one.
	Last *integrity.Verdict `json:"last"`
	// Open holds, for each agent whose latest stop did not pass, the verdict on it. The newest is first.
	Open []integrity.Verdict `json:"open"`
	// Recent holds the latest verdicts, newest first.
	Recent []integrity.Verdict `json:"recent"`
}

// Status reads the latest verdicts.
func (ws *Workspace) Status(ctx context.Context) (Status, error) {
	const searched, listed = 200, 10
	s := Status{Open: []integrity.Verdict{}}
	var err error
	if s.Mode, err = ws.Integrity.Mode(ctx); err != nil {
		return s, err
	}
	if policy, _ := ws.Policy(); policy.Shadow && s.Mode == integrity.Enforcing {
		s.Mode = integrity.Trial
	}
	verdicts, err := ws.Integrity.Verdicts(ctx, "", searched)
	s.Recent = verdicts[:min(len(verdicts), listed)]
	settled := map[string]bool{}
	for _, v := range verdicts {
		if s.Last == nil && (v.Kind.Ends() || v.Outcome != integrity.Passed) {
			s.Last = &v
		}
		if !v.Kind.Ends() || settled[v.Agent] {
			continue
		}
		settled[v.Agent] = true
		if slices.Contains([]integrity.Outcome{integrity.Blocked, integrity.Unverified, integrity.Shadowed}, v.Outcome) {
			s.Open = append(s.Open, v)
		}
	}
	return s, err
}
