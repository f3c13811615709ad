package hooks

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/picket/picket/internal/atomicfile"
	"github.com/picket/picket/internal/jsonedit"
	"github.com/picket/picket/internal/plainfile"
)

// Launch returns the arguments and environment with which a headless client runs Picket's
// hooks in the linked worktree dir, whose main checkout is root. The hooks need not be
// installed in either, except that Gemini CLI's must be if its settings are committed.
func (c Client) Launch(root, dir string) (args, env []string, err error) {
	settings, err := c.Install(nil)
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
		err = c.lend(root, dir)
	}
	return args, env, err
}

// lend gives a worktree that has no settings those of the main checkout, with the hooks, out of git's sight.
func (c Client) lend(root, dir string) error {
	path := filepath.Join(dir, c.SettingsFile(false))
	ignore := filepath.Join(filepath.Dir(path), ".gitignore")
	if slices.ContainsFunc([]string{path, ignore}, func(file string) bool { _, absent := os.Lstat(file); return absent == nil }) {
		return nil
	}
	own, err := plainfile.Settings(filepath.Join(root, c.SettingsFile(false)))
	if err != nil {
		return err
	}
	settings, err := c.Install(own)
	if err != nil {
		return fmt.Errorf("%s: %w", c.SettingsFile(false), err)
	}
	return errors.Join(atomicfile.Write(ignore, []byte("/.gitignore\n/"+filepath.Base(path)+"\n"), 0o644), atomicfile.Write(path, settings, 0o644))
}

// wired reports whether a checkout's own settings have all of Picket's hooks.
func (c Client) wired(dir string) bool {
	return slices.ContainsFunc([]bool{false, true}, func(local bool) bool {
		data, _ := plainfile.Settings(filepath.Join(dir, c.SettingsFile(local))) // One that cannot be read wires nothing.
		doc, err := jsonedit.Parse(data)
		return err == nil && len(c.unwired(doc)) == 0
	})
}
