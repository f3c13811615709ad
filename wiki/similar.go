package wiki

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/picket/picket/wiki/internal/terms"
)

// DuplicateError says that a new page is much like one that exists.
type DuplicateError struct {
	ID, Existing string
	Reason       string
}

func (e *DuplicateError) Error() string {
	return fmt.Sprintf("%s was not created: did you mean to update %s? %s", e.ID, e.Existing, e.Reason)
}

// titleKey is the same for titles that differ only in case, accents, punctuation, word endings and articles.
func titleKey(title string) string {
	var a terms.Analyzer
	return titleKeyWith(&a, title)
}

func titleKeyWith(a *terms.Analyzer, title string) string {
	var words []string
	a.Words(terms.Normal(title), func(w terms.Word) {
		if len(w.Parts) == 0 {
			w.Parts = []string{w.Whole}
		}
		for _, part := range w.Parts {
			if part != "the" && (len(words) > 0 || part != "a" && part != "an") {
				words = append(words, part)
			}
		}
	})
	return strings.Join(words, " ")
}

func (c *Catalog) buildTitles() map[string][]*record {
	titles := make(map[string][]*record, len(c.pages))
	var a terms.Analyzer
	for _, page := range c.pages {
		for _, name := range append([]string{page.Title}, page.Aliases...) {
			if key := titleKeyWith(&a, name); key != "" && !slices.Contains(titles[key][max(0, len(titles[key])-1):], page) {
				titles[key] = append(titles[key], page)
			}
		}
	}
	return titles
}

// Titled returns the page, other than a source's, with this title or alias or one much like it.
func (c *Catalog) Titled(title string) (Info, bool) {
	if page := c.titled(titleKey(title)); page != nil {
		return page.Info, true
	}
	return Info{}, false
}

func (c *Catalog) titled(key string) *record {
	if key == "index" || key == "readm" { // Every folder may have one.
		return nil
	}
	for _, page := range c.titles()[key] {
		if !page.IsSource() {
			return page
		}
	}
	return nil
}

// respelt reports whether two title keys have the same words, but for their order or one letter of a long one.
func respelt(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	if len(a)-len(b) > 3 {
		return false
	}
	words := func(key string) []string {
		return slices.Sorted(slices.Values(strings.Fields(strings.ReplaceAll(key, " of ", " "))))
	}
	if strings.Contains(a+b, " of ") && slices.Equal(words(a), words(b)) {
		return true // "Trust of the Harbour"; without the "of", order matters, as in "Go to Rust".
	}
	i := 0
	for i < len(b) && a[i] == b[i] {
		i++
	}
	// Only a letter left out counts: one changed too often makes another word.
	word := a[strings.LastIndexByte(a[:i], ' ')+1 : i]
	return len(a) == len(b)+1 && a[i+1:] == b[i:] && len(word) >= 4 && (a[i] == ' ' || i < len(b) && b[i] != ' ' && 'a' <= a[i] && a[i] <= 'z')
}

// Similar returns the other pages whose words are most like a page's, which need not be saved.
func (w *Wiki) Similar(ctx context.Context, p *Page, limit int) ([]Hit, error) {
	hits, err := w.Search(ctx, p.Title+"\n"+clip(p.Doc.Text(), 1000), SearchOptions{Limit: limit + 1, NoSnippets: true})
	hits = slices.DeleteFunc(hits, func(h Hit) bool { return h.ID == p.ID })
	return hits[:min(len(hits), limit)], err
}

func (c *change) refuseDuplicate(ctx context.Context, p *Page) error {
	if p.IsSource() {
		return nil
	}
	for _, title := range []string{p.Title, firstHeading(p.Doc)} {
		key := titleKey(title)
		same := c.cat.titled(key)
		for other := range c.cat.titles() {
			if page := c.cat.titled(other); page != nil && respelt(key, other) && (same == nil || page.Path < same.Path) {
				same = page
			}
		}
		if same != nil {
			return &DuplicateError{p.ID, same.ID, fmt.Sprintf("Its title is %q.", same.Title)}
		}
	}
	const enough, threshold = 12, 0.7
	ours := shingles(p)
	if len(ours) < enough {
		return nil
	}
	hits, err := c.Similar(ctx, p, 5)
	for _, h := range hits {
		other, err := c.readPage(h.Path)
		if err != nil || h.IsSource() {
			continue
		}
		theirs, shared := shingles(other), 0
		for s := range ours {
			if theirs[s] {
				shared++
			}
		}
		// A passage split out of a much longer page is not a duplicate of it.
		if share := float64(shared) / float64(len(ours)); share >= threshold && 3*shared >= len(theirs) {
			return &DuplicateError{p.ID, h.ID, fmt.Sprintf("It has %.0f%% of the same text.", 100*share)}
		}
	}
	return err
}

// shingles returns the pairs of neighbouring terms in a page.
func shingles(p *Page) map[[2]string]bool {
	var a terms.Analyzer
	words, set := a.Content(p.Doc.Text()), map[[2]string]bool{}
	for i := 1; i < len(words); i++ {
		set[[2]string{words[i-1], words[i]}] = true
	}
	return set
}
