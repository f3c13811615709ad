package wiki

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/wiki/markup"
)

// Info is what is known of a page without reading it.
type Info struct {
	// ID is the page's path under the root, without the extension.
	ID    string `json:"id"`
	Path  string `json:"path"`
	Title string `json:"title"`
	Type  string `json:"type,omitempty"`
	// Updated is the date that the page gives for its last change, as written.
	Updated string   `json:"updated,omitempty"`
	Tags    []string `json:"tags,omitempty"`
	Aliases []string `json:"aliases,omitempty"`
	// Version changes with the content.
	Version string `json:"version"`
}

// Page is a page and its content.
type Page struct {
	Info
	// Content is the whole file, frontmatter included.
	Content string      `json:"content"`
	Doc     *markup.Doc `json:"-"`
}

// Read returns a page. The error for one that does not exist is [ErrNotFound].
func (w *Wiki) Read(ctx context.Context, id string) (*Page, error) {
	name, err := w.pathOf(id)
	if err != nil {
		return nil, err
	}
	p, err := w.readPage(name)
	if errors.Is(err, fs.ErrNotExist) {
		c, _ := w.Catalog(ctx) // It only improves the message.
		return nil, c.notFound(id)
	}
	return p, err
}

// pathOf returns the path of the page with this ID, or the one that it would have.
func (w *Wiki) pathOf(id string) (string, error) {
	clean := strings.TrimPrefix(filepath.ToSlash(id), "./")
	if !fs.ValidPath(clean) || !filepath.IsLocal(clean) || strings.ContainsFunc(clean, unicode.IsControl) || strings.Contains(clean, `\`) {
		return "", fmt.Errorf("%q is %w: an ID is a path under the wiki's root, such as %s", id, ErrInvalidID, w.dialect.NewID("slack-water", "concept"))
	}
	var names []string
	for _, spelling := range spellings(clean) {
		for _, ext := range w.dialect.extensions() {
			names = append(names, spelling+ext)
		}
	}
	name := names[0]
	if i := slices.IndexFunc(names, w.exists); i >= 0 {
		name = names[i]
	} else if isMarkdown(clean) {
		name = clean // People give the extension too.
	}
	if !w.dialect.IsPage(name) {
		return "", fmt.Errorf("%q is %w: pages of this %s wiki are at places such as %s", id, ErrInvalidID, w.dialect, w.dialect.NewID(path.Base(trimExt(name)), "concept"))
	}
	return name, nil
}

func (w *Wiki) readPage(name string) (*Page, error) {
	content, err := w.readText(name, MaxPageSize)
	if err != nil {
		return nil, err
	}
	return w.parse(name, content)
}

func (w *Wiki) parse(name, content string) (*Page, error) {
	if len(content) > MaxPageSize {
		return nil, tooLarge(name, MaxPageSize)
	}
	doc, err := markup.Parse(content, w.dialect.Syntax(name))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return w.page(name, doc), nil
}

func (w *Wiki) page(name string, doc *markup.Doc) *Page {
	f, id := doc.Front, trimExt(name)
	p := &Page{Content: doc.Source, Doc: doc, Info: Info{
		ID: id, Path: name, Version: digest(doc.Source)[:16], Title: f.Get("title"),
		Type:    cmp.Or(f.Get("type"), f.Get("entityType"), folderType(id)),
		Updated: cmp.Or(f.Get(w.dialect.updatedKey()), f.Get("modified"), f.Get("date"), f.Get("created")),
		Aliases: append(f.List("aliases"), f.List("alias")...),
		Tags:    frontTags(doc),
	}}
	if p.Title == "" && w.dialect != Obsidian {
		p.Title = firstHeading(doc)
	}
	p.Title = text.Clip(strings.Join(strings.Fields(cmp.Or(p.Title, path.Base(id))), " "), 500)
	seen := map[string]bool{}
	p.Tags = slices.DeleteFunc(append(p.Tags, doc.Tags...), func(tag string) bool {
		repeated := seen[strings.ToLower(tag)]
		seen[strings.ToLower(tag)] = true
		return repeated
	})
	return p
}

func firstHeading(doc *markup.Doc) string {
	for _, b := range doc.Blocks {
		if b.Kind == markup.Heading && b.Level == 1 {
			return b.Text
		}
	}
	return ""
}

func frontTags(doc *markup.Doc) (tags []string) {
	for _, item := range append(doc.Front.List("tags"), doc.Front.List("tag")...) {
		for tag := range strings.SplitSeq(item, ",") {
			if tag = strings.Trim(tag, "# "); tag != "" {
				tags = append(tags, tag)
			}
		}
	}
	return tags
}

// IsSource reports whether the page stands for one source, and so may share its subject's name.
func (i Info) IsSource() bool { return i.Type == "source" || folderType(i.ID) == "source" }
