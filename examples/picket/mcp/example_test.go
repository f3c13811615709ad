package mcp_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/picket/picket"
	"github.com/picket/picket/examples/picket/mcp"
)

func ExampleNew() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	_ = exec.Command("git", "init", dir).Run()
	ws, err := picket.Open(ctx, dir)
	if err != nil {
		log.Print(err)
		return
	}
	defer ws.Close()

	// A program that a client starts would call Run with an sdk.StdioTransport instead.
	near, far := sdk.NewInMemoryTransports()
	_, _ = mcp.New(ws, nil).Connect(ctx, far, nil)
	agent, _ := sdk.NewClient(&sdk.Implementation{Name: "agent"}, nil).Connect(ctx, near, nil)
	defer agent.Close()

	result, _ := agent.CallTool(ctx, &sdk.CallToolParams{Name: "ask_permission", Arguments: map[string]any{"action": "deploy"}})
	fmt.Println(result.Content[0].(*sdk.TextContent).Text)
	// Output: {"id":1,"state":"pending"}
}
