// Picket is the runner: it wires the library into the hooks of Claude Code, Codex and
// Gemini CLI, and puts the rest of it on the command line. It only parses, calls the
// public API and prints, so every command has a typed Go equivalent.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/picket/picket"
)

func main() {
	picket.Serve()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	status := a.run(ctx, os.Args[1:])
	stop()
	os.Exit(status)
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "picket",
		Short: `An agent's "done" is a claim. Picket checks it.`,
		Long: `An agent's "done" is a claim. Picket checks it.

Exit status: 0 if it is done or it holds, 1 if it is refused or a finding blocks,
2 if it could not run.`,
		Example: "  picket init\n  picket status",
	}
	var version bool
	root.Flags().BoolVarP(&version, "version", "v", false, "print the version")
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if !version {
			return needsCommand(cmd, args)
		}
		return a.print(map[string]string{"version": picket.Version()}, func() { a.say("picket version %s", picket.Version()) })
	}
	flags := root.PersistentFlags()
	flags.StringVarP(&a.dir, "directory", "C", ".", "run as if started in `DIR`")
	flags.Var((*filled)(&a.as), "as", "act as the agent `NAME` (for the owner)")
	flags.StringVar(&a.trustPolicy, "trust-policy", "", "accept the policy of the revision `REV` for this run (for the owner)")
	flags.BoolVar(&a.json, "json", false, "print one JSON object")

	root.AddCommand(a.setupCommands()...)
	root.AddCommand(a.checkCommands()...)
	root.AddCommand(a.auditCommand())
	root.AddCommand(a.controlCommands()...)
	root.AddCommand(a.agentCommand(), a.machineCommand(), a.storeCommand(), a.ledgerCommand(), a.lockCommand())
	root.AddCommand(a.statusCommand(), a.hookCommand(), a.gitHookCommand())
	root.AddCommand(a.taskCommand(), a.workerCommand(), a.reviewCommand(), a.mailCommand(), a.permissionCommand(), a.whyCommand())
	root.AddCommand(a.sentinelCommand(), a.harnessCommand())
	root.AddCommand(a.wikiCommand())
	root.AddCommand(a.mcpCommand(), a.serveCommand())
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	polish(root)
	return root
}
