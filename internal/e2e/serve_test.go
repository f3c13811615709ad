//go:build unix

package e2e

import (
	"bufio"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestServeFromTheBinary(t *testing.T) {
	t.Parallel()
	p := newProject(t, 1)
	p.picket("task", "add", "Look around")
	for address, cause := range map[string]string{"0.0.0.0:0": "not a loopback address", "7800": "a host and a port"} {
		out, err := p.command(p.program, "serve", "--listen", address).CombinedOutput()
		require.Error(t, err)
		require.Contains(t, string(out), cause)
	}

	cmd := p.command(p.program, "serve")
	keyboard, err := cmd.StdinPipe()
	require.NoError(t, err)
	screen, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	lines := bufio.NewScanner(screen)
	printed := func() string {
		for lines.Scan() {
			if address, ok := strings.CutPrefix(lines.Text(), "Open "); ok {
				return address
			}
		}
		return ""
	}
	// visit opens addresses in a new browser, and returns the last page.
	visit := func(addresses ...string) (page []byte) {
		jar, _ := cookiejar.New(nil)
		for _, address := range addresses {
			reply, err := (&http.Client{Jar: jar}).Get(address)
			require.NoError(t, err)
			page, err = io.ReadAll(reply.Body)
			require.NoError(t, err)
			require.NoError(t, reply.Body.Close())
		}
		return page
	}

	first := printed()
	origin, _, _ := strings.Cut(first, "/login")
	require.Contains(t, origin, "http://127.0.0.1:")
	require.Contains(t, string(visit(first, origin+"/tasks")), "Look around")
	require.Contains(t, string(visit(first, origin+"/tasks")), "press Enter")
	_, err = io.WriteString(keyboard, "\n")
	require.NoError(t, err)
	require.JSONEq(t, p.picket("status", "--json"), string(visit(printed(), origin+"/api/overview")))

	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	require.NoError(t, cmd.Wait())
}
