package identity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The built-in roles.
const (
	Owner        = "owner"        // the person, who may do anything; also that person's name
	Orchestrator = "orchestrator" // plans, delegates and merges, so it holds all that it hands on
	Worker       = "worker"       // does the work, and never approves it
	Reviewer     = "reviewer"     // approves or rejects the work of others
	Guardian     = "guardian"     // can only block
)

// The capabilities that Picket's packages ask for. A role may also hold names of the
// embedder's own, which have a colon in them, such as "acme:deploy".
const (
	RecordWork    = "work.record"    // record steps, evidence and verdicts
	AcquireLease  = "lease.acquire"  // take leases, and renew and release one's own
	AddTask       = "task.add"       // add, change and cancel tasks
	ClaimTask     = "task.claim"     // claim a task and report on it
	ManageWorkers = "worker.manage"  // spawn, resume, interrupt and remove workers
	RequestReview = "review.request" // ask for a review
	Review        = "review.decide"  // approve or reject; see [Registry.AuthorizeReview]
	Veto          = "veto"           // veto work, and lift one's own veto
	Merge         = "merge"          // merge approved work
	Mail          = "mail"           // send mail, and mark one's own as read
	WriteWiki     = "wiki.write"     // change pages and add sources
	Delegate      = "agent.delegate" // add agents beneath oneself, and revoke them
)

// The capabilities that only the owner has. No role can hold them.
const (
	ActAs       = "agent.as"     // act under another agent's name
	Allow       = "allow"        // clear a block
	Pause       = "pause"        // suspend and resume the checks
	Trust       = "trust"        // accept a policy, which a machine also does for itself
	AddSentinel = "sentinel.add" // add or remove a sentinel
	BreakLease  = "lease.break"  // end another's lease
	AddMachine  = "machine.add"  // let another machine join
	ManageStore = "store.manage" // copy, back up and restore the store
)

func ownerOnly() []string {
	return []string{ActAs, Allow, Pause, Trust, AddSentinel, BreakLease, AddMachine, ManageStore}
}

func builtin(role string) []string {
	switch role {
	case Orchestrator:
		return []string{RecordWork, AcquireLease, AddTask, ClaimTask, ManageWorkers, RequestReview, Review, Veto, Merge, Mail, WriteWiki, Delegate}
	case Worker:
		return []string{RecordWork, AcquireLease, ClaimTask, RequestReview, Mail, WriteWiki}
	case Reviewer:
		return []string{RecordWork, Review, Mail}
	case Guardian:
		return []string{Veto}
	}
	return nil
}

// role returns the capabilities of a role that can be given to an agent.
func (r *Registry) role(name string) ([]string, error) {
	if capabilities := builtin(name); capabilities != nil {
		return capabilities, nil
	}
	if capabilities, ok := r.cfg.Roles[name]; ok {
		return append([]string{}, capabilities...), nil
	}
	names := append([]string{Worker, Reviewer, Guardian, Orchestrator}, slices.Sorted(maps.Keys(r.cfg.Roles))...)
	return nil, fmt.Errorf("%q is not a role that an agent can have; use one of %s", name, strings.Join(names, ", "))
}

// CheckRoles returns the error that [New] would for these values of Config.Roles and Config.EnrolAs.
func CheckRoles(roles map[string][]string, enrolAs string) error {
	r := Registry{cfg: Config{Roles: roles}}
	known := builtin(Orchestrator)
	for _, name := range slices.Sorted(maps.Keys(r.cfg.Roles)) {
		if name == Owner || builtin(name) != nil {
			return fmt.Errorf("role %q is built in and cannot be redefined; give yours another name", name)
		}
		if err := checkName(name); err != nil {
			return fmt.Errorf("role %w", err)
		}
		for _, c := range r.cfg.Roles[name] {
			if slices.Contains(ownerOnly(), c) {
				return fmt.Errorf("role %q: only the owner can have the capability %q", name, c)
			}
			if !slices.Contains(known, c) && !strings.Contains(c, ":") {
				return fmt.Errorf("role %q: %q is not a capability; use %s, or a name of your own with a colon in it", name, c, strings.Join(known, ", "))
			}
		}
	}
	_, err := r.role(cmp.Or(enrolAs, Worker))
	return err
}

// holds reports whether a's own grant includes a capability, whatever its ancestors' do.
func (r *Registry) holds(a Agent, capability string) bool {
	if a.Role == Owner {
		return a.Name == Owner
	}
	if a.Machine && capability == Trust {
		return true // What may run on a machine is for whoever keeps that machine to say.
	}
	if a.Capabilities != nil && !slices.Contains(a.Capabilities, capability) {
		return false
	}
	current, err := r.role(a.Role)
	if err != nil {
		// This process was not told of the role, so the list that was stored with the agent stands.
		current = a.Capabilities
	}
	return slices.Contains(current, capability)
}
