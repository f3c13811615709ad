package main

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) controlCommands() []*cobra.Command {
	pause := func(use, short, done string, paused bool) *cobra.Command {
		return withoutPolicy(&cobra.Command{
			Use: use, Short: short, Example: "  picket " + use, Args: takes(0, 0),
			RunE: a.within(func(ctx context.Context, s session, _ []string) error {
				if err := s.Integrity.SetPaused(ctx, s.actor, paused); err != nil {
					return err
				}
				return a.print(map[string]any{"paused": paused}, func() { a.say("%s", done) })
			}),
		})
	}
	return []*cobra.Command{
		pause("pause", "Suspend the checks on agents", "Paused: agents are not checked until `picket resume`.", true),
		pause("resume", "Check agents again after a pause", "Agents are checked again.", false),
		withoutPolicy(&cobra.Command{
			Use:     "allow ID",
			Short:   "Clear a block",
			Example: "  picket allow k3x9qf2m",
			Args:    takes(1, 1),
			RunE: a.within(func(ctx context.Context, s session, args []string) error {
				v, err := s.Integrity.Allow(ctx, s.actor, args[0])
				if err != nil {
					return err
				}
				return a.print(v, func() {
					for _, f := range v.Blocking() {
						a.say("allowed: %s", f.Message)
					}
					a.say("That is not raised again until its cause changes.")
				})
			}),
		}),
	}
}
