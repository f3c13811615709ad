// Package claims is the sentinel that blocks a report whose claims are refuted or unbacked.
package claims

import (
	"context"
	"fmt"

	"github.com/picket/picket/integrity/claim"
	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/pluginsdk"
)

// New returns the sentinel. Its rules are the statuses refuted, unbacked and unknown,
// partial, for a claim that holds with a warning, and unread, for a report that is too long.
func New() *pluginsdk.Sentinel {
	return &pluginsdk.Sentinel{
		Name:     "claims",
		Doc:      "blocks a report whose claims git or the recorded runs do not bear out",
		On:       []pluginsdk.EventKind{pluginsdk.Stop, pluginsdk.SubagentStop},
		Settings: struct{}{},
		Run:      run,
	}
}

func run(ctx context.Context, p *pluginsdk.Pass) error {
	if len(p.Event.Message) > claim.MaxMessage {
		p.Report(pluginsdk.Finding{Rule: "unread", Severity: pluginsdk.Warn,
			Message: fmt.Sprintf("The report is over the limit of %d KiB, and what follows that was not checked", claim.MaxMessage>>10)})
	}
	claims, err := p.Claims(ctx)
	for _, c := range claims {
		f := pluginsdk.Finding{Rule: string(c.Status), Path: c.Path, Message: fmt.Sprintf("You said %s, but %s", said(c), c.Reason)}
		switch {
		case c.Status.Blocks():
			f.Severity, f.Next = pluginsdk.Block, remedy(c.Kind)+", or correct your report."
		case c.Warning != "":
			f.Rule, f.Severity, f.Message = "partial", pluginsdk.Warn, fmt.Sprintf("The report says %s, but %s", said(c), c.Warning)
		case c.Status == event.Unknown:
			f.Severity, f.Message = pluginsdk.Note, fmt.Sprintf("Picket cannot tell whether %s: %s", said(c), c.Reason)
		default:
			continue
		}
		p.Report(f)
	}
	return err
}

// said puts a claim in words that do not depend on how the agent phrased it, so
// that a block which the person has allowed stays allowed.
func said(c event.Claim) string {
	switch c.Kind {
	case event.FileModified:
		return c.Path + " was changed"
	case event.FileCreated:
		return c.Path + " was created"
	case event.FileDeleted:
		return c.Path + " was deleted"
	case event.TestsPass:
		return "the tests pass"
	case event.BuildOK:
		return "the build works"
	case event.LintOK:
		return "lint is clean"
	case event.Committed:
		return "the work is committed"
	case event.Pushed:
		return "the work is pushed"
	case event.PROpened:
		return "a pull request was opened"
	}
	return "a change was made"
}

func remedy(kind event.ClaimKind) string {
	switch kind {
	case event.FileDeleted:
		return "Delete it"
	case event.TestsPass:
		return "Run the tests on the code as it is now and fix what fails"
	case event.BuildOK:
		return "Build the code as it is now and fix what fails"
	case event.LintOK:
		return "Lint the code as it is now and fix what it finds"
	case event.Committed:
		return "Commit it"
	case event.Pushed:
		return "Push it"
	case event.PROpened:
		return "Open it"
	}
	return "Make the edit and check it with `git diff`"
}
