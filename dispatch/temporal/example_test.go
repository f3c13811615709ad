package temporal_test

import (
	"context"
	"fmt"
	"log"

	"go.temporal.io/sdk/client"

	"github.com/picket/picket"
	"github.com/picket/picket/dispatch"
	"github.com/picket/picket/dispatch/temporal"
)

// Each machine serves the fleet from its own clone.
func ExampleFleet_Serve() {
	ctx := context.Background()
	ws, errOpen := picket.Open(ctx, ".")
	c, errDial := client.Dial(client.Options{})
	if errOpen != nil || errDial != nil {
		log.Fatal(errOpen, errDial)
	}
	defer ws.Close()
	defer c.Close()

	me, _ := ws.Identity.Current(ctx)
	fleet, _ := temporal.New(temporal.Config{Client: c, Name: "shop"})
	fmt.Println(fleet.Serve(ctx, temporal.Machine{Dispatcher: ws.Dispatch, Actor: me,
		Programs: map[string]dispatch.Program{"": dispatch.Client("claude"), "codex": dispatch.Client("codex")}}))
}

func ExampleNew() {
	c, _ := client.NewLazyClient(client.Options{})
	defer c.Close()
	_, err := temporal.New(temporal.Config{Client: c})
	fmt.Println(err)
	// Output: temporal: Config.Client and Config.Name are required
}
