package mcp_test

import (
	"context"
	"encoding/json"
	"log"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/picket/picket"
	"github.com/picket/picket/dispatch"
	"github.com/picket/picket/examples/picket/mcp"
	"github.com/picket/picket/identity"
	"github.com/picket/picket/internal/testkit"
)

func ExampleNew() {
	ctx := context.Background()
	ws, err := picket.Open(ctx, ".")
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(mcp.New(ws, nil).Run(ctx, &sdk.StdioTransport{}))
}

type args = map[string]any

type team struct {
	*testkit.Repo
	t     *testing.T
	ws    *picket.Workspace
	owner *identity.Actor
}

func newTeam(t *testing.T) *team {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	r := testkit.NewRepo(t, map[string]string{"a.go": "package a\n", "notes.txt": "Tides\n\nThe tide turns twice a day.\n",
		"picket.yaml": "wikis:\n  team: {root: wiki}\n", "wiki/Home.md": "# Home\n"})
	ws, err := picket.Open(t.Context(), r.Dir)
	require.NoError(t, err)
	t.Cleanup(func() { ws.Close() })
	owner, err := ws.Identity.Owner(t.Context())
	require.NoError(t, err)
	return &team{r, t, ws, owner}
}

type client struct {
	*sdk.ClientSession
	t *testing.T
}

// join connects as a new agent or, given no name, as whoever runs the test.
func (tm *team) join(name, role string) client {
	var actor *identity.Actor
	var err error
	if name != "" {
		actor, err = tm.ws.Identity.Delegate(tm.t.Context(), tm.owner, identity.Grant{Name: name, Role: role})
		require.NoError(tm.t, err)
	}
	near, far := sdk.NewInMemoryTransports()
	_, err = mcp.New(tm.ws, actor).Connect(tm.t.Context(), far, nil)
	require.NoError(tm.t, err)
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(tm.t.Context(), near, nil)
	require.NoError(tm.t, err)
	tm.t.Cleanup(func() { session.Close() })
	return client{session, tm.t}
}

func (c client) try(tool string, in args, refused bool) string {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: in})
	require.NoError(c.t, err)
	text := result.Content[0].(*sdk.TextContent).Text
	require.Equal(c.t, refused, result.IsError, text)
	return text
}

func (c client) call(tool string, in args) gjson.Result {
	c.t.Helper()
	return gjson.Parse(c.try(tool, in, false))
}

func (c client) tools() string {
	list, err := c.ListTools(c.t.Context(), nil)
	require.NoError(c.t, err)
	data, _ := json.Marshal(list.Tools)
	return string(data)
}

func TestARoleIsOfferedOnlyWhatItMayDo(t *testing.T) {
	tm := newTeam(t)
	all := tm.join("w", identity.Worker).tools()
	require.Len(t, gjson.Parse(all).Array(), 14)
	// JSON of this kind takes about 4 bytes a token.
	t.Logf("the tool list has %d bytes", len(all))
	require.Less(t, len(all), 3*3000)

	guardian := tm.join("g", identity.Guardian)
	require.Contains(t, guardian.tools(), `"wiki_search"`)
	require.NotContains(t, guardian.tools(), `"acquire_lease"`)
	require.Contains(t, guardian.try("acquire_lease", args{"paths": []string{"a.go"}}, true), "Your role may not do this")
}

func TestAnUnknownCallerIsNeverTheOwner(t *testing.T) {
	tm := newTeam(t)
	tm.join("", "").call("acquire_lease", args{"paths": []string{"a.go"}})
	leases, err := tm.ws.Locks.List(t.Context())
	require.NoError(t, err)
	require.Regexp(t, "^mcp-", leases[0].Holder)
}

func TestATaskFromClaimToReport(t *testing.T) {
	tm := newTeam(t)
	a, b := tm.join("a", identity.Worker), tm.join("b", identity.Worker)
	_, err := tm.ws.Dispatch.Add(t.Context(), tm.owner, dispatch.Task{Title: "Fix a", Scope: []string{"a.go"}})
	require.NoError(t, err)
	id := a.call("claim_task", args{}).Get("id").Str
	require.Contains(t, b.try("acquire_lease", args{"paths": []string{"*.go"}}, true), "send_mail to the holder")

	const report = "I fixed a.go."
	require.Contains(t, a.call("check_work", args{"message": report}).Get("findings.0").Str, "a.go is unchanged")
	require.Contains(t, a.try("report_task", args{"id": id, "report": report}, true), "report again")
	tm.Write("a.go", "package a // fixed\n")
	require.True(t, a.call("check_work", args{"message": report}).Get("ok").Bool())
	require.Equal(t, "pending", a.call("request_review", args{}).Get("state").Str)
	require.Equal(t, "done", a.call("report_task", args{"id": id, "report": report}).Get("state").Str)

	lease := b.call("acquire_lease", args{"paths": []string{"*.go"}}).Get("id").Str
	b.call("release_lease", args{"id": lease})
}

func TestMailAndPermission(t *testing.T) {
	tm := newTeam(t)
	a, b := tm.join("a", identity.Worker), tm.join("b", identity.Worker)
	for range 21 {
		a.call("send_mail", args{"to": "b", "text": "hello"})
	}
	require.Len(t, b.call("read_mail", args{}).Get("messages").Array(), 20)
	require.Equal(t, `["a",false]`, b.call("read_mail", args{}).Get("[messages.0.from,more]").Raw)

	asked := a.call("ask_permission", args{"action": "deploy"})
	require.Equal(t, "pending", asked.Get("state").Str)
	_, err := tm.ws.Dispatch.Mail.Grant(t.Context(), tm.owner, asked.Get("id").Int(), "")
	require.NoError(t, err)
	require.Equal(t, "granted", a.call("ask_permission", args{"id": asked.Get("id").Int()}).Get("state").Str)
	b.try("ask_permission", args{"id": asked.Get("id").Int()}, true)
}

func TestTheWiki(t *testing.T) {
	tm := newTeam(t)
	a := tm.join("a", identity.Worker)
	long := "# Slack water\n\nSee [[Nowhere]].\n\n" + strings.Repeat("水 ", 10_000)
	a.call("wiki_write", args{"id": "Slack", "content": long})
	require.Contains(t, a.try("wiki_write", args{"id": "Slack", "content": "x"}, true), "pass its version")
	require.Equal(t, "Slack", a.call("wiki_search", args{"query": "slack"}).Get("hits.0.id").Str)
	require.Contains(t, a.call("wiki_check", args{"id": "Slack"}).Get("findings").Raw, "broken_link")

	first := a.call("wiki_read", args{"id": "Slack"})
	rest := a.call("wiki_read", args{"id": "Slack", "offset": first.Get("next_offset").Int()})
	require.Equal(t, tm.Read("wiki/Slack.md"), first.Get("content").Str+rest.Get("content").Str)

	require.Equal(t, "new", a.call("wiki_ingest", args{"source": "notes.txt"}).Get("state").Str)
	outside := tm.At(t.TempDir())
	outside.Write("private.txt", "x")
	require.Contains(t, a.try("wiki_ingest", args{"source": outside.Path("private.txt")}, true), "not a file in the repository")
}
