package wiki

import (
	"html"
	"regexp"
	"strings"
	"sync"

	"github.com/picket/picket/wiki/markup"
)

var (
	linkingTags = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<(?:a|img)\s`) })
	// An attribute's value is matched so that it is not taken for a string.
	notTags = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\w="[^"\n]*"|\w='[^'\n]*'|"[^"\n]*"|\B'[^'\n]*'|` + "`[^`]*`" + `|(?s:/\*.*?\*/)|//.*|[{}]`)
	})
)

// tagsOf returns a page's components, its <a> and <img> as "A" and "Img", and those in the expressions of their attributes.
func tagsOf(doc *markup.Doc) (all []markup.Component) {
	// The parser records only tags with a capital. No change here moves a byte.
	parse := func(source string) []markup.Component {
		source = linkingTags().ReplaceAllStringFunc(source, func(tag string) string { return strings.ToUpper(tag[:2]) + tag[2:] })
		if parsed, err := markup.Parse(source, doc.Syntax); err == nil {
			return parsed.Components
		}
		return nil
	}
	if !linkingTags().MatchString(doc.Source) && len(doc.Components) == 0 {
		return nil
	}
	for _, c := range parse(doc.Source) {
		all = append(all, c)
		for _, a := range c.Attrs {
			if !strings.Contains(a.Value, "<") || strings.ContainsAny(doc.Source[a.Start-1:a.Start], "\"'`") {
				continue
			}
			bare := notTags().ReplaceAllStringFunc(doc.Slice(a.Span), func(s string) string {
				if len(s) > 1 && s[1] == '=' {
					return s
				}
				return strings.Repeat(" ", len(s))
			})
			for _, nested := range parse(bare) {
				for i := range nested.Attrs {
					nested.Attrs[i].Start += a.Start
					nested.Attrs[i].End += a.Start
				}
				all = append(all, nested)
			}
		}
	}
	return all
}

// tagEdits edits the tags that name a page but are no links to the graph, and the name of any <EntityLink>.
func (m *renaming) tagEdits(name string, doc *markup.Doc) (edits []markup.Edit) {
	from, to := m.slugs()
	linked := map[int]bool{}
	for _, l := range doc.Links {
		linked[l.TargetSpan.Start] = true
	}
	for _, c := range tagsOf(doc) {
		for _, a := range c.Attrs {
			written, target := doc.Slice(a.Span), ""
			switch key := c.Name + " " + a.Name; {
			case written == "" || linked[a.Start] || !strings.ContainsAny(doc.Source[a.Start-1:a.Start], "\"'`"):
			case key == "EntityLink name" && written == from:
				target = to
			case key == "EntityLink id" && doc.Syntax.MDX:
				target = m.retarget(name, ref{Kind: markup.EntityLink, Target: written})
			case (key == "A href" || key == "Img src") && !markup.IsExternal(written):
				if end := strings.IndexAny(written, "#?"); end >= 0 {
					written, a.End = written[:end], a.Start+end
				}
				target = m.retarget(name, ref{Kind: markup.MarkdownLink, Target: html.UnescapeString(written)})
				target = html.EscapeString(strings.Trim(target, "<>"))
			}
			if target != "" {
				edits = append(edits, markup.Edit{Span: a.Span, Text: target})
			}
		}
	}
	return edits
}
