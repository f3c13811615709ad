package wiki

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/picket/picket/wiki/markup"
)

// resolution is where a link leads.
type resolution struct {
	path   string   // The file, if it is one of the wiki's.
	others []string // Further files that the name could mean.
	broken bool
}

// resolve follows a link in the file at from, by the dialect's rules.
func (c *Catalog) resolve(from string, r ref) resolution {
	switch {
	case r.Kind == markup.EntityLink:
		return c.resolveEntity(r.Target)
	case r.Target == "":
		return resolution{path: from}
	case r.Kind == idLink:
		return c.exactly(strings.TrimSuffix(r.Target, ".md") + ".md")
	case c.w.dialect == Hermes:
		found := c.exactly(path.Join(path.Dir(from), r.Target))
		found.broken = found.broken && !r.Embed && strings.HasSuffix(r.Target, ".md")
		return found
	}
	target := r.Target
	if decoded, err := url.PathUnescape(target); err == nil && r.Kind == markup.MarkdownLink {
		target = decoded
	}
	if c.w.dialect == Longterm {
		return c.resolveRoute(from, target, r.Embed)
	}
	beside := path.Join(path.Dir(from), target)
	if r.Kind == markup.MarkdownLink && !c.vault && target[0] != '/' && c.at(beside) != nil {
		return resolution{path: beside} // As every other Markdown tool reads it.
	}
	found := c.resolveName(from, strings.TrimSpace(target))
	if found.broken && r.Kind == markup.MarkdownLink {
		found.broken = !c.inCheckout(beside) // A folder, or code beside the wiki.
	}
	return found
}

func (c *Catalog) exactly(name string) resolution {
	if slices.Contains(c.byName[fold(path.Base(name))], name) {
		return resolution{path: name}
	}
	return resolution{broken: true}
}

func (c *Catalog) inCheckout(name string) bool {
	if filepath.IsLocal(name) {
		return c.w.exists(name)
	}
	rel, ok := c.w.inRepo(name)
	if !ok {
		return false
	}
	_, err := os.Lstat(filepath.Join(c.w.cfg.Repo, rel))
	return err == nil
}

// resolveName is Obsidian's rule: a whole file name, the exact path first, then the nearest and shortest.
func (c *Catalog) resolveName(from, target string) resolution {
	dir := path.Dir(from)
	exact := strings.HasPrefix(target, "/")
	if strings.HasPrefix(target, "./") || strings.HasPrefix(target, "../") {
		target, exact = path.Join(dir, target), true
	}
	target = fold(strings.TrimPrefix(target, "/"))
	for _, ext := range []string{"", ".md", ".mdx"} {
		if ext == "" && !strings.Contains(path.Base(target), ".") {
			continue
		}
		var matches []string
		for _, name := range c.byName[path.Base(target)+ext] {
			if folded := fold(name); folded == target+ext {
				return resolution{path: name}
			} else if !exact && strings.HasSuffix(folded, "/"+target+ext) {
				matches = append(matches, name)
			}
		}
		if len(matches) > 0 {
			return c.choose(dir, matches)
		}
	}
	return resolution{broken: true}
}

func (c *Catalog) choose(dir string, matches []string) resolution {
	if slices.ContainsFunc(matches, c.w.dialect.IsPage) { // A page comes before a snapshot or an archived copy.
		matches = slices.DeleteFunc(matches, func(name string) bool { return !c.w.dialect.IsPage(name) })
	}
	far := func(name string) int {
		if strings.HasPrefix(name, dir+"/") {
			return 0
		}
		return 1
	}
	slices.SortFunc(matches, func(a, b string) int { return cmp.Or(far(a)-far(b), len(a)-len(b), strings.Compare(a, b)) })
	return resolution{path: matches[0], others: matches[1:]}
}

// anchorKey is what is left of a heading however a link spells it: "Spring tides?" or "spring-tides".
func anchorKey(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsNumber(r) {
			return r
		}
		return -1
	}, fold(heading))
}

// anchors holds the places in a page's order at which each heading or block ID stands.
type anchors map[string][]int

func (r *record) anchors() anchors {
	all := anchors{}
	for i, key := range r.Anchors {
		all[key] = append(all[key], i)
	}
	return all
}

// has reports whether the page has the heading, chain of headings or block that a link names.
func (a anchors) has(link ref) bool {
	fragment := link.Fragment
	if decoded, err := url.PathUnescape(fragment); err == nil && link.Kind == markup.MarkdownLink {
		fragment = decoded
	}
	if strings.HasPrefix(fragment, "^") {
		return a[strings.ToLower(fragment)] != nil
	}
	if a[anchorKey(fragment)] != nil {
		return true // The heading itself may hold a "#".
	}
	from := 0
	for _, heading := range strings.FieldsFunc(fragment, func(r rune) bool { return r == '#' }) {
		places := a[anchorKey(heading)]
		if cut := strings.LastIndexByte(heading, '-'); places == nil && cut > 0 && link.Kind == markup.MarkdownLink && isDigits(heading[cut+1:]) {
			places = a[anchorKey(heading[:cut])] // A repeated heading is numbered.
		}
		i, _ := slices.BinarySearch(places, from)
		if i == len(places) {
			return false
		}
		from = places[i] + 1
	}
	return true
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// LinkTo returns a link in the wiki's style from one page to another, neither of which
// need exist yet. It shows text, or the target's title if that is "".
func (c *Catalog) LinkTo(from, to, text string) string {
	d := c.w.dialect
	target := c.find(to)
	if target == nil {
		target = &record{Info: Info{ID: to, Path: to + d.extensions()[0], Title: path.Base(to)}}
	}
	from += d.extensions()[0]
	text = strings.Join(strings.Fields(cmp.Or(text, target.Title)), " ")
	escaped := markup.Escape(text, d.Syntax(from))
	switch {
	case d == Longterm:
		return c.entityLink(target, escaped)
	case d == Hermes || strings.ContainsAny(target.ID, "[]#^|"):
		return "[" + escaped + "](" + d.encodePath(relative(from, target.Path)) + ")"
	}
	name := c.shortest(target.Path)
	text = strings.NewReplacer("[", "(", "]", ")", "|", "/", "`", "'", "<", "‹").Replace(text) // A wikilink has no escapes.
	if text == name {
		return "[[" + name + "]]"
	}
	return "[[" + name + "|" + text + "]]"
}

// shortest returns the name by which a wikilink can mean only this file.
func (c *Catalog) shortest(name string) string {
	short := strings.TrimSuffix(name, ".md")
	for _, other := range c.byName[fold(path.Base(name))] {
		if other != name && (c.w.dialect.IsPage(other) || !strings.Contains(other, "/")) {
			return short
		}
	}
	return path.Base(short)
}

func relative(from, to string) string {
	rel, _ := filepath.Rel("/"+path.Dir(from), "/"+to) // Both are absolute.
	return filepath.ToSlash(rel)
}

// encodePath writes a path as a Markdown link's target. Hermes decodes nothing, so it gets angle brackets.
func (d Dialect) encodePath(name string) string {
	if d == Hermes {
		if strings.ContainsAny(name, " ()") {
			return "<" + name + ">"
		}
		return name
	}
	return strings.NewReplacer("%", "%25", " ", "%20", "(", "%28", ")", "%29", "#", "%23", "<", "%3C", ">", "%3E", "|", "%7C", ":", "%3A").Replace(name)
}
