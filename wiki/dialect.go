package wiki

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/picket/picket/wiki/internal/terms"
	"github.com/picket/picket/wiki/markup"
)

// Dialect is a family of wikis that share a layout and a way of linking.
type Dialect string

// The dialects.
const (
	Hermes   Dialect = "hermes"   // Hermes Wiki: six page folders, and relative Markdown links.
	LLMWiki  Dialect = "llm-wiki" // SCHEMA.md, index.md and log.md, and wikilinks.
	Longterm Dialect = "longterm" // Longterm Wiki: MDX under content/docs, and <EntityLink>.
	Obsidian Dialect = "obsidian" // An Obsidian vault, or any other folder of Markdown.
)

// Dialects lists the dialects.
func Dialects() []Dialect { return []Dialect{Hermes, LLMWiki, Longterm, Obsidian} }

const (
	schemaFile = "SCHEMA.md"
	indexFile  = "index.md"
	logFile    = "log.md"
	docsDir    = "content/docs/"
	entityDir  = "data/entities/"
)

func hermesFolders() []string {
	return []string{"entities", "concepts", "comparisons", "queries", "sources", "summaries"}
}

func (w *Wiki) detect() Dialect {
	if w.exists(docsDir) && (w.exists(entityDir) || w.sample(docsDir, func(name string) bool { return path.Ext(name) == ".mdx" })) {
		return Longterm
	}
	schema, _ := w.readText(schemaFile, MaxPageSize)
	first, _, _ := strings.Cut(strings.TrimLeft(schema, "\ufeff \r\n"), "\n")
	slug, titled := strings.CutPrefix(strings.TrimSpace(first), "# Schema: ")
	byHermes := func(name string) bool {
		page, _ := w.readText(name, MaxPageSize)
		return strings.Contains(page, "\nauthor_kind:")
	}
	if titled && !strings.Contains(slug, " ") || w.exists("db_versions") ||
		slices.ContainsFunc(hermesFolders(), func(dir string) bool { return w.sample(dir, byHermes) }) {
		return Hermes
	}
	index, log := w.exists(indexFile), w.exists(logFile)
	if w.exists(schemaFile) && (index || log) || index && log && w.exists("raw") {
		return LLMWiki
	}
	return Obsidian
}

// sample reports whether one of the first few pages under dir passes a test.
// It reads little, since every command waits for it.
func (w *Wiki) sample(dir string, test func(name string) bool) bool {
	dirs, tried := []string{path.Clean(dir)}, 0
	for i := 0; i < min(len(dirs), 16); i++ {
		if info, err := w.root.Stat(dirs[i]); err != nil || !info.IsDir() {
			continue
		}
		f, err := w.root.Open(dirs[i])
		if err != nil {
			continue
		}
		names, _ := f.Readdirnames(16)
		f.Close()
		for _, name := range names {
			if name = dirs[i] + "/" + name; !isMarkdown(name) {
				dirs = append(dirs, name)
			} else if tried++; test(name) {
				return true
			} else if tried == 4 {
				return false
			}
		}
	}
	return false
}

func isMarkdown(name string) bool {
	ext := path.Ext(name)
	return strings.EqualFold(ext, ".md") || strings.EqualFold(ext, ".mdx")
}

func trimExt(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

// kept reports whether the dialect has a schema, an index and a log.
func (d Dialect) kept() bool { return d == Hermes || d == LLMWiki }

// rawDir is where snapshots go. A vault's own raw/ may hold notes, so it gets another name.
func (d Dialect) rawDir() string {
	if d.kept() {
		return "raw/"
	}
	return "_sources/"
}

// IsSnapshot reports whether a path under the root is that of a source snapshot, which must never change.
func (d Dialect) IsSnapshot(name string) bool {
	rest, ok := strings.CutPrefix(name, d.rawDir())
	return ok && !strings.HasPrefix(rest, "inbox/") && !strings.HasPrefix(path.Base(name), ".")
}

// IsPage reports whether a path under the root is that of a page.
func (d Dialect) IsPage(name string) bool {
	if !isMarkdown(name) || name[0] == '.' || strings.Contains(name, "/.") || strings.HasPrefix(name, d.rawDir()) {
		return false
	}
	top, _, nested := strings.Cut(name, "/")
	switch d {
	case Hermes:
		return slices.Contains(hermesFolders(), top)
	case Longterm:
		return strings.HasPrefix(name, docsDir)
	case LLMWiki:
		if nested {
			return top != "_archive" && top != "_meta"
		}
		reserved := []string{"schema", "index", "log", "readme", "agents", "claude", "gemini"}
		return !slices.Contains(reserved, strings.TrimRight(strings.ToLower(trimExt(name)), "-0123456789"))
	}
	return true
}

// enters reports whether a folder can hold anything that matters to the wiki.
func (d Dialect) enters(dir string) bool {
	if d != Longterm {
		return path.Base(dir) != "node_modules"
	}
	dir += "/"
	return slices.ContainsFunc([]string{docsDir, entityDir, d.rawDir()}, func(wanted string) bool {
		return strings.HasPrefix(dir, wanted) || strings.HasPrefix(wanted, dir)
	})
}

// Syntax returns the syntax of the page at a path.
func (d Dialect) Syntax(name string) markup.Syntax {
	return markup.Syntax{Obsidian: d == Obsidian || d == LLMWiki, MDX: d == Longterm || strings.EqualFold(path.Ext(name), ".mdx")}
}

func (d Dialect) extensions() []string {
	if d == Longterm {
		return []string{".mdx", ".md"}
	}
	return []string{".md", ".mdx", ".MD"}
}

// required lists the frontmatter keys that every page must have.
func (d Dialect) required() []string {
	switch d {
	case Hermes:
		return []string{"id", "title", "type", "created", "updated", "author", "author_kind"}
	case LLMWiki:
		return []string{"title", "created", "updated", "type", "tags", "sources"}
	case Longterm:
		return []string{"title"}
	}
	return nil
}

func (d Dialect) updatedKey() string {
	if d == Longterm {
		return "lastEdited"
	}
	return "updated"
}

func (d Dialect) timestamp(t time.Time) string {
	if d == Hermes {
		return t.Format(time.RFC3339)
	}
	return t.Format(time.DateOnly)
}

func plural(pageType string) string {
	if stem, ok := strings.CutSuffix(pageType, "y"); ok {
		return stem + "ies"
	}
	return pageType + "s"
}

// folderType returns the type of page that an ID's folder is for, or "".
func folderType(id string) string {
	for _, t := range []string{"entity", "concept", "comparison", "query", "source", "summary"} {
		if strings.HasPrefix(strings.TrimPrefix(id, docsDir+"knowledge-base/"), plural(t)+"/") {
			return t
		}
	}
	return ""
}

// NewID returns the ID that a new page would have in this dialect.
// Its type is such as "entity", "concept", "comparison" or "source".
func (d Dialect) NewID(title, pageType string) string {
	folder := plural(pageType) + "/"
	if folderType(folder) == "" {
		folder = "concepts/"
	}
	switch d {
	case Longterm:
		return docsDir + "knowledge-base/" + folder + slug(title)
	case Obsidian: // The name is the title, less what links and file systems cannot hold.
		name := strings.Join(strings.FieldsFunc(title, func(r rune) bool {
			return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune("[]#^|\\/:*?\"<>`$%", r)
		}), " ")
		if name = strings.Trim(clip(name, 150), ". "); name != "" && fs.ValidPath(name) {
			return folder + name
		}
	}
	return folder + slug(title)
}

// slug keeps letters of every script, so that titles outside ASCII do not collide.
func slug(title string) string {
	words := strings.FieldsFunc(terms.Fold(terms.Normal(title)), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) })
	if len(words) == 0 {
		return "untitled"
	}
	return strings.TrimSuffix(clip(strings.Join(words, "-"), 80), "-")
}

func clip(s string, n int) string { return strings.ToValidUTF8(s[:min(len(s), n)], "") }
