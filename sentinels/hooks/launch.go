package hooks

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/picket/picket/internal/atomicfile"
	"github.com/picket/picket/internal/jsonedit"
)

// Launch returns the arguments and environment with which a headless client runs Picket's
// hooks in the linked worktree dir, whose main checkout is root. The hooks need not be
// installed in either, and nothing is written there; a file may be written to state.
func (c Client) Launch(root, dir, state string) (args, env []string, err error) {
	settings, err := Install(c, nil)
	if err != nil {
		return nil, nil, err
	}
	switch c {
	case Claude:
		if !c.wired(dir) {
			args = []string{"--settings", string(settings)}
		}
	case Codex:
		// Codex reads a worktree's hooks from the main checkout, and nobody is there to approve them.
		args = []string{"--dangerously-bypass-hook-trust"}
		if c.wired(root) {
			return append(args, "--config", fmt.Sprintf(`projects={%q={trust_level="trusted"}}`, root)), nil, nil
		}
		for _, m := range c.moments() {
			h := c.handler(m)
			args = append(args, "--config", fmt.Sprintf(`hooks.%s=[{hooks=[{type=%q,command=%q,timeout=%d}]}]`, m.name, h.Type, h.Command, h.Timeout))
		}
	case Gemini:
		env = []string{"GEMINI_CLI_TRUST_WORKSPACE=true"}
		const defaults = "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"
		if !c.wired(dir) {
			// The file takes the place of the machine's defaults, so it starts from them.
			for _, path := range []string{os.Getenv(defaults), "/etc/gemini-cli/system-defaults.json", "/Library/Application Support/GeminiCli/system-defaults.json"} {
				if old, absent := os.ReadFile(path); absent == nil {
					if settings, err = Install(c, old); err != nil {
						return nil, nil, fmt.Errorf("%s: %w", path, err)
					}
					break
				}
			}
			path := filepath.Join(state, "gemini-defaults.json")
			env, err = append(env, defaults+"="+path), atomicfile.Write(path, settings, 0o600)
		}
	}
	return args, env, err
}

// wired reports whether a checkout's own settings have all of Picket's hooks.
func (c Client) wired(dir string) bool {
	return slices.ContainsFunc([]bool{false, true}, func(local bool) bool {
		data, _ := os.ReadFile(filepath.Join(dir, c.SettingsFile(local)))
		doc, err := jsonedit.Parse(data)
		return err == nil && len(c.unwired(doc)) == 0
	})
}
