package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/picket/picket"
	"github.com/picket/picket/dispatch"
	"github.com/picket/picket/dispatch/temporal"
	"github.com/picket/picket/identity"
)

// settings are the flags that every command has.
type settings struct {
	address, namespace string
	timeout            time.Duration
}

// member is the clone in the current folder, as a part of its fleet.
type member struct {
	*picket.Workspace
	actor *identity.Actor
	fleet *temporal.Fleet
	log   *slog.Logger
}

// join opens the store and connects to Temporal, for as long as f runs.
func (s settings) join(ctx context.Context, f func(member) error) (err error) {
	m := member{log: slog.New(slog.NewTextHandler(os.Stderr, nil))}
	observe := func(w dispatch.Worker) { m.log.Info(string(w.State), "worker", w.Name, "note", w.Note) }
	if m.Workspace, err = (picket.Config{Logger: m.log, Observe: observe}).Open(ctx, "."); err != nil {
		return err
	}
	defer m.Close()
	if m.actor, err = m.Identity.Current(ctx); err != nil {
		return err
	}
	policy, errPolicy := m.Policy()
	terms, errTerms := m.Dispatch.Policy(ctx)
	keys, errKeys := m.Identity.Keyring(ctx)
	if err := cmp.Or(errPolicy, errTerms, errKeys); err != nil {
		return err
	}
	if policy.Store == "" && os.Getenv(picket.StoreVariable) == "" {
		return errors.New("machines share a PostgreSQL store; give its URL in " + picket.StoreVariable + ", or as store in picket.yaml")
	}
	if terms.Remote == "" {
		return errors.New("work travels by a git remote; name one as dispatch.remote in picket.yaml")
	}
	warnings := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	c, err := client.DialContext(ctx, client.Options{HostPort: s.address, Namespace: s.namespace, Identity: m.actor.Name(), Logger: quiet{log.NewStructuredLogger(warnings)}})
	if err != nil {
		return fmt.Errorf("no Temporal server answers at %s; start one, or give --address: %w", s.address, err)
	}
	defer c.Close()
	// The owner's first key is the same for all who share the workspace, and for nobody else.
	if m.fleet, err = temporal.New(temporal.Config{Client: c, Name: "picket-" + keys.Root(), HeartbeatTimeout: s.timeout}); err != nil {
		return err
	}
	return f(m)
}

// quiet leaves out the SDK's warning that an activity was cancelled, which is routine here.
type quiet struct{ log.Logger }

func (q quiet) Warn(message string, keyvals ...any) {
	if !slices.ContainsFunc(keyvals, func(v any) bool { err, _ := v.(error); return sdk.IsCanceledError(err) }) {
		q.Logger.Warn(message, keyvals...)
	}
}
