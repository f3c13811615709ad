package wiki

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/picket/picket/wiki/markup"
)

// Citation is a page's reference to what it relies on. In any dialect it can be a footnote,
//
//	[^1]: `repo:retry.go#L10-L20` "an optional quote" (sha256:0123456789ab)
//
// and it is also each entry of "sources" and each of the dialect's own citation marks.
type Citation struct {
	// Target is a path under the root, a page's ID, a URL, "repo:PATH", "repo:PATH#L10-L20",
	// "fact:THING.PROPERTY" or "fact:ID".
	Target string `json:"target"`
	Quote  string `json:"quote,omitempty"`
	// Hash pins what the target held when it was cited.
	Hash  string `json:"hash,omitempty"`
	Label string `json:"label,omitempty"` // Of its footnote.
	// Passage is the text that relies on it, and Line where that is.
	Passage string `json:"passage,omitempty"`
	Line    int    `json:"line,omitempty"`

	footnote markup.Block // The definition, if it has one.
	mark     int          // The offset of its mark in the text, if it has one.
	listed   bool         // It is an entry of "sources".
}

const hashLength = 12

// Footnote returns the definition that records a citation under a label.
func (c Citation) Footnote(label string, syntax markup.Syntax) string {
	s := "[^" + label + "]: `" + c.Target + "`"
	if c.Quote != "" {
		s += ` "` + markup.Escape(c.Quote, syntax) + `"`
	}
	if c.Hash != "" {
		s += " (sha256:" + c.Hash + ")"
	}
	return s
}

// Cite returns a citation of target as it is now. A quote, if given, must be in it.
func (w *Wiki) Cite(ctx context.Context, target, quote string) (Citation, error) {
	if err := ctx.Err(); err != nil {
		return Citation{}, err
	}
	if strings.ContainsAny(target, "`\r\n") {
		return Citation{}, fmt.Errorf("%q cannot be cited: it holds a back-quote or a line end", target)
	}
	found, err := w.newCiter().open(target)
	if err == nil && quote != "" && !found.quotes(quote) {
		err = fmt.Errorf("the quote was %w in %s", ErrNotFound, target)
	}
	if err != nil {
		return Citation{}, err
	}
	return Citation{Target: target, Quote: strings.Join(strings.Fields(quote), " "), Hash: found.hash}, nil
}

// Cited is what a citation's target holds now.
type Cited struct {
	// Path is that of the file, under the root, if the target is a file of the wiki.
	Path string
	Hash string // As a [Citation] pins it.
	Text string
	// Prose and Data are those of a [source.Document], if the target is a file of the wiki.
	Prose []string
	Data  []byte
}

// ReadCited returns what a citation's target names.
func (w *Wiki) ReadCited(ctx context.Context, target string) (Cited, error) {
	if err := ctx.Err(); err != nil {
		return Cited{}, err
	}
	found, err := w.newCiter().open(target)
	if err != nil {
		return Cited{}, err
	}
	return Cited{found.path, found.hash, found.text(), found.doc().Prose, found.data}, nil
}

// explicit reports whether a target could be nothing but a citation.
func (w *Wiki) explicit(target string) bool {
	return strings.HasPrefix(target, "repo:") || strings.HasPrefix(target, "fact:") || strings.HasPrefix(target, w.dialect.rawDir())
}

// Citations returns a page's citations: its "sources", then one for each mark in its text.
func (w *Wiki) Citations(doc *markup.Doc) []Citation {
	all := w.citations(doc)
	for i, c := range all {
		all[i].Passage = c.passage(doc)
	}
	return all
}

// citations leaves out the passages, which cost a parse each.
func (w *Wiki) citations(doc *markup.Doc) []Citation {
	var all []Citation
	for _, item := range doc.Front.Items("sources") {
		if target := w.listedTarget(item.Value); w.dialect.kept() || w.explicit(target) {
			all = append(all, Citation{Target: target, Line: doc.Line(item.Start), listed: true})
		}
	}
	defined, used := footnotes(doc), map[string]bool{}
	for _, n := range doc.Notes {
		var found []Citation
		switch b, ok := defined[fold(n.Label)]; {
		case n.Inline:
			for _, target := range strings.FieldsFunc(n.Label, func(r rune) bool { return r == ',' || r == ';' }) {
				if target = strings.TrimSpace(target); w.explicit(target) {
					found = append(found, Citation{Target: target})
				}
			}
		case ok:
			found, used[fold(n.Label)] = w.footnoteCitation(doc, b), true
		case strings.HasPrefix(n.Label, "fact:") || strings.HasPrefix(n.Label, "kb-"):
			found = []Citation{{Target: "fact:" + strings.TrimPrefix(strings.TrimPrefix(n.Label, "fact:"), "kb-"), Label: n.Label}}
		}
		for _, c := range found {
			c.Line, c.mark = doc.Line(n.Start), n.Start
			all = append(all, c)
		}
	}
	for _, b := range doc.Blocks {
		if b.Kind == markup.Footnote && !used[fold(b.Label)] {
			all = append(all, w.footnoteCitation(doc, b)...)
		}
	}
	return all
}

// listedTarget returns what an entry of "sources" names. In a folder that Obsidian opens, a snapshot is often given as a link.
func (w *Wiki) listedTarget(entry string) string {
	if inner, ok := strings.CutPrefix(entry, "[["); ok && w.dialect == LLMWiki && w.explicit(inner) {
		target, _, _ := strings.Cut(strings.TrimSuffix(inner, "]]"), "|")
		return target
	}
	return entry
}

func footnotes(doc *markup.Doc) map[string]markup.Block {
	defined := map[string]markup.Block{}
	for _, b := range slices.Backward(doc.Blocks) {
		if b.Kind == markup.Footnote {
			defined[fold(b.Label)] = b
		}
	}
	return defined
}

// footnoteCitation returns the citation that a footnote is, if it is one.
func (w *Wiki) footnoteCitation(doc *markup.Doc, b markup.Block) []Citation {
	rest := strings.TrimSpace(doc.Source[b.Start+len("[^]:")+len(b.Label) : b.End])
	c := Citation{Label: b.Label, Line: doc.Line(b.Start), footnote: b}
	quoted, ok := strings.CutPrefix(rest, "`")
	if ok {
		c.Target, _, _ = strings.Cut(quoted, "`")
	} else if fields := strings.Fields(rest); len(fields) > 0 {
		c.Target = strings.TrimRight(fields[0], ".,;")
	}
	text := b.Text
	if i := strings.LastIndex(text, "(sha256:"); i >= 0 && strings.HasSuffix(text, ")") {
		c.Hash, text = text[i+len("(sha256:"):len(text)-1], text[:i]
	}
	text = strings.TrimSpace(strings.TrimPrefix(text, c.Target))
	if runes := []rune(text); len(runes) > 2 && strings.ContainsRune(`"“`, runes[0]) && strings.ContainsRune(`"”`, runes[len(runes)-1]) {
		c.Quote = string(runes[1 : len(runes)-1])
	}
	if w.explicit(c.Target) || ok && (c.Hash != "" || c.Quote != "" && (isMarkdown(c.Target) || markup.IsExternal(c.Target))) {
		return []Citation{c}
	}
	return nil
}

// passage returns the sentence that ends at the citation's mark, or "".
func (c Citation) passage(doc *markup.Doc) string {
	b, ok := doc.BlockAt(c.mark)
	if !ok || c.mark == 0 {
		return ""
	}
	// The text before the mark is parsed alone, since plain text has no offsets.
	before, err := markup.Parse(strings.ToValidUTF8(doc.Source[max(b.Start, c.mark-1000):c.mark], ""), doc.Syntax)
	if err != nil {
		return b.Text
	}
	sentences := append([]string{b.Text}, markup.Sentences(before.Text())...)
	return sentences[len(sentences)-1]
}

// Citing returns the IDs of the pages that may cite any of some files, given as paths in
// the repository. It goes by file name, so it can name a page too many but never too few.
func (c *Catalog) Citing(files ...string) []string {
	names, facts := map[string]bool{}, false
	for _, file := range files {
		names[path.Base(file)], names[trimExt(path.Base(file))] = true, true
		facts = facts || strings.Contains(file, "things/") || path.Base(file) == "properties.yaml"
	}
	ids := []string{}
	for _, page := range c.pages {
		if slices.ContainsFunc(page.Cites, func(target string) bool {
			name, _, _ := strings.Cut(strings.TrimPrefix(target, "repo:"), "#")
			return names[path.Base(name)] || facts && strings.HasPrefix(target, "fact:")
		}) {
			ids = append(ids, page.ID)
		}
	}
	return ids
}
