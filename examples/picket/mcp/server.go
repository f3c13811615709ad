// Package mcp offers a Picket workspace to agents as tools of the Model Context Protocol.
// It is a thin layer over the public API.
package mcp

import (
	"context"
	"crypto/rand"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/picket/picket"
	"github.com/picket/picket/identity"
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
		sdk: sdk.NewServer(&sdk.Implementation{Name: "picket", Version: picket.Version()}, &sdk.ServerOptions{
			Instructions: "Picket checks what you say you did against git and your test runs. Call check_work before you stop.",
			// The defaults would promise log messages and notices of a changed list, and it sends neither.
			Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
		})}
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
		list.CacheScope = "private" // Another caller gets another list.
		return list, nil
	}
}

// hints tells clients what a tool can do. The protocol's defaults are the worst: that it destroys, and reaches outside.
func hints(name, capability string) *sdk.ToolAnnotations {
	if capability == "" {
		return &sdk.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	}
	return &sdk.ToolAnnotations{DestructiveHint: new(name == "wiki_write"), OpenWorldHint: new(name == "wiki_ingest")}
}

// add offers a tool to the roles that have a capability. One that needs none only reads.
func add[In, Out any](s *server, name, capability, description string, run func(context.Context, *identity.Actor, In) (Out, error)) {
	s.needs[name] = capability
	tool := &sdk.Tool{Name: name, Description: description, Annotations: hints(name, capability)}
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
