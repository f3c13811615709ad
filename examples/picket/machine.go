package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/picket/picket"
	"github.com/picket/picket/identity"
)

func (a *app) machineCommand() *cobra.Command {
	return group("machine", "Let other machines join a shared store", a.addMachineCommand(), &cobra.Command{
		Use:     "key",
		Short:   "Print the public key by which this clone can join",
		Example: "  picket machine key",
		Args:    takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			key, err := picket.MachineKey(a.dir)
			if err != nil {
				return err
			}
			return a.print(map[string]string{"key": key}, func() { a.say("%s", key) })
		},
	})
}

func (a *app) addMachineCommand() *cobra.Command {
	var g identity.Grant
	cmd := &cobra.Command{
		Use:     "add NAME KEY",
		Short:   "Register a machine's public key (for the owner); `agent revoke` ends it",
		Example: "  picket machine add builder-1 \"$(ssh builder-1 picket -C repo machine key)\"",
		Args:    takes(2, 2),
		RunE: a.within(func(ctx context.Context, s session, args []string) error {
			g.Name = args[0]
			added, err := s.Identity.AddMachine(ctx, s.actor, g, args[1])
			if err != nil {
				return err
			}
			return a.print(added, func() { a.sayAgent(added) })
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&g.Role, "role", identity.Orchestrator, "the `ROLE` that bounds it and all its agents")
	flags.StringArrayVar(&g.Paths, "path", nil, "limit it to `GLOB`, from the top of the repository; may be repeated")
	flags.Var((*lifetime)(&g.TTL), "ttl", "how long it may act (default: until it is revoked)")
	return cmd
}
