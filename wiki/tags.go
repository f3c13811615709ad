package wiki

import (
	"fmt"
	"slices"
	"strings"

	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/wiki/internal/terms"
	"github.com/picket/picket/wiki/markup"
)

// TagContext is what a tag hook is told about a page that is being written.
type TagContext struct {
	Page *Page
	// Added is the frontmatter's tags that the page did not have before.
	Added []string
	// Taxonomy is the tags that SCHEMA.md allows. If it is empty, all are allowed.
	Taxonomy []string
	// InUse is the tags of the wiki's pages, commonest first.
	InUse []string
}

// TagError says that a tag is not in the taxonomy.
type TagError struct{ Tag, Nearest string }

func (e *TagError) Error() string {
	return fmt.Sprintf("the tag %q is not in the taxonomy; use one such as %q, or add it to %s first", e.Tag, e.Nearest, schemaFile)
}

// ValidateTags returns a [*TagError] for the first added tag that is not in the taxonomy.
func ValidateTags(t TagContext) error {
	for _, tag := range t.Added {
		if len(t.Taxonomy) > 0 && !hasTag(t.Taxonomy, tag) {
			return &TagError{tag, text.Nearest(tag, t.Taxonomy)}
		}
	}
	return nil
}

func hasTag(tags []string, tag string) bool {
	return slices.ContainsFunc(tags, func(other string) bool { return strings.EqualFold(other, tag) })
}

// SuggestTags returns up to five tags of the taxonomy, or else of those in use,
// whose words the page's title has or its text repeats.
func SuggestTags(t TagContext) []string {
	var a terms.Analyzer
	counts := map[string]int{}
	for _, term := range a.Content(t.Page.Title + "\n" + t.Page.Title + "\n" + t.Page.Doc.Text()) {
		counts[term]++
	}
	candidates := t.Taxonomy
	if len(candidates) == 0 {
		candidates = t.InUse
	}
	scores, found := map[string]int{}, []string{}
	for _, tag := range candidates {
		for i, term := range a.Content(tag) {
			if i == 0 || counts[term] < scores[tag] {
				scores[tag] = counts[term]
			}
		}
		if scores[tag] >= 2 && !hasTag(t.Page.Tags, tag) {
			found = append(found, tag)
		}
	}
	slices.SortStableFunc(found, func(a, b string) int { return scores[b] - scores[a] })
	return found[:min(len(found), 5)]
}

// checkTags runs the hooks on a page that replaces old.
func (c *change) checkTags(old, p *Page) (suggested []string, err error) {
	t := TagContext{Page: p, Taxonomy: c.Schema().Taxonomy}
	t.Added = slices.DeleteFunc(frontTags(p.Doc), func(tag string) bool { return hasTag(old.Tags, tag) })
	counts := map[string]int{}
	for _, page := range c.cat.pages {
		for _, tag := range page.Tags {
			if counts[tag]++; counts[tag] == 1 {
				t.InUse = append(t.InUse, tag)
			}
		}
	}
	slices.SortStableFunc(t.InUse, func(a, b string) int { return counts[b] - counts[a] })
	if err := c.cfg.ValidateTags(t); err != nil {
		return nil, err
	}
	return append([]string{}, c.cfg.SuggestTags(t)...), nil
}

// Schema is what a wiki's SCHEMA.md says.
type Schema struct {
	Domain   string   `json:"domain,omitempty"` // What the wiki is about.
	Taxonomy []string `json:"taxonomy"`
}

// Schema reads SCHEMA.md. What is absent, or still a TODO, is empty.
func (w *Wiki) Schema() Schema {
	s := Schema{Taxonomy: []string{}}
	if !w.dialect.kept() {
		return s
	}
	page, err := w.readPage(schemaFile)
	if err != nil {
		return s
	}
	heading := ""
	for _, b := range page.Doc.Blocks {
		switch listing := strings.Contains(heading, "taxonomy"); {
		case b.Kind == markup.Heading:
			if b.Level <= 2 || !listing {
				heading = fold(b.Text)
			}
		case b.Kind == markup.Code:
			s.Taxonomy = append(s.Taxonomy, yamlTags(b.Text)...)
		case listing && b.Nested:
			s.Taxonomy = append(s.Taxonomy, bulletTags(b.Text)...)
		case heading == "domain" && s.Domain == "" && !strings.HasPrefix(b.Text, "TODO"):
			s.Domain = text.Clip(b.Text, 200)
		}
	}
	s.Taxonomy = slices.DeleteFunc(s.Taxonomy, func(tag string) bool { return tag == "" || strings.HasPrefix(tag, "TODO") })
	return s
}

// yamlTags reads "tag:" lines one by one, since the block that Hermes starts a wiki with is not valid YAML.
func yamlTags(block string) (tags []string) {
	inside := false
	for line := range strings.Lines(block) {
		if line[0] != ' ' && line[0] != '-' && line[0] != '\n' && line[0] != '#' {
			inside = strings.HasPrefix(line, "taxonomy:")
		}
		for parts := strings.Split(line, "tag:"); inside && len(parts) > 1; parts = parts[1:] {
			if before := strings.TrimSpace(parts[0]); before == "" || strings.ContainsAny(before[len(before)-1:], "-{,") {
				value := parts[1] + "\n"
				tags = append(tags, strings.Trim(value[:strings.IndexAny(value, ",}#\n")], ` "'`))
			}
		}
	}
	return tags
}

// bulletTags reads "Water: tide, current", "tide: what it is for" and "tide, current (a remark)".
func bulletTags(bullet string) (tags []string) {
	bullet = strings.NewReplacer("：", ":", "，", ",", "、", ",", "（", "(", "）", ")", " — ", ":", " – ", ":", " - ", ":").Replace(bullet)
	for {
		before, rest, _ := strings.Cut(bullet, "(")
		_, after, closed := strings.Cut(rest, ")")
		if bullet = before + after; !closed {
			break
		}
	}
	group, list, grouped := strings.Cut(bullet, ":")
	if grouped && (strings.Contains(list, ",") && group != strings.ToLower(group) || !strings.Contains(strings.TrimSpace(strings.Split(list, ",")[0]), " ")) {
		group = list
	}
	for tag := range strings.SplitSeq(group, ",") {
		tags = append(tags, strings.Trim(tag, " #."))
	}
	return tags
}
