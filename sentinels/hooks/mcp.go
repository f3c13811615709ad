package hooks

import (
	"bytes"
	"fmt"

	"github.com/pelletier/go-toml/v2"

	"github.com/picket/picket/internal/jsonedit"
)

// MCPFile returns the path, from the top of a checkout, of the file that lists the client's MCP servers.
func (c Client) MCPFile() string {
	switch c {
	case Claude:
		return ".mcp.json"
	case Codex:
		return ".codex/config.toml"
	}
	return c.SettingsFile(false)
}

// Codex gives a server only the variables that are named, and those say who acts and on which store.
const codexServer = "[mcp_servers.picket]\ncommand = \"picket\"\nargs = [\"mcp\"]\nenv_vars = [\"PICKET_AGENT\", \"PICKET_STORE\", \"PICKET_WORKSPACE\"]\n"

// InstallMCP returns the content of a client's [Client.MCPFile] with `picket mcp` among its
// servers. Every other byte stays as it is, and so does a server that is named picket already.
func (c Client) InstallMCP(settings []byte) ([]byte, error) {
	if c != Codex {
		doc, err := jsonedit.Parse(settings)
		if err != nil {
			return nil, err
		}
		err = doc.Add([]string{"mcpServers", "picket"}, struct {
			Command string   `json:"command"`
			Args    []string `json:"args"`
		}{"picket", []string{"mcp"}})
		return doc.Bytes(), err
	}
	var config struct {
		Servers map[string]any `toml:"mcp_servers"`
	}
	parse := func(data []byte) error { return toml.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &config) }
	if err := parse(settings); err != nil || config.Servers["picket"] != nil {
		return settings, err
	}
	added := append(bytes.Clone(settings), codexTable(settings)...)
	if err := parse(added); err != nil {
		return nil, fmt.Errorf("a table [mcp_servers.picket] cannot be added: %w", err)
	}
	return added, nil
}

// codexTable is Picket's table as it is written after some settings.
func codexTable(settings []byte) []byte {
	table := []byte(codexServer)
	if len(settings) > 0 {
		table = []byte("\n" + codexServer)
	}
	if bytes.Contains(settings, []byte("\r\n")) {
		return bytes.ReplaceAll(table, []byte("\n"), []byte("\r\n"))
	}
	return table
}

// UninstallMCP is the reverse of [Client.InstallMCP]. It returns nil if nothing else was in the file.
func (c Client) UninstallMCP(settings []byte) ([]byte, error) {
	if c == Codex {
		if string(settings) == codexServer {
			return nil, nil
		}
		return bytes.TrimPrefix(bytes.Replace(settings, codexTable(settings), nil, 1), []byte(codexServer)), nil
	}
	doc, err := jsonedit.Parse(settings)
	if err != nil || doc.Get("mcpServers.picket.command").Str != "picket" {
		return settings, err
	}
	if doc.Prune([]string{"mcpServers", "picket"}); doc.Empty() {
		return nil, nil
	}
	return doc.Bytes(), nil
}
