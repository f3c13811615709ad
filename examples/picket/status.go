package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/picket/picket/integrity"
	"github.com/picket/picket/integrity/event"
)

func (a *app) statusCommand() *cobra.Command {
	return withoutPolicy(&cobra.Command{
		Use:     "status",
		Short:   "Explain the last verdict, and list work that is blocked or unverified",
		Example: "  picket status",
		Args:    takes(0, 0),
		RunE: a.within(func(ctx context.Context, s session, _ []string) error {
			status, err := s.Status(ctx)
			if err != nil {
				return err
			}
			if _, err := s.Policy(); err != nil {
				a.warn("%v", err)
			}
			return a.print(status, func() {
				switch status.Mode {
				case integrity.Suspended:
					a.say("Paused: agents are not checked until `picket resume`.\n")
				case integrity.Trial:
					a.say("Shadow mode: nothing is blocked.\n")
				}
				if status.Last == nil {
					a.say("No verdict yet. One comes when an agent stops; `picket doctor` shows whether the hooks fire.")
					return
				}
				a.say("Last verdict, on %s of %s, %s ago:", status.Last.Kind, status.Last.Agent, ago(status.Last.Time))
				a.describeVerdict(*status.Last)
				for _, v := range status.Open {
					if v.ID != status.Last.ID {
						a.say("Also %s: %s, %s ago (%s)", v.Outcome, v.Agent, ago(v.Time), v.ID)
					}
				}
			})
		}),
	})
}

func ago(t time.Time) time.Duration { return time.Since(t).Round(time.Second) }

func describeClaim(c event.Claim) string {
	return strings.TrimSpace(string(c.Kind) + " " + c.Path + c.Ref)
}

func (a *app) describeVerdict(v integrity.Verdict) {
	for _, c := range v.Claims {
		a.say("  %-9s %s: %s", c.Status, describeClaim(c), c.Reason)
	}
	for _, f := range v.Findings {
		if f.Sentinel != "claims" || f.Severity != event.Note { // Those only repeat the lines above.
			a.say("  %-9s %s/%s: %s", f.Severity, f.Sentinel, f.Rule, f)
		}
	}
	for _, f := range v.Shadowed {
		if f.Severity != event.Note {
			a.say("  would %s %s/%s: %s", f.Severity, f.Sentinel, f.Rule, f)
		}
	}
	for _, why := range v.Unchecked {
		a.say("  unchecked %s", why)
	}
	switch {
	case v.Outcome == integrity.Blocked:
		a.say("Blocked. If that is wrong: picket allow %s", v.ID)
	case v.Tripped:
		a.say("Unverified: the agent was let go after %d blocks. To accept the work: picket allow %s", v.MaxAttempts, v.ID)
	case v.Outcome == integrity.Shadowed:
		a.say("This would have been blocked.")
	case v.Outcome == integrity.Passed && len(v.Claims) == 0:
		a.say("Passed: no claim was made, and nothing blocks.")
	default:
		a.say("%s.", strings.ToUpper(string(v.Outcome[:1]))+string(v.Outcome[1:]))
	}
}
