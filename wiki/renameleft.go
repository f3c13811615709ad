package wiki

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/wiki/markup"
)

// StillNaming returns the files that seem to refer to a page that is gone, in places that [Wiki.Rename]
// does not edit, such as code, queries and data. Snapshots, the archive and the log are left out.
func (w *Wiki) StillNaming(ctx context.Context, id string) ([]string, error) {
	c, err := w.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	if id = path.Clean(id); isMarkdown(id) {
		id = trimExt(id)
	}
	name := pageSlug(id)
	if slices.ContainsFunc(c.pages, func(r *record) bool { return fold(pageSlug(r.ID)) == fold(name) }) {
		name = strings.TrimPrefix(id, docsDir) // The short name still leads somewhere.
	}
	spelt := strings.ReplaceAll(regexp.QuoteMeta(name), " ", "(?: |%20)")
	reference, err := regexp.Compile(`(?:\[\[|/|\b(?:id|slug|href|to)["']?\s*[=:]\s*\{?["'` + "`])" + spelt + `/?["'#|\])` + "`]|" + `["'(/\[]` + spelt + `\.mdx?\b`)
	if err != nil {
		return nil, err
	}
	names := slices.DeleteFunc(slices.Clone(c.others), func(file string) bool {
		history := w.dialect.kept() && (strings.HasPrefix(file, "_archive/") || file == "log.md" || strings.HasPrefix(file, "log-"))
		return history || strings.HasPrefix(file, w.dialect.rawDir()) || !text.InList(path.Ext(file), ".md .mdx .canvas .base .yaml .yml .json .html .js .jsx .ts .tsx")
	})
	for _, page := range c.pages {
		names = append(names, page.Path)
	}
	found, word := []string{}, strings.SplitN(name, " ", 2)[0]
	for _, file := range names {
		if content, err := w.readText(file, maxListSize); err == nil && strings.Contains(content, word) && w.outsideLinks(file, content, reference) {
			found = append(found, file)
		}
	}
	slices.Sort(found)
	return found, ctx.Err()
}

// outsideLinks reports whether a file has a match anywhere but in a page's links, which lead where they did.
func (w *Wiki) outsideLinks(file, content string, pattern *regexp.Regexp) bool {
	if !pattern.MatchString(content) {
		return false
	}
	rest := []byte(content)
	if doc, err := markup.Parse(content, w.dialect.Syntax(file)); err == nil && w.dialect.IsPage(file) {
		for _, l := range doc.Links {
			clear(rest[l.Start:l.End])
		}
	}
	return pattern.Match(rest)
}
