// Command model lets the runner use a model through its vendor's SDK, which the runner
// itself does not link. It answers one request on stdin.
//
//	authoring:
//	  model: {command: [model, openai, MODEL], json: true}
//
// Keys and addresses come from the SDKs' own variables, such as OPENAI_BASE_URL for a local server.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/picket/picket/wiki/model"
	"github.com/picket/picket/wiki/model/anthropic"
	"github.com/picket/picket/wiki/model/openai"
)

func main() {
	var m model.Model
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == "anthropic":
		m = anthropic.New(args[1])
	case len(args) == 2 && args[0] == "openai":
		m = openai.New(args[1])
	default:
		fmt.Fprintln(os.Stderr, "usage: model anthropic|openai MODEL")
		os.Exit(2)
	}
	os.Exit(model.Serve(context.Background(), m, os.Stdin, os.Stdout, os.Stderr))
}
