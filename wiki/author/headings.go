package author

import (
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/markup"
	"github.com/picket/picket/wiki/source"
)

// headingsAbove returns, for each paragraph of a source, the headings of the sections that hold it.
func headingsAbove(cited wiki.Cited) map[string]string {
	levels := headingLevels(cited)
	above := map[string]string{}
	var open [6]string
	for paragraph := range strings.SplitSeq(cited.Text, "\n\n") {
		if level := levels[paragraph]; level > 0 {
			clear(open[level:])
			open[level-1] = paragraph
		} else if above[paragraph] == "" {
			above[paragraph] = strings.Join(open[:], " ")
		}
	}
	return above
}

func headingLevels(cited wiki.Cited) map[string]int {
	levels := map[string]int{}
	if ext := path.Ext(cited.Path); ext != ".pdf" && ext != ".txt" {
		if src, err := source.Extract(cited.Path, "", cited.Data); err == nil {
			if doc, err := markup.Parse(src.Markdown, markup.Syntax{Obsidian: src.Format == source.Markdown}); err == nil {
				for _, s := range doc.Sections() {
					levels[s.Heading.Text] = s.Heading.Level
				}
			}
		}
	}
	if len(levels) > 0 {
		return levels
	}
	// Plain text marks no headings, so a short paragraph with no stop is taken for one.
	for _, paragraph := range cited.Prose {
		last, _ := utf8.DecodeLastRuneInString(paragraph)
		if first, _ := utf8.DecodeRuneInString(paragraph); len(paragraph) <= 60 && !unicode.IsPunct(last) && !unicode.IsPunct(first) {
			levels[paragraph] = 1
		}
	}
	return levels
}
