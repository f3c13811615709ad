package hooks

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/picket/picket/internal/jsonedit"
	"github.com/picket/picket/internal/plainfile"
	"github.com/picket/picket/internal/text"
)

// Wiring is what a client's settings say about Picket's hooks. Settings can show
// that hooks will not fire, but only a recorded event shows that they do.
type Wiring struct {
	// File holds Picket's hooks. It is empty if no file does.
	File string
	// Obstacle, if set, is why they cannot all fire, and Remedy what to do about it.
	Obstacle, Remedy string
}

// Inspect reads a client's settings in the checkout at root and in the [Client.UserDir] that getenv leads to.
func (c Client) Inspect(root string, getenv func(string) string) Wiring {
	var w Wiring
	files := []string{filepath.Join(c.UserDir(getenv), filepath.Base(c.SettingsFile(false))), filepath.Join(root, c.SettingsFile(false))}
	if c == Claude {
		files = append(files, filepath.Join(root, c.SettingsFile(true)))
	}
	var missing []moment
	var flaw string
	off := map[string]string{} // the file that last switched hooks off, by setting
	for _, file := range files {
		data, _ := plainfile.Settings(file) // One that cannot be read wires nothing.
		doc, err := jsonedit.Parse(data)
		if err != nil {
			return Wiring{File: file, Obstacle: fmt.Sprintf("%s: %v", file, err), Remedy: "Mend the file; the client ignores it as it is."}
		}
		if m := c.unwired(doc); len(m) < len(c.moments()) && (w.File == "" || len(m) <= len(missing)) {
			w.File, missing, flaw = file, m, c.flaw(doc)
		}
		c.noteSwitches(off, file, doc)
	}
	switch {
	case w.File == "":
	case flaw != "":
		w.Obstacle, w.Remedy = fmt.Sprintf("%s cannot read %s, which has %s", c, w.File, flaw), "Save the file without that."
	case len(missing) > 0:
		var names []string
		for _, m := range missing {
			names = append(names, m.name)
		}
		w.Obstacle, w.Remedy = "no hook for "+text.List(names, 4), "Run `picket init --client "+string(c)+"`."
	case len(off) > 0:
		setting := slices.Min(slices.Collect(maps.Keys(off)))
		w.Obstacle, w.Remedy = "hooks are switched off in "+off[setting], "Remove the setting "+setting+"."
	}
	return w
}

// flaw names what makes the client reject settings that Picket can read.
func (c Client) flaw(doc *jsonedit.Doc) string {
	switch {
	case c != Claude && doc.Marked():
		return "a byte order mark"
	case c != Gemini && doc.Commented():
		return "a comment"
	}
	return ""
}

// noteSwitches adds the settings in file that turn Picket's hooks off, and drops those that it turns back on.
func (c Client) noteSwitches(off map[string]string, file string, doc *jsonedit.Doc) {
	note := func(setting string, means bool) {
		if value := doc.Get(setting); value.IsBool() && value.Bool() == means {
			off[setting] = file
		} else if value.IsBool() {
			delete(off, setting)
		}
	}
	switch c {
	case Claude:
		note("disableAllHooks", true)
	case Gemini:
		note("hooksConfig.enabled", false)
		if strings.Contains(doc.Get("hooksConfig.disabled").Raw, "picket hook gemini") {
			off["hooksConfig.disabled"] = file
		}
	case Codex:
		var config struct{ Features struct{ Hooks *bool } }
		file = filepath.Join(filepath.Dir(file), "config.toml")
		data, _ := plainfile.Settings(file) // Codex itself reports one that is broken.
		if toml.Unmarshal([]byte(text.Decode(data)), &config) == nil && config.Features.Hooks != nil {
			if off["features.hooks"] = file; *config.Features.Hooks {
				delete(off, "features.hooks")
			}
		}
	}
}

// Activation says what the person must do before the client runs a project's hooks.
func (c Client) Activation() string {
	switch c {
	case Codex:
		return "Start codex here, trust the folder, then approve the hooks in /hooks; until both are done it skips them silently."
	case Gemini:
		return "Start gemini at the top of the repository and trust the folder; with --skip-trust it runs no project hooks."
	}
	return "Start claude at the top of the repository and trust the folder; --bare and --safe-mode run no hooks."
}
