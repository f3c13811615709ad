package hooks

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"github.com/picket/picket/internal/jsonedit"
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
	off := ""
	for _, file := range files {
		data, _ := os.ReadFile(file) // One that cannot be read wires nothing.
		doc, err := jsonedit.Parse(data)
		if err != nil {
			return Wiring{File: file, Obstacle: fmt.Sprintf("%s: %v", file, err), Remedy: "Mend the file; the client ignores it as it is."}
		}
		if m := c.unwired(doc); len(m) < len(c.moments()) && (w.File == "" || len(m) <= len(missing)) {
			w.File, missing = file, m
		}
		if doc.Get("disableAllHooks").Type == gjson.True || doc.Get("hooksConfig.enabled").Type == gjson.False {
			off = file
		}
	}
	switch {
	case w.File == "":
	case len(missing) > 0:
		var names []string
		for _, m := range missing {
			names = append(names, m.name)
		}
		w.Obstacle, w.Remedy = "no hook for "+text.List(names, 4), "Run `picket init --client "+string(c)+"`."
	case off != "":
		w.Obstacle, w.Remedy = "hooks are switched off in "+off, "Remove that setting."
	}
	return w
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
