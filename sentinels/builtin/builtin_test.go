package builtin_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/sentinels"
	"github.com/picket/picket/sentinels/builtin"
)

func TestMain(m *testing.M) {
	builtin.Serve()
	os.Exit(m.Run())
}

// The program's main function has called builtin.Serve, so the sentinels run in a process of their own.
func Example() {
	host, err := sentinels.New(sentinels.Config{Plugins: []sentinels.Plugin{
		{Name: "builtin", Sentinels: builtin.All(), Command: builtin.Command()},
	}})
	if err != nil {
		log.Fatal(err)
	}
	defer host.Close()
	step := &event.Step{Action: event.Shell, Command: "git commit --no-verify"}
	result, err := host.Handle(context.Background(), event.Event{Kind: event.BeforeTool, Step: step}, event.Services{}, sentinels.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Findings[0].Message)
	// Output: `git commit --no-verify` skips the repository's git hooks.
}

func TestOnlyAProcessThatCalledServeIsStartedAgain(t *testing.T) {
	require.NotEmpty(t, builtin.Command())
	t.Setenv("_PICKET_BUILTIN_SENTINELS", "1:"+builtin.Command()[0]) // as inherited from a parent
	require.Empty(t, builtin.Command())
}

func TestSentinelsThatReadTheWholeChangeHaveLonger(t *testing.T) {
	var longer []string
	for _, s := range builtin.All() {
		if s.Timeout >= 30*time.Second {
			longer = append(longer, s.Name)
		}
	}
	require.ElementsMatch(t, []string{"patch", "secrets", "stubs", "tamper"}, longer)
}
