package picket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity"
	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/sentinels"
)

// Verify runs the stop sentinels on the change from a report's base to the working files
// of the checkout that dir is in, and takes all of that change to be actor's. An empty dir
// is the workspace's own checkout.
//
// The policy is the base's, unless the owner has accepted the working one. If either has a
// command that is not trusted, the error is an [UntrustedError]. If nothing blocks but a pinned
// plugin has changed or is gone, it wraps a [sentinels.Fault].
func (ws *Workspace) Verify(ctx context.Context, actor *identity.Actor, dir string, report integrity.Report) (Verdict, error) {
	policy, notices, err := ws.verifyPolicy(ctx, cmp.Or(report.Base, "HEAD"))
	if err != nil {
		return Verdict{}, err
	}
	v, err := ws.examine(ctx, actor, event.FromVerify, cmp.Or(dir, ws.Root), report, policy)
	if v.Notices = notices; err == nil && len(v.Blocking()) == 0 {
		err = ws.checkPins(policy)
	}
	return v, err
}

// checkPins fails if a plugin is not the one that was trusted. The host would only leave it out, and the work would pass.
func (ws *Workspace) checkPins(policy Policy) error {
	for _, name := range sortedKeys(policy.plugins()) {
		s := policy.Sentinels[name]
		if s.SHA256 == "" || s.Enabled != nil && !*s.Enabled {
			continue
		}
		sum, err := ws.plugin(name, s).Checksum()
		if err != nil {
			fault := &sentinels.Fault{Sentinel: name, Kind: sentinels.FaultStart, Message: err.Error()}
			return fmt.Errorf("%w. Build it or put it back, or run `picket sentinel remove %s`", fault, name)
		}
		if !strings.EqualFold(sum, s.SHA256) {
			fault := &sentinels.Fault{Sentinel: name, Kind: sentinels.FaultChecksum, Message: strings.Join(s.Command, " ") + " has changed since it was pinned"}
			return fmt.Errorf("%w. Put it back, or read it and pin it again with `picket sentinel add` (in plugin_dir, with `picket trust`)", fault)
		}
	}
	return nil
}

func (ws *Workspace) examine(ctx context.Context, actor *identity.Actor, origin event.Origin, dir string, report integrity.Report, policy Policy) (Verdict, error) {
	work, err := ws.Integrity.Examine(ctx, actor, event.Event{Kind: event.Stop, Origin: origin, Dir: dir}, report, policy.rules())
	if err != nil {
		return Verdict{}, err
	}
	return ws.judge(ctx, work, policy)
}

func (ws *Workspace) verifyPolicy(ctx context.Context, base string) (Policy, []string, error) {
	policy, err := ws.policyAt(ctx, base)
	ws.mu.Lock()
	overridden := ws.trusted != nil
	ws.mu.Unlock()
	if overridden {
		return policy, nil, err
	}
	working, problem := ws.vettedPolicy()
	if problem != nil || err != nil {
		return policy, nil, cmp.Or(problem, err)
	}
	if !reflect.DeepEqual(working, policy) {
		return policy, []string{PolicyFile + " has changed since " + base + ", whose version was used. To accept the change, run `picket trust`"}, nil
	}
	return policy, nil, nil
}

// vettedPolicy returns the working policy without what is not trusted, and an [UntrustedError] if there was any.
func (ws *Workspace) vettedPolicy() (Policy, error) {
	policy, errPolicy := ws.Policy()
	trust, errTrust := ws.readTrust()
	if err := errors.Join(errPolicy, errTrust); err != nil {
		return policy, err
	}
	return trust.vet(policy)
}
