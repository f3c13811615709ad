package author

import (
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/claim"
	"github.com/picket/picket/wiki/internal/typeset"
	"github.com/picket/picket/wiki/markup"
	"github.com/picket/picket/wiki/source"
)

// A statement is a sentence of a page, with the marks that follow it.
type statement struct {
	markup.Span
	text    string
	heading string // "" in the lead.
	block   markup.Block
	marks   []mark
	flag    markup.Span // Of "[unverified: DATE]", if it has one.
	// cites is what its marks cite or, if it has none, the next in its paragraph, without their quotes.
	cites []wiki.Citation
}

func (s statement) flagged() bool { return s.flag.End > 0 }

// A mark is a footnote reference or an inline note.
type mark struct {
	markup.Note
	cites     []wiki.Citation
	undefined bool
}

const (
	flagPattern = `\s?\[unverified(?::[^\]\n]*\]|\](?: \([0-9-]+\))?)`
	// Hermes Wiki ends a paragraph with a link to the source's page.
	hermesPattern = `\s?\(\[(?:source|snapshot)\]\([^)\n]*\)\)`
	marksPattern  = `(?:\s?\[\^[^\]\s]+\]|\s?\^\[[^\]\n]*\]|` + flagPattern + `|` + hermesPattern + `)*`
)

var (
	flagMark    = pattern(flagPattern)
	silentMarks = pattern(flagPattern + "|" + hermesPattern)
	sentenceEnd = pattern(`([.!?。！？।؟])["'”’)」）*_]*(` + marksPattern + `)`)
)

// pattern compiles on first use, since the runner starts on every tool call.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

// plain returns what a reader sees of a piece of a paragraph.
func plain(raw string, syntax markup.Syntax) string {
	// The letter in front keeps the piece from reading as a list or a heading.
	doc, err := markup.Parse("x "+silentMarks().ReplaceAllString(strings.ToValidUTF8(raw, ""), ""), syntax)
	if err == nil {
		doc, err = typeset.Resolve(doc)
	}
	if err != nil {
		return raw
	}
	return strings.Join(strings.Fields(strings.TrimPrefix(doc.Text(), "x")), " ")
}

// within returns those of some things, in the order of the source, that start in a span.
func within[T any](all []T, s markup.Span, start func(T) int) []T {
	from := sort.Search(len(all), func(i int) bool { return start(all[i]) >= s.Start })
	return all[from:sort.Search(len(all), func(i int) bool { return start(all[i]) >= s.End })]
}

func linksIn(doc *markup.Doc, s markup.Span) []markup.Link {
	return within(doc.Links, s, func(l markup.Link) int { return l.Start })
}

func proseIn(doc *markup.Doc, s markup.Span) (runs []markup.Span) {
	for _, p := range doc.Prose[sort.Search(len(doc.Prose), func(i int) bool { return doc.Prose[i].End > s.Start }):] {
		if p.Start >= s.End {
			break
		}
		runs = append(runs, markup.Span{Start: max(p.Start, s.Start), End: min(p.End, s.End)})
	}
	return runs
}

// sentenceSpans cuts a paragraph where a mark, or else the plain text, says that a sentence ends.
func sentenceSpans(doc *markup.Doc, b markup.Block) (spans []markup.Span) {
	start := b.Start
	for _, m := range sentenceEnd().FindAllStringSubmatchIndex(doc.Slice(b.Span), -1) {
		stop, end, marked := b.Start+m[2], b.Start+m[1], m[5] > m[4]
		rest := strings.TrimLeftFunc(doc.Source[end:b.End], func(r rune) bool { return r == '>' || unicode.IsSpace(r) })
		spaced := len(rest) < b.End-end || m[3]-m[2] > 1
		if rest == "" || !spaced || !marked && len(proseIn(doc, markup.Span{Start: stop, End: stop + 1})) == 0 {
			continue
		}
		if !marked {
			ours, next := plain(doc.Source[max(start, end-400):end], doc.Syntax), plain(rest[:min(len(rest), 200)], doc.Syntax)
			if all := claim.Sentences(ours + " " + next); !slices.ContainsFunc(all, func(s string) bool { return strings.HasSuffix(ours, s) }) {
				continue
			}
		}
		spans, start = append(spans, markup.Span{Start: start, End: end}), b.End-len(rest)
	}
	return append(spans, markup.Span{Start: start, End: b.End})
}

// navigates reports whether a sentence only points to other pages, and so claims nothing.
func navigates(doc *markup.Doc, s markup.Span) bool {
	rest, at := "", s.Start
	for _, l := range linksIn(doc, s) {
		if l.Start >= at && l.End <= s.End {
			rest, at = rest+doc.Source[at:l.Start]+" ", l.End
		}
	}
	words := strings.FieldsFunc(strings.ToLower(plain(rest+doc.Source[at:s.End], doc.Syntax)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return !slices.ContainsFunc(words, func(w string) bool { return !text.InList(w, "see also and related") })
}

// statements returns the draft, and the sentences of its paragraphs.
func (j *Job) statements() (*markup.Doc, []statement, error) {
	doc, err := j.doc()
	if err != nil {
		return nil, nil, err
	}
	return doc, j.statementsOf(doc), nil
}

func (j *Job) statementsOf(doc *markup.Doc) (all []statement) {
	marks, heading := j.marksOf(doc), ""
	for _, b := range doc.Blocks {
		if b.Kind == markup.Heading && !b.Nested && b.Level > 1 {
			heading = b.Text
		}
		if b.Kind != markup.Paragraph || strings.TrimSpace(b.Text) == "" || b.Nested && isBackMatter(heading) {
			continue
		}
		first := len(all)
		for _, span := range sentenceSpans(doc, b) {
			if navigates(doc, span) {
				continue
			}
			s := statement{Span: span, text: plain(doc.Slice(span), doc.Syntax), heading: heading, block: b, marks: within(marks, span, func(m mark) int { return m.Start })}
			if at := flagMark().FindStringIndex(doc.Slice(span)); at != nil {
				s.flag = markup.Span{Start: span.Start + at[0], End: span.Start + at[1]}
			}
			for _, m := range s.marks {
				s.cites = append(s.cites, m.cites...)
			}
			all = append(all, s)
		}
		for i := len(all) - 2; i >= first; i-- {
			if s := &all[i]; len(s.marks) == 0 && !s.flagged() {
				for _, c := range all[i+1].cites {
					s.cites = append(s.cites, wiki.Citation{Target: c.Target, Hash: c.Hash})
				}
			}
		}
	}
	return all
}

func isBackMatter(heading string) bool {
	return slices.Contains([]string{"see also", "references", "sources", "footnotes", "further reading", "external links"}, strings.ToLower(heading))
}

func (j *Job) marksOf(doc *markup.Doc) (marks []mark) {
	cited, defined := map[string]wiki.Citation{}, map[string]markup.Block{}
	for _, c := range j.Wiki.Citations(doc) {
		cited[strings.ToLower(c.Label)] = c
	}
	for _, b := range doc.Blocks {
		if b.Kind == markup.Footnote {
			defined[strings.ToLower(b.Label)] = b
		}
	}
	for _, n := range doc.Notes {
		m, label := mark{Note: n}, strings.ToLower(n.Label)
		b, isDefined := defined[label]
		switch c, ok := cited[label]; {
		case n.Inline:
			for target := range strings.FieldsFuncSeq(n.Label, func(r rune) bool { return r == ',' || r == ';' }) {
				if target = strings.TrimSpace(target); j.Wiki.Dialect().IsSnapshot(target) || strings.HasPrefix(target, "repo:") || strings.HasPrefix(target, "fact:") {
					m.cites = append(m.cites, wiki.Citation{Target: target})
				}
			}
		case ok:
			m.cites = []wiki.Citation{c}
		case isDefined: // An ordinary footnote, whose URL the wiki may have a snapshot of.
			for word := range strings.FieldsFuncSeq(doc.Slice(b.Span), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("()<>", r) }) {
				if source.IsURL(word) {
					m.cites = append(m.cites, wiki.Citation{Target: strings.TrimRight(word, ".,;")})
				}
			}
		default:
			m.undefined = !strings.HasPrefix(label, "rc-") && !strings.HasPrefix(label, "cr-") // Those are in Longterm Wiki's database.
		}
		marks = append(marks, m)
	}
	return marks
}

func inSection(all []statement, heading string) []statement {
	return slices.DeleteFunc(slices.Clone(all), func(s statement) bool { return !strings.EqualFold(s.heading, heading) })
}

// gist is the same for sentences that differ only in case, spacing and punctuation.
func gist(sentence string) string {
	var b strings.Builder
	for i, r := range sentence {
		decimal := r == '.' && i+1 < len(sentence) && unicode.IsDigit(rune(sentence[i+1]))
		if decimal || !unicode.IsSpace(r) && !strings.ContainsRune(".!。।\"'“”‘’*_`\\", r) {
			b.WriteRune(unicode.ToLower(r))
		}
	}
	return b.String()
}

func gists(all []statement) map[string]bool {
	set := map[string]bool{}
	for _, s := range all {
		set[gist(s.text)] = true
	}
	return set
}

// wordCount takes two characters of a script without spaces as a word.
func wordCount(s string) int {
	return max(len(strings.Fields(s)), (len(s)-utf8.RuneCountInString(s))/4*btoi(!strings.Contains(s, " ")))
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}
