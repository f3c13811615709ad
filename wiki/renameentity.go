package wiki

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/picket/picket/wiki/internal/safeyaml"
)

func (m *renaming) slugs() (from, to string) {
	return pageSlug(trimExt(m.from)), pageSlug(trimExt(m.to))
}

// leadsHere reports whether an entity's route is that of the page that moves.
func (m *renaming) leadsHere(route string) bool {
	return route != "" && m.before.routed(route).path == m.from
}

// movedEntities returns Longterm Wiki's entities as entityFiles will leave them.
func (m *renaming) movedEntities() *entities {
	from, to := m.slugs()
	e := m.before.entities
	next := &entities{slugs: maps.Clone(e.slugs), numbers: e.numbers, routes: maps.Clone(e.routes)}
	for key, slug := range e.slugs {
		if slug == from {
			next.slugs[key] = to
		}
	}
	if from != to {
		delete(next.slugs, from)
	}
	for slug, route := range e.routes {
		if m.leadsHere(route) {
			next.routes[slug] = routeOf(m.to)
		}
	}
	return next
}

// entityFiles returns, by path, the entity files that give the page's slug as an ID or its route as a path.
func (m *renaming) entityFiles() (map[string]string, error) {
	from, to := m.slugs()
	changed := map[string]string{}
	for _, name := range m.before.entities.files {
		content, root, err := m.w.readYAML(name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		values := map[*yaml.Node]string{}
		for _, entity := range safeyaml.Items(root) {
			for _, n := range append([]*yaml.Node{entity}, safeyaml.Items(safeyaml.Get(entity, "relatedEntries"))...) {
				if id := safeyaml.Get(n, "id"); safeyaml.Text(id) == from {
					values[id] = to
				}
			}
			if route := safeyaml.Get(entity, "path"); m.leadsHere(safeyaml.Text(route)) {
				values[route] = routeOf(m.to)
			}
		}
		if next := setScalars(content, values); next != content {
			changed[name] = next
		}
	}
	return changed, nil
}

// setScalars gives some of a YAML file's one-line values new text, and keeps every other byte.
func setScalars(content string, values map[*yaml.Node]string) string {
	lines := strings.SplitAfter(content, "\n")
	lastFirst := func(a, b *yaml.Node) int { return cmp.Or(b.Line-a.Line, b.Column-a.Column) }
	for _, n := range slices.SortedFunc(maps.Keys(values), lastFirst) {
		if n.Line <= len(lines) {
			line := []rune(lines[n.Line-1])
			at := min(n.Column-1, len(line))
			lines[n.Line-1] = string(line[:at]) + strings.Replace(string(line[at:]), safeyaml.Text(n), values[n], 1)
		}
	}
	return strings.Join(lines, "")
}
