package wiki

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Create starts a wiki in dir, which it makes if need be, and opens it. The dialect is
// cfg.Dialect, or [LLMWiki]. A folder that already has pages is refused with [ErrExists].
func Create(ctx context.Context, actor Actor, dir string, cfg Config) (*Wiki, error) {
	cfg.Dialect = cmp.Or(cfg.Dialect, LLMWiki)
	if slices.Contains(Dialects(), cfg.Dialect) {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, err
		}
	}
	w, err := Open(ctx, dir, cfg)
	if err != nil {
		return nil, err
	}
	err = w.change(ctx, actor, func(c *change) error {
		if len(c.cat.pages) > 0 || slices.ContainsFunc(c.cat.others, isMarkdown) || w.detect() != Obsidian {
			return fmt.Errorf("a wiki %w in %s", ErrExists, dir)
		}
		files := c.starter()
		names := slices.Sorted(maps.Keys(files))
		if err := c.authorize(ctx, names...); err != nil {
			return err
		}
		var s step
		for _, name := range slices.DeleteFunc(names, w.exists) {
			s.write(name, files[name])
		}
		return c.commit(s)
	})
	if err != nil {
		_ = w.Close() // The first error is the one to report.
		return nil, err
	}
	return w, nil
}

// starter returns the files by which a new wiki's dialect will be recognised.
func (c *change) starter() map[string]string {
	name, inbox := slug(filepath.Base(c.Root())), c.dialect.rawDir()+"inbox/.gitkeep"
	const domain = "\n\n## Domain\n\nTODO: say what this wiki is about.\n\n"
	switch c.dialect {
	case Hermes:
		return map[string]string{
			schemaFile: "# Schema: " + name + domain + "## Taxonomy\n\nOnce tags are listed here, pages may use no others.\n\n```yaml\ntaxonomy:\n  - tag: TODO\n```\n",
			indexFile:  "# Index: " + name + "\n",
			logFile:    "# Log: " + name + "\n\n" + hermesLogHead,
			inbox:      "",
		}
	case LLMWiki:
		return map[string]string{
			schemaFile: "# Wiki Schema" + domain + "## Tag Taxonomy\n\nOnce tags are listed here, in bullets such as `- Water: tide, current`, pages may use no others.\n",
			indexFile:  "# Wiki Index\n\n> Last updated: " + c.today() + " | Total pages: 0\n",
			logFile:    "# Wiki Log\n",
			inbox:      "",
		}
	case Longterm:
		return map[string]string{docsDir + ".gitkeep": "", entityDir + "entities.yaml": "[]\n", inbox: ""}
	}
	return map[string]string{inbox: ""}
}
