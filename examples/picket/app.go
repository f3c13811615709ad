package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/picket/picket"
	"github.com/picket/picket/examples/picket/internal/lists"
	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity/ledger"
)

// app is one run of the program.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	dir, as, trustPolicy string
	json                 bool
	narrate              bool // workers' progress
	wiki                 wikiFlags
}

// exitStatus ends a command that has already said all it has to.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// errFails is for a command whose printed answer is no.
const errFails = exitStatus(1)

// refused reports whether err is a "no", which exits 1, rather than a failure to run, which exits 2.
func refused(err error) bool {
	return errors.Is(err, identity.ErrDenied) || errors.Is(err, identity.ErrExists) || errors.As(err, new(*ledger.BrokenError)) ||
		leaseRefused(err) || dispatchRefused(err) || wikiRefused(err)
}

func (a *app) run(ctx context.Context, args []string) int {
	if rest, ok := hookArgs(args); ok {
		a.hook(ctx, rest)
		return 0
	}
	root := a.root()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.SetArgs(args)

	err := root.ExecuteContext(ctx)
	var status exitStatus
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	case errors.Is(err, picket.ErrNoRepository):
		err = fmt.Errorf("%w; run it inside one, or name one with -C", err)
	case picket.StoreRemedy(err) != "":
		err = fmt.Errorf("%w. %s", err, picket.StoreRemedy(err))
	}
	a.warn("%v", err)
	if !refused(err) {
		return 2
	}
	if a.json {
		_ = a.print(map[string]any{"ok": false, "error": err.Error()}, nil)
	}
	return 1
}

// A session is what most commands work with.
type session struct {
	*picket.Workspace
	actor *identity.Actor
}

// within makes a command's RunE from a function that needs the workspace and the actor.
func (a *app) within(f func(ctx context.Context, s session, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		lenient := a.trustPolicy != "" || cmd.Annotations[needsNoPolicy] != ""
		ws, err := picket.Config{Lenient: lenient, Observe: a.observe}.Open(ctx, a.dir)
		if err != nil {
			return err
		}
		defer ws.Close()
		actor, err := ws.Identity.Current(ctx)
		if err == nil && a.trustPolicy != "" {
			err = ws.TrustRevision(ctx, actor, a.trustPolicy)
		}
		if err == nil && a.as != "" {
			actor, err = ws.Identity.As(ctx, actor, a.as)
		}
		if err != nil {
			return err
		}
		return f(ctx, session{ws, actor}, args)
	}
}

// needsNoPolicy marks a command that must work although picket.yaml has a mistake.
const needsNoPolicy = "needs no policy"

func withoutPolicy(cmd *cobra.Command) *cobra.Command {
	cmd.Annotations = map[string]string{needsNoPolicy: "yes"}
	return cmd
}

// group returns a command that only holds others, and refuses a name that is none of them.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, RunE: needsCommand}
	cmd.AddCommand(commands...)
	return cmd
}

// needsCommand runs in place of a command that was left out or is unknown. Help is no answer to a script that reads JSON.
func needsCommand(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unknown command %q; see `%s --help`", args[0], cmd.CommandPath())
	}
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		return fmt.Errorf("name a command; see `%s --help`", cmd.CommandPath())
	}
	return cmd.Help()
}

// takes checks the number of arguments. A negative most is no limit.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("usage: %s", strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		}
		return nil
	}
}

// print writes v under --json, and otherwise lets plain describe it.
func (a *app) print(v any, plain func()) error {
	if !a.json {
		plain()
		return nil
	}
	enc := json.NewEncoder(a.stdout)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(lists.NeverNil(v))
}

// say prints a line. What agents wrote cannot steer the terminal through it.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.stdout, picket.Inert(fmt.Sprintf(format, args...)))
}

func (a *app) warn(format string, args ...any) {
	fmt.Fprintln(a.stderr, "picket: "+picket.Inert(fmt.Sprintf(format, args...)))
}

// path resolves a file argument against -C.
func (a *app) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(a.dir, name)
}

// open opens a file argument, of which "-" is stdin.
func (a *app) open(name string) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(a.stdin), nil
	}
	return os.Open(a.path(name))
}

// read returns the text of a file argument, which may be empty for none.
func (a *app) read(name string) (string, error) {
	if name == "" {
		return "", nil
	}
	f, err := a.open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	content, err := picket.ReadText(f)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return content, nil
}

// holds turns a printed answer into the exit status.
func holds(ok bool, printErr error) error {
	if printErr == nil && !ok {
		return errFails
	}
	return printErr
}
