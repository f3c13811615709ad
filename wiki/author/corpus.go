package author

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/claim"
	"github.com/picket/picket/wiki/internal/terms"
)

// corpus is a job's view of the wiki's sources, each read at most once.
type corpus struct {
	wiki   *wiki.Wiki
	all    []wiki.Source
	newest map[string]string // The path of a snapshot's latest version, if that is another.
	opened sync.Map          // A func() (*document, error) for each target.
}

type document struct {
	*claim.Source
	hash  string
	prose []string
	above func() map[string]string // The headings over each paragraph.
}

func (c *corpus) list(ctx context.Context) (err error) {
	if c.all, err = c.wiki.Sources(ctx); err != nil {
		return err
	}
	c.opened.Clear() // A URL that had no snapshot may have one now.
	latest := map[string]wiki.Source{}
	for _, s := range c.all {
		if s.Origin != "" && s.Version >= latest[s.Origin].Version {
			latest[s.Origin] = s
		}
	}
	c.newest = map[string]string{}
	for _, s := range c.all {
		if l, ok := latest[s.Origin]; ok && l.Path != s.Path {
			c.newest[s.Path] = l.Path
		}
	}
	return nil
}

func (c *corpus) latest(target string) string {
	if newer, ok := c.newest[target]; ok {
		return newer
	}
	return target
}

func (c *corpus) open(ctx context.Context, target string) (*document, error) {
	read, _ := c.opened.LoadOrStore(target, sync.OnceValues(func() (*document, error) {
		cited, err := c.wiki.ReadCited(ctx, target)
		if err != nil {
			return nil, err
		}
		// Otherwise a quote could be made true by writing it into the source.
		if slices.ContainsFunc(c.all, func(s wiki.Source) bool { return s.Path == cited.Path && !s.Matches(cited.Data) }) {
			return nil, fmt.Errorf("the snapshot %s has changed since it was taken; restore it, or accept it", cited.Path)
		}
		above := sync.OnceValue(func() map[string]string { return headingsAbove(cited) })
		return &document{claim.NewSource(cited.Text), cited.Hash, cited.Prose, above}, nil
	}))
	return read.(func() (*document, error))()
}

// stale reports whether what a citation names has changed since it was made.
func (c *corpus) stale(ctx context.Context, cite wiki.Citation) bool {
	if c.latest(cite.Target) != cite.Target {
		return true
	}
	d, err := c.open(ctx, cite.Target)
	return err == nil && !strings.HasPrefix(d.hash, cite.Hash[:min(len(cite.Hash), len(d.hash))])
}

// readWhole is how many sources are all read. Past it, search narrows those that have a page.
const readWhole = 100

func (c *corpus) candidates(ctx context.Context, query string) ([]wiki.Source, error) {
	current := slices.DeleteFunc(slices.Clone(c.all), func(s wiki.Source) bool { return c.latest(s.Path) != s.Path })
	if len(current) <= readWhole {
		return current, nil
	}
	hits, err := c.wiki.Search(ctx, query, wiki.SearchOptions{Limit: readWhole, NoSnippets: true})
	return slices.DeleteFunc(current, func(s wiki.Source) bool {
		return s.Page != "" && !slices.ContainsFunc(hits, func(h wiki.Hit) bool { return h.ID == s.Page })
	}), err
}

// A passage is a sentence of a source, with those after it that lean on it, as "It …" does.
type passage struct {
	Source string `json:"source"`
	Text   string `json:"text"`

	terms     termSet
	paragraph string
	// about is 3 if it names the topic in a source or section on the topic, 2 if it only names it, 1 if only they do, and else 0.
	about int
}

type termSet map[string]bool

func termsOf(a *terms.Analyzer, text string) termSet {
	set := termSet{}
	for _, term := range a.Content(text) {
		set[term] = true
	}
	return set
}

func (s termSet) shared(other termSet) (n int) {
	for term := range s {
		if other[term] {
			n++
		}
	}
	return n
}

// covers reports whether s has all of a short topic's terms, or two thirds of a longer one's.
func (s termSet) covers(topic termSet) bool {
	return len(topic) > 0 && 3*topic.shared(s) >= 2*len(topic)
}

// passages returns what can be quoted from the sources that mention a topic.
func (c *corpus) passages(ctx context.Context, topic string) ([]passage, error) {
	sources, err := c.candidates(ctx, topic)
	if err != nil {
		return nil, err
	}
	var analyzer terms.Analyzer
	var all []passage
	wanted := termsOf(&analyzer, topic)
	for _, s := range sources {
		d, err := c.open(ctx, s.Path)
		if err != nil {
			continue // Lint reports a snapshot that is gone or altered.
		}
		own, seen := d.quotable(), termsOf(&analyzer, s.Title)
		if len(own) > 1 && gist(own[0].Text) == gist(s.Title) { // A title may end in a full stop.
			own = own[1:]
		}
		for i := range own {
			p := &own[i]
			p.Source, p.terms = s.Path, termsOf(&analyzer, p.Text)
			section := termsOf(&analyzer, s.Title+" "+d.above()[p.paragraph])
			for term := range wanted {
				seen[term] = seen[term] || p.terms[term] || section[term]
			}
			if p.terms.covers(wanted) {
				p.about = 2
			}
			if section.covers(wanted) {
				p.about++
			}
		}
		if seen.covers(wanted) {
			all = append(all, own...)
		}
	}
	if !slices.ContainsFunc(all, func(p passage) bool { return p.about > 0 }) { // The topic's words are there, but apart.
		for i, p := range all {
			all[i].about = min(1, wanted.shared(p.terms))
		}
	}
	return all, ctx.Err()
}

// quotable returns a source's statements, leaving out headings, code, questions and what it disowns.
func (d *document) quotable() []passage {
	var ended, bare []passage
	for _, paragraph := range d.prose {
		leanable := false
		for i, sentence := range claim.Sentences(paragraph) {
			body := strings.TrimRight(sentence, `"'”’)」）`)
			words := len(strings.Fields(sentence))
			wide := strings.HasSuffix(body, "。") || strings.HasSuffix(body, "！") || strings.HasSuffix(body, "।")
			switch {
			case len(sentence) > 1000 || strings.Contains(sentence, "[unverified") || !strings.ContainsFunc(sentence, unicode.IsLetter) ||
				strings.HasSuffix(body, "?") || strings.HasSuffix(body, "？") || strings.HasSuffix(body, "؟") || d.Check(sentence).Verdict != claim.Supported:
				leanable = false
			case !wide && (words < 2 || !strings.HasSuffix(body, ".") && !strings.HasSuffix(body, "!")):
				if leanable = false; len(sentence) >= 25 {
					bare = append(bare, passage{Text: sentence, paragraph: paragraph})
				}
			case i > 0 && !leanable && leans(sentence): // What it leans on was left out.
			case leanable && leans(sentence) && len(ended[len(ended)-1].Text) < 600:
				ended[len(ended)-1].Text += " " + sentence
			default:
				ended, leanable = append(ended, passage{Text: sentence, paragraph: paragraph}), true
			}
		}
	}
	if len(ended) == 0 {
		return bare // Notes in a list, or a script that has no full stop.
	}
	return ended
}

func leans(sentence string) bool {
	first, _, _ := strings.Cut(sentence, " ")
	return text.InList(first, "It Its They Their He His She Her This That These Those Such But However, Then There")
}
