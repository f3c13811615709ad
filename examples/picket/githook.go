package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/picket/picket"
	"github.com/picket/picket/integrity"
)

func (a *app) gitHookCommand() *cobra.Command {
	return group("git-hook", "Serve one of git's hooks (init --git-hooks wires these)", &cobra.Command{
		Use:     "pre-commit",
		Short:   "Check what is staged",
		Example: "  picket git-hook pre-commit",
		Args:    takes(0, 0),
		RunE: a.within(func(ctx context.Context, s session, _ []string) error {
			return a.answerGit(s.PreCommit(ctx, s.actor))
		}),
	}, &cobra.Command{
		Use:     "commit-msg FILE",
		Short:   "Check a commit message against what is staged",
		Example: "  picket git-hook commit-msg .git/COMMIT_EDITMSG",
		Args:    takes(1, 1),
		RunE: a.within(func(ctx context.Context, s session, args []string) error {
			message, err := a.read(args[0])
			if err != nil {
				return err
			}
			return a.answerGit(s.CommitMessage(ctx, s.actor, message))
		}),
	})
}

// answerGit is silent about a commit that passes.
func (a *app) answerGit(v picket.Verdict, err error) error {
	if err != nil {
		return err
	}
	return a.printVerdict(v, func() {
		if v.Outcome == integrity.Blocked || len(v.Unchecked) > 0 {
			a.describeVerdict(v.Verdict)
		}
	})
}
