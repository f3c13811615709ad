package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/picket/picket"
	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/author"
	"github.com/picket/picket/wiki/model"
)

// authoring is the flags of a command that may ask a model, and what they come to.
type authoring struct {
	*app
	cmd *cobra.Command

	client, name, command, search, record, replay string
	noModel                                       bool

	cfg  author.Config
	opts author.Options
}

// authoring returns a command that has the flags for choosing a model.
func (a *app) authoring(use, short string, args cobra.PositionalArgs) *authoring {
	u := &authoring{app: a, cmd: &cobra.Command{Use: use, Short: short, Args: args}}
	flags := u.cmd.Flags()
	flags.StringVar(&u.client, "client", "", "use the agent client `NAME` as the model: claude, codex or gemini")
	flags.StringVar(&u.name, "model", "", "have the client use its model `NAME`")
	flags.StringVar(&u.command, "model-command", "", "use a shell `COMMAND` that reads a prompt and prints an answer")
	flags.BoolVar(&u.noModel, "no-model", false, "use no model, whatever picket.yaml says")
	flags.StringVar(&u.record, "record", "", "append the model's answers to `FILE`")
	flags.StringVar(&u.replay, "replay", "", "take the model's answers from `FILE`")
	u.cmd.MarkFlagsMutuallyExclusive("client", "model-command", "no-model", "replay")
	return u
}

func (u *authoring) budgetFlags() {
	u.cmd.Flags().IntVar(&u.opts.MaxCalls, "max-calls", 0, "stop after `N` calls to a model")
	u.cmd.Flags().Float64Var(&u.opts.MaxCost, "max-cost", 0, "stop before spending over `DOLLARS`")
}

func (u *authoring) researchFlags() {
	flags := u.cmd.Flags()
	flags.StringArrayVar(&u.opts.URLs, "url", nil, "fetch `URL` as a source")
	flags.StringVar(&u.search, "search", "", "find sources through a SearXNG `URL`, or the \"client\"")
	flags.BoolVar(&u.wiki.allowPrivate, "allow-private", false, "let URLs lead to this machine and to private networks")
	flags.BoolVar(&u.opts.Fresh, "fresh", false, "forget what an earlier run had done")
}

// authoringPolicy returns what picket.yaml says, which outside a repository is nothing.
func (a *app) authoringPolicy(cmd *cobra.Command) (p picket.AuthoringPolicy, err error) {
	if a.trustPolicy != "" {
		err = a.within(func(_ context.Context, s session, _ []string) error { p, err = s.Authoring(); return err })(cmd, nil)
	} else if p, err = picket.Authoring(a.dir); errors.Is(err, picket.ErrNoRepository) {
		err = nil
	}
	return p, err
}

// configure lays the flags over picket.yaml. A model that is named by a flag plays every role.
func (u *authoring) configure() error {
	p, err := u.authoringPolicy(u.cmd)
	chosen := u.client+u.command+u.replay != "" || u.noModel
	if err != nil && (!chosen || !errors.As(err, new(*picket.UntrustedError))) {
		return err
	}
	if chosen {
		p.Model, p.Roles = picket.ModelPolicy{Client: u.client}, nil
	}
	if u.command != "" {
		p.Model.Command = []string{"sh", "-c", u.command}
	}
	p.Model.Name, p.Search = cmp.Or(u.name, p.Model.Name), cmp.Or(u.search, p.Search)
	if u.cfg, err = p.Config(); err != nil {
		return err
	}
	if command, ok := u.cfg.Default.Model.(model.Command); ok && u.command != "" {
		command.Dir = cmp.Or(u.dir, ".")
		u.cfg.Default.Model = command
	}
	u.cfg.NodeDir = os.Getenv("PICKET_NODE_DIR")
	u.opts.MaxCalls, u.opts.MaxCost = cmp.Or(u.opts.MaxCalls, p.MaxCalls), cmp.Or(u.opts.MaxCost, p.MaxCost)
	if u.replay == "" {
		return nil
	}
	f, err := u.open(u.replay)
	if err != nil {
		return err
	}
	defer f.Close()
	u.cfg.Default.Name = "replay"
	u.cfg.Default.Model, err = model.Replay(f)
	return err
}

// runs makes the command set up its models, and then call f.
func (u *authoring) runs(f func(*cobra.Command, []string) error) *cobra.Command {
	u.cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := u.configure(); err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt) // So that the run is stored as it stops.
		defer stop()
		cmd.SetContext(ctx)
		if u.record != "" {
			file, err := os.OpenFile(u.path(u.record), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
			if err != nil {
				return fmt.Errorf("--record: %w", err)
			}
			defer file.Close()
			u.cfg = u.cfg.Record(file)
		}
		return f(cmd, args)
	}
	return u.cmd
}

// reads is runs for a function that only reads the wiki.
func (u *authoring) reads(f func(ctx context.Context, au *author.Author, args []string) error) *cobra.Command {
	return u.runs(u.inWiki(func(ctx context.Context, w *wiki.Wiki, args []string) error {
		au, err := author.New(w, u.cfg)
		if err != nil {
			return err
		}
		return f(ctx, au, args)
	}))
}

// A desk is what a command that writes pages works with.
type desk struct {
	*author.Author
	wiki  *wiki.Wiki
	actor wiki.Actor
}

// writes is runs for a function that changes the wiki.
func (u *authoring) writes(f func(ctx context.Context, d desk, args []string) error) *cobra.Command {
	return u.runs(u.editWiki(func(ctx context.Context, w *wiki.Wiki, actor wiki.Actor, args []string) error {
		au, err := author.New(w, u.cfg)
		if err != nil {
			return err
		}
		return f(ctx, desk{au, w, actor}, args)
	}))
}

// pageIDs returns args, or with all the ID of every page.
func pageIDs(ctx context.Context, w *wiki.Wiki, args []string, all bool) ([]string, error) {
	if !all {
		return args, nil
	}
	catalog, err := w.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, p := range catalog.Pages() {
		ids = append(ids, p.ID)
	}
	return ids, nil
}
