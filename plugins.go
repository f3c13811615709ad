package picket

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/internal/wire"
	"github.com/picket/picket/internal/yamlfile"
	"github.com/picket/picket/pluginsdk"
	"github.com/picket/picket/sentinels"
	"github.com/picket/picket/sentinels/builtin"
)

// builtinPlugin is the host's name for the plugin that serves the built-in sentinels.
const builtinPlugin = "builtin"

func builtinNamed(name string) *pluginsdk.Sentinel {
	for _, s := range builtin.All() {
		if s.Name == name {
			return s
		}
	}
	return nil
}

func reserved(name string) bool { return name == builtinPlugin || builtinNamed(name) != nil }

func checkLabel(name string) error {
	if reserved(name) {
		return fmt.Errorf("%q is built in; give your plugin another name", name)
	}
	return wire.CheckName(name)
}

// validateSentinels checks the keys plugin_dir and sentinels.
func (p Policy) validateSentinels(file *yamlfile.File) error {
	if p.PluginDir != "" && !filepath.IsLocal(p.PluginDir) {
		return file.Errorf([]string{"plugin_dir"}, "plugin_dir must be a folder inside the repository")
	}
	known := sortedKeys(p.plugins())
	for _, s := range builtin.All() {
		known = append(known, s.Name)
	}
	for _, name := range sortedKeys(p.Sentinels) {
		s, at := p.Sentinels[name], []string{"sentinels", name}
		plugin, _, _ := strings.Cut(name, "/")
		if err := checkLabel(name); err != nil && len(s.Command) > 0 {
			return file.Errorf(at, "%v", err)
		}
		if !slices.Contains(known, plugin) && p.PluginDir == "" {
			return file.Errorf(at, "%q has no command and is not built in; did you mean %q?", name, text.Nearest(name, known))
		}
		options, err := s.options()
		if err == nil {
			err = sentinels.Policy{Sentinels: map[string]sentinels.Options{name: options}}.Validate()
		}
		if err != nil {
			return file.Errorf(at, "%v", err)
		}
		if own := builtinNamed(name); own != nil {
			if err := validateSettings(file, own, s.Settings); err != nil {
				return err
			}
		}
	}
	return nil
}

// validateSettings tries each setting on the struct that the sentinel will decode it into.
func validateSettings(file *yamlfile.File, s *pluginsdk.Sentinel, settings map[string]any) error {
	keys := wire.Keys(s.Settings)
	for _, key := range sortedKeys(settings) {
		at := []string{"sentinels", s.Name, key}
		if !slices.Contains(keys, key) {
			choices := append(keys, "enabled", "shadow", "required", "timeout", "paths", "rules")
			return file.Errorf(at, "%s has no setting %q; did you mean %q?", s.Name, key, text.Nearest(key, choices))
		}
		data, _ := json.Marshal(map[string]any{key: settings[key]}) // options has seen it succeed
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		err := decoder.Decode(reflect.New(reflect.TypeOf(s.Settings)).Interface())
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return file.Errorf(at, "the setting %q must be %s", key, describe(wrong.Type))
		} else if err != nil {
			return file.Errorf(at, "the setting %q: %s", key, strings.TrimPrefix(err.Error(), "json: "))
		}
	}
	return nil
}

// describe says what a setting of type t looks like in picket.yaml.
func describe(t reflect.Type) string {
	switch v := reflect.Zero(t); {
	case t == reflect.TypeFor[pluginsdk.Duration]() || t == reflect.TypeFor[*pluginsdk.Duration]():
		return "a duration, such as 90s"
	case v.CanInt():
		return "a whole number"
	case v.CanFloat():
		return "a number"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.String:
		return "text"
	case t.Kind() == reflect.Slice:
		return "a list"
	}
	return "a mapping"
}

// withFound adds the executables in the policy's plugin folder to its sentinels.
// pin returns the checksum that one is held to; without one it is not trusted.
func (ws *Workspace) withFound(p Policy, pin func(program string) string) Policy {
	if p.PluginDir == "" {
		return p
	}
	found, err := sentinels.Discover(filepath.Join(ws.Root, p.PluginDir))
	if err != nil {
		ws.cfg.Logger.Warn("the plugin folder cannot be read", "error", err)
	}
	all := map[string]SentinelPolicy{}
	maps.Copy(all, p.Sentinels)
	for _, plugin := range found {
		if s := all[plugin.Name]; len(s.Command) == 0 && !reserved(plugin.Name) {
			program := path.Join(filepath.ToSlash(p.PluginDir), plugin.Command[0])
			s.Command, s.SHA256 = []string{"./" + program}, pin(program)
			all[plugin.Name] = s
		}
	}
	p.Sentinels = all
	return p
}

// vetted returns the policy with the plugins in its folder, and without what is not trusted.
func (ws *Workspace) vetted(p Policy, trust trustFile) (Policy, error) {
	return trust.vet(ws.withFound(p, func(program string) string { return trust.Found[program] }))
}

// plugin returns a sentinel's plugin. A built program is seldom committed, so a linked
// worktree that lacks it runs the main checkout's.
func (ws *Workspace) plugin(name string, s SentinelPolicy) sentinels.Plugin {
	plugin := sentinels.Plugin{Name: name, Command: s.Command, Dir: ws.Root, SHA256: s.SHA256, Env: s.Env}
	if main := filepath.Dir(ws.repo.CommonDir); main != ws.Root && !isFile(ws.Root, s.Command[0]) && isFile(main, s.Command[0]) {
		plugin.Dir = main
	}
	return plugin
}

// without returns the policy with some sentinels switched off. It leaves p's map, which may be shared, as it is.
func (p Policy) without(names ...string) Policy {
	p.Sentinels = maps.Collect(maps.All(p.Sentinels))
	for _, name := range names {
		s := p.Sentinels[name]
		s.Enabled = new(false)
		p.Sentinels[name] = s
	}
	return p
}
