// Package mcp offers a Picket workspace to agents as tools of the Model Context Protocol.
// It is a thin layer over the public API.
package mcp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/picket/picket"
	"github.com/picket/picket/dispatch"
	"github.com/picket/picket/identity"
	"github.com/picket/picket/locks"
	"github.com/picket/picket/wiki"
)

type server struct {
	ws  *picket.Workspace
	sdk *sdk.Server
	// as is the actor if it is fixed, and session stands for a caller that no hook has seen.
	as      *identity.Actor
	session identity.Session
	needs   map[string]string // the capability for each tool that needs one
}

// New returns a server whose tools act as the agent that runs this process: the one
// that its hooks have. If as is not nil they act as that agent instead. They never act
// as the owner; a caller that no hook has seen is enrolled as an agent of its own.
func New(ws *picket.Workspace, as *identity.Actor) *sdk.Server {
	s := &server{ws: ws, as: as, session: identity.Session{Client: "mcp", ID: rand.Text()}, needs: map[string]string{},
		sdk: sdk.NewServer(&sdk.Implementation{Name: "picket", Version: "1"}, nil)}
	s.workTools()
	s.mailTools()
	s.wikiTools()
	s.sdk.AddReceivingMiddleware(s.offerByRole)
	return s.sdk
}

// caller is looked up each time, since a client may start this server before its first hook.
func (s *server) caller(ctx context.Context) (*identity.Actor, error) {
	if s.as != nil {
		return s.as, nil
	}
	return s.ws.Identity.Current(ctx)
}

func (s *server) offerByRole(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, req)
		list, ok := result.(*sdk.ListToolsResult)
		if err != nil || !ok {
			return result, err
		}
		actor, err := s.caller(ctx)
		if err != nil {
			return nil, err
		}
		list.Tools = slices.DeleteFunc(slices.Clone(list.Tools), func(t *sdk.Tool) bool {
			return s.needs[t.Name] != "" && s.ws.Identity.Authorize(ctx, actor, s.needs[t.Name]) != nil
		})
		return list, nil
	}
}

// add offers a tool to the roles that have a capability. One that needs none only reads.
func add[In, Out any](s *server, name, capability, description string, run func(context.Context, *identity.Actor, In) (Out, error)) {
	s.needs[name] = capability
	tool := &sdk.Tool{Name: name, Description: description}
	if capability == "" {
		tool.Annotations = &sdk.ToolAnnotations{ReadOnlyHint: true}
	}
	sdk.AddTool(s.sdk, tool, func(ctx context.Context, _ *sdk.CallToolRequest, in In) (_ *sdk.CallToolResult, out Out, err error) {
		actor, err := s.caller(ctx)
		if err == nil && (actor.IsOwner() || actor.IsMachine()) {
			actor, err = s.ws.Identity.Enrol(ctx, actor, s.session)
		}
		if err == nil {
			out, err = run(ctx, actor, in)
		}
		return nil, out, advise(err)
	})
}

// advise adds to a refusal what the agent can do next.
func advise(err error) error {
	for _, a := range []struct {
		applies bool
		next    string
	}{
		{errors.As(err, new(*locks.HeldError)), "Work on something else, wait with wait_seconds, or send_mail to the holder."},
		{errors.Is(err, locks.ErrLost), "Acquire the lease again before you edit."},
		{errors.Is(err, identity.ErrDenied), "Your role may not do this. Use ask_permission, or leave it to the person."},
		{errors.Is(err, dispatch.ErrUnverified), "Fix that, then report again."},
		{errors.Is(err, dispatch.ErrUnavailable), "Try again later, or claim another task."},
		{errors.As(err, new(*wiki.VersionError)), "Read the page again and reapply your change."},
		{errors.As(err, new(*wiki.DuplicateError)), "Update that page instead."},
		{errors.Is(err, wiki.ErrNotFound), "Find the right ID with wiki_search."},
	} {
		if a.applies {
			return fmt.Errorf("%w. %s", err, a.next)
		}
	}
	return err
}

// The most that one result holds.
const pageItems, pageBytes = 20, 16_000

// page returns the items from an offset, and the offset of the next ones, or 0 if there are none.
func page[T any](all []T, offset, size int) (items []T, next int) {
	offset = min(max(0, offset), len(all))
	if next = offset + size; next >= len(all) {
		return append([]T{}, all[offset:]...), 0
	}
	return all[offset:next], next
}

// lines is a paged list of texts.
type lines struct {
	OK    bool     `json:"ok"`
	Lines []string `json:"findings"`
	Next  int      `json:"next_offset,omitempty"`
}

// state is where something stands after a call.
type state struct {
	ID    string `json:"id"`
	State string `json:"state"`
	Note  string `json:"note,omitempty"`
}
