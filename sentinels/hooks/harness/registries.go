package harness

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"github.com/picket/picket/internal/plainfile"
	"github.com/picket/picket/internal/text"
)

// read returns a file of settings, which is empty if it does not exist.
func (a *audit) read(name string) (string, error) {
	data, err := plainfile.Settings(a.abs(name))
	return text.Decode(data), err
}

func (a *audit) registry(name string) (gjson.Result, error) {
	content, err := a.read(name)
	if err == nil && !missing(a.abs(name)) {
		if err = json.Unmarshal([]byte(content), new(map[string]any)); err != nil {
			err = fmt.Errorf("the registry %s cannot be read, so nothing can be compared with it: %w", a.abs(name), err)
		}
	}
	return gjson.Parse(content), err
}

// claude reads Claude Code's registries. A plugin is "name@marketplace", and is kept in cache/marketplace/name/version.
func (a *audit) claude() error {
	const registry = "plugins/installed_plugins.json"
	installed, err := a.registry(registry)
	if err != nil {
		return err
	}
	if len(installed.Map()) > 0 && !installed.Get("plugins").IsObject() {
		return fmt.Errorf("the registry %s has a form that this Picket does not know", a.abs(registry))
	}
	known, err := a.registry("plugins/known_marketplaces.json")
	if err != nil {
		return err
	}
	var plugins []string
	for _, name := range []string{"settings.json", "settings.local.json"} {
		settings, err := a.read(name)
		if err != nil {
			return err
		}
		a.hooks(name, gjson.Get(settings, "hooks"), "")
		for id, enabled := range gjson.Get(settings, "enabledPlugins").Map() {
			if enabled.Bool() {
				plugins = append(plugins, id)
			}
		}
	}
	for id, installs := range installed.Get("plugins").ForEach {
		plugins = append(plugins, id.Str)
		for _, install := range installs.Array() { // version 1 has one object, and version 2 a list
			location := install.Get("installPath").Str
			dir, inside := a.inside(location)
			if inside {
				a.used, location = append(a.used, dir), a.abs(dir)
				a.pluginHooks(dir)
			}
			if filepath.IsAbs(location) && missing(location) {
				a.add(MissingPlugin, registry, fmt.Sprintf("%s is registered at %s, which does not exist", id.Str, location))
			}
		}
	}
	a.cache(plugins, func(dir string) bool { return a.inUse(dir) || !a.inUse(path.Dir(dir)) })

	marketplaces := map[string]string{}
	for name, entry := range known.ForEach {
		marketplaces["plugins/marketplaces/"+name.Str] = name.Str
		if dir, inside := a.inside(entry.Get("installLocation").Str); inside {
			marketplaces[dir] = name.Str
		}
	}
	a.marketplaces("plugins/marketplaces", marketplaces, plugins)
	for _, dir := range a.folders("plugins") {
		if marketplaces[dir] == "" && !missing(a.abs(dir+"/.claude-plugin")) {
			a.add(Orphan, dir, "a plugin that the registry does not list")
		}
	}
	return nil
}

// inside returns a registry's path relative to the client's folder. A folder that
// was copied or moved still has the old place in its registry.
func (a *audit) inside(location string) (string, bool) {
	if rel, err := filepath.Rel(a.dir, location); err == nil && filepath.IsLocal(rel) {
		return filepath.ToSlash(rel), true
	}
	location = "/" + strings.ReplaceAll(location, `\`, "/")
	for _, mark := range []string{"/plugins/cache/", "/plugins/marketplaces/"} {
		if i := strings.Index(location, mark); i >= 0 {
			return path.Clean(location[i+1:]), true
		}
	}
	return "", false
}

// cache compares plugins/cache with the plugins that are installed. current says whether a version's folder counts.
func (a *audit) cache(plugins []string, current func(dir string) bool) {
	for _, marketplace := range a.folders("plugins/cache") {
		if !usesMarketplace(plugins, path.Base(marketplace)) && !a.inUse(marketplace) {
			a.add(Orphan, marketplace, "no installed plugin comes from here")
			continue
		}
		if slices.Contains(a.used, marketplace) {
			continue
		}
		for _, plugin := range a.folders(marketplace) {
			if slices.Contains(a.used, plugin) {
				continue
			}
			if !slices.Contains(plugins, path.Base(plugin)+"@"+path.Base(marketplace)) && !a.inUse(plugin) {
				a.add(Orphan, plugin, "this plugin is not installed")
				continue
			}
			for _, version := range a.folders(plugin) {
				if !current(version) {
					a.add(StaleCache, version, "another version is installed")
				}
			}
		}
	}
}

// marketplaces compares the clones in dir with the names that the registry has for them.
func (a *audit) marketplaces(dir string, names map[string]string, plugins []string) {
	for _, clone := range a.folders(dir) {
		switch name, known := names[clone]; {
		case usesMarketplace(plugins, name) || usesMarketplace(plugins, path.Base(clone)):
		case known:
			a.add(InactiveMarketplace, clone, "nothing from it is installed; to keep it from coming back, remove it in the client")
		default:
			a.add(Orphan, clone, "the registry does not list this marketplace")
		}
	}
}

func usesMarketplace(plugins []string, name string) bool {
	return slices.ContainsFunc(plugins, func(id string) bool { return strings.HasSuffix(id, "@"+name) })
}

// codex reads config.toml, which is Codex's registry. It does not name a plugin's version.
func (a *audit) codex() error {
	var config struct{ Plugins, Marketplaces, Hooks map[string]any }
	content, err := a.read("config.toml")
	if err != nil {
		return err
	}
	if err := toml.Unmarshal([]byte(content), &config); err != nil {
		return fmt.Errorf("the registry %s cannot be read, so nothing can be compared with it: %w", a.abs("config.toml"), err)
	}
	inline, _ := json.Marshal(config.Hooks) // what JSON cannot hold is no hook
	a.hooks("config.toml", gjson.ParseBytes(inline), "")
	if content, err = a.read("hooks.json"); err != nil {
		return err
	}
	a.hooks("hooks.json", gjson.Get(content, "hooks"), "")

	for _, dir := range a.folders("plugins/cache") {
		if strings.HasPrefix(path.Base(dir), "openai-") { // the account records these, not config.toml
			a.used = append(a.used, dir)
		}
	}
	plugins := slices.Collect(maps.Keys(config.Plugins))
	a.cache(plugins, func(dir string) bool {
		return !slices.ContainsFunc(a.folders(path.Dir(dir)), func(other string) bool { return newer(path.Base(other), path.Base(dir)) })
	})
	names := map[string]string{}
	for name := range config.Marketplaces {
		names[".tmp/marketplaces/"+name] = name
	}
	a.marketplaces(".tmp/marketplaces", names, plugins)
	return nil
}

// newer reports whether both are versions such as 1.2.3, and a is the later.
func newer(a, b string) bool {
	parse := func(version string) []int {
		n := make([]int, 3)
		if _, err := fmt.Sscanf(version, "%d.%d.%d", &n[0], &n[1], &n[2]); err != nil {
			return nil
		}
		return n
	}
	return parse(b) != nil && slices.Compare(parse(a), parse(b)) > 0
}

// gemini has no registry file: an extension is a folder with a manifest, or with a link to one.
func (a *audit) gemini() error {
	settings, err := a.read("settings.json")
	if err != nil {
		return err
	}
	a.hooks("settings.json", gjson.Get(settings, "hooks"), "")
	for _, dir := range a.folders("extensions") {
		install, _ := a.read(dir + "/.gemini-extension-install.json")
		switch source := gjson.Get(install, "source").Str; {
		case gjson.Get(install, "type").Str == "link":
			if missing(source) {
				a.add(Orphan, dir, "it links to "+source+", which does not exist")
			}
		case missing(a.abs(dir + "/gemini-extension.json")):
			a.add(Orphan, dir, "it has no gemini-extension.json")
		default:
			a.pluginHooks(dir)
		}
	}
	for _, dir := range a.folders("tmp") {
		project, _ := a.read(dir + "/.project_root")
		if project = strings.TrimSpace(project); filepath.IsAbs(project) && missing(project) {
			a.add(StaleCache, dir, "its project, "+project+", does not exist")
		}
	}
	return nil
}
