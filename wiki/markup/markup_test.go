package markup_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/picket/picket/wiki/markup"
)

var (
	obsidian = markup.Syntax{Obsidian: true}
	mdx      = markup.Syntax{MDX: true}
)

func Example() {
	doc, _ := markup.Parse("See [[Leases]] and [[Review|the review]], but not `[[this]]`.\n", markup.Syntax{Obsidian: true})
	for _, l := range doc.Links {
		fmt.Println(l.Target)
	}
	doc, _ = doc.Apply(markup.Edit{Span: doc.Links[0].TargetSpan, Text: "Locks"})
	fmt.Print(doc.Source)
	// Output:
	// Leases
	// Review
	// See [[Locks]] and [[Review|the review]], but not `[[this]]`.
}

func parse(t *testing.T, source string, syntax markup.Syntax) *markup.Doc {
	t.Helper()
	doc, err := markup.Parse(source, syntax)
	require.NoError(t, err)
	return doc
}

func TestLinks(t *testing.T) {
	for _, c := range []struct {
		source, want string
		syntax       markup.Syntax
	}{
		{"[[a]] [[b#Head|x]] ![[c.png|100]] [[#h]] [[ d ]]", "a b#Head c.png #h d", obsidian},
		{"| x | y |\n|---|---|\n| [[a\\|b]] | [[c#d\\|e]] |", "a c#d", obsidian},
		{"`[[no]]` ``a ` [[no]]`` [[yes]] ` [[too]]", "yes too", obsidian},
		{"````md\n```\n[[no]]\n```\n[[no]]\n````\n[[yes]]", "yes", obsidian},
		{"- a\n  ```\n  [[no]]\n  ```\n\t- [[yes]]\n\ntext\n\n    [[no]]", "yes", obsidian},
		{"> ~~~\n> [[no]]\n> ~~~\n> [[yes]]", "yes", obsidian},
		{"<!-- [[no]]\n\n```\n[[no]] --> [[yes]]\n\na <!-- [[no]] --> [[too]]", "yes too", obsidian},
		{"%% [[no]]\n\n# [[no]]\n\n[[no]] %% [[yes]]", "yes", obsidian},
		{`\[[no]] $$[[1,2]]$$ $x[[i]]$ costs $5 [[yes]] or $6`, "yes", obsidian},
		{"[[1]](https://example.org) [[a]](b)", "https://example.org a", obsidian},
		{"[a](x%20y.md#h \"t\") [b](<p q.md>) [c](a(1).md) [![d](i.png)](e.md) [f] (g)\n\n[ref]: r.md 'T'", "x%20y.md#h p q.md a(1).md e.md i.png r.md", obsidian},
		{"---\nup: \"[[a]]\"\nall:\n  - '[[it''s]]'\n# [[no]]\n---\n[[b]]", "a it's b", obsidian},
		{"<details>\n```\n[[no]]\n```\n[[yes]] <code>[[no]]</code>\n</details>", "yes", obsidian},
		{"[[no]] [a](b.md)", "b.md", markup.Syntax{}},
		{"import {A} from 'a'\n\n    <EntityLink id=\"E1\">x</EntityLink>\n<EntityLink\n  id={'E2'} />", "E1 E2", mdx},
		{"<Mermaid chart={`a\n\n# b\n<EntityLink id=\"no\"/> ${`}`}`} />\n\n{/* <EntityLink id=\"no\"/> */} [a](/wiki/E3)", "/wiki/E3", mdx},
		{"<Tabs>\n      ```jsx\n      <EntityLink id=\"no\"/>\n      ```\n      <EntityLink id=\"yes\"/>\n</Tabs>", "yes", mdx},
	} {
		for _, source := range []string{c.source, "\ufeff" + strings.ReplaceAll(c.source, "\n", "\r\n")} {
			var got []string
			doc := parse(t, source, c.syntax)
			for _, l := range doc.Links {
				require.Equal(t, l.Target, strings.ReplaceAll(doc.Slice(l.TargetSpan), "''", "'"))
				got = append(got, strings.TrimSuffix(l.Target+"#"+l.Fragment, "#"))
			}
			require.Equal(t, c.want, strings.Join(got, " "), "%q", source)
		}
	}
}

func TestStructure(t *testing.T) {
	doc := parse(t, "Title\n=====\n\n> A **bold** `get_cwd`\n> [[sea/Ebb]] &amp; #tide/neap #12.[^1] ^n1\n\nLead.^[raw/a.md]\n\n```go\nx\n```\n\n[^1]: One\n[^2]: Two\n", obsidian)
	var got []string
	for _, b := range doc.Blocks {
		got = append(got, fmt.Sprint(b.Kind, ":", b.Label, ":", b.Text))
	}
	require.Equal(t, []string{"1::Title", "0::A bold get_cwd Ebb & #tide/neap #12.", "0::Lead.", "3:go:x\n", "4:1:One", "4:2:Two"}, got)
	require.Equal(t, "```go\nx\n```", doc.Slice(doc.Blocks[3].Span))
	require.Equal(t, []string{"tide/neap"}, doc.Tags)
	require.Equal(t, []string{"n1"}, doc.BlockIDs)
	require.Equal(t, "Lead.", doc.Lead())
	require.Equal(t, "raw/a.md", doc.Notes[1].Label)
	require.Equal(t, 7, doc.Line(doc.Notes[1].Start))
}

func TestProseLeavesOutLinksAndCode(t *testing.T) {
	doc := parse(t, "a [b](c) `d` <EntityLink id=\"E1\">e</EntityLink> {f} g", mdx)
	prose := ""
	for _, span := range doc.Prose {
		prose += doc.Slice(span)
	}
	require.Equal(t, []string{"a", "g"}, strings.Fields(prose))
}

func TestSet(t *testing.T) {
	for _, c := range []struct {
		before string
		value  any
		after  string
	}{
		{"# top\nk: old   # why\nz: 1\n", "new", "# top\nk: new   # why\nz: 1\n"},
		{"é: 1\nk: '2026-01-01'\n", "2026-02-02", "é: 1\nk: '2026-02-02'\n"},
		{"k: 2026-01-01\n", "2026-02-02", "k: 2026-02-02\n"},
		{"k:\nz: 1\n", "a: b", "k: 'a: b'\nz: 1\n"},
		{"k: |\n  one\n  two\n# next\nz: 1\n", "x\ny", "k: \"x\\ny\"\n# next\nz: 1\n"},
		{"k: [a, \"b\"] # c\n", []string{"a", "b", "c,d"}, "k: [a, \"b\", 'c,d'] # c\n"},
		{"k:\n  - a # first\nz: 1\n", []string{"a", "b"}, "k:\n  - a # first\n  - b\nz: 1\n"},
		{"k:\n- a\n- b\nz: 1\n", []string{"b"}, "k: [b]\nz: 1\n"},
		{"k: [é, 部] # c\n", []string{"é", "部", "x"}, "k: [é, 部, x] # c\n"},
		{"k: []\n", []string{"b"}, "k: [b]\n"},
		{"z: &x 1\nk: *x # c\n", true, "z: &x 1\nk: true # c\n"},
		{"z: 1\n", strings.Repeat("long ", 40) + "end", "z: 1\nk: " + strings.Repeat("long ", 40) + "end\n"},
		{"", "true", "k: \"true\"\n"},
	} {
		for _, eol := range []string{"\n", "\r\n"} {
			page := func(front string) string { return strings.ReplaceAll("\ufeff---\n"+front+"---\nBody", "\n", eol) }
			doc, err := parse(t, page(c.before), obsidian).Set("k", c.value)
			require.NoError(t, err, c.before)
			require.Equal(t, page(c.after), doc.Source)
		}
	}
	for _, front := range []string{"k: [\n", "k: 1\nk: 2\n", "- a\n", "k: &x 1\nz: *x\n"} {
		_, err := parse(t, "---\n"+front+"---\n", obsidian).Set("k", "v")
		require.Error(t, err, front)
	}
}

func TestSectionEdits(t *testing.T) {
	doc := parse(t, "# T\n\n## A\n\n- one\n\n```\n## B\n```\n\n## B\n- old\n\n## C\n````\nopen", obsidian)
	doc, err := doc.AppendTo("b", "- new")
	require.NoError(t, err)
	doc, err = doc.SetSection("A", "```\nunclosed")
	require.NoError(t, err)
	doc, err = doc.Append("End.")
	require.NoError(t, err)
	require.Equal(t, "# T\n\n## A\n\n```\nunclosed\n```\n\n## B\n- old\n- new\n\n## C\n````\nopen\n````\n\nEnd.\n", doc.Source)
}

func TestLimits(t *testing.T) {
	for _, source := range []string{strings.Repeat(">", 1e6), strings.Repeat("- ", 1e5) + "x", strings.Repeat("{", 1e6), strings.Repeat("[a](", 2e5), strings.Repeat("a <!-- ", 1e5)} {
		_, err := markup.Parse(source, mdx)
		require.ErrorIs(t, err, markup.ErrTooComplex, source[:10])
	}
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	for _, front := range []string{bomb, "a: &a [*a]\n", "a: " + strings.Repeat("[", 1e5) + "\n"} {
		doc := parse(t, "---\n"+front+"---\nBody", obsidian)
		require.ErrorIs(t, doc.Front.Err, markup.ErrTooComplex)
		require.Equal(t, "Body", doc.Text())
	}
}

func TestLimitsAreExact(t *testing.T) {
	front := func(yaml string) string { return "---\n" + yaml + "\n---\n" }
	for name, c := range map[string]struct {
		limit int
		page  func(n int) string
	}{
		"quotes":      {64, func(n int) string { return strings.Repeat("> ", n) + "x" }},
		"lists":       {64, func(n int) string { return strings.Repeat("- ", n) + "x" }},
		"expressions": {64, func(n int) string { return strings.Repeat("{", n) + strings.Repeat("}", n) }},
		"YAML":        {64, func(n int) string { return front("a: " + strings.Repeat("[", n-1) + strings.Repeat("]", n-1)) }},
		"frontmatter": {256 << 10, func(n int) string { return front("a: " + strings.Repeat("x", n-len("a: \n"))) }},
		"aliases": {256, func(kib int) string {
			return front("a: &a " + strings.Repeat("x", 1<<10) + "\nb: [" + strings.Repeat("*a,", kib) + "]")
		}},
	} {
		for n, refused := range map[int]bool{c.limit: false, c.limit + 1: true} {
			doc, err := markup.Parse(c.page(n), mdx)
			if err == nil {
				err = doc.Front.Err
			}
			assert.Equal(t, refused, errors.Is(err, markup.ErrTooComplex), "%s: %d", name, n)
		}
	}
}

func TestSentences(t *testing.T) {
	require.Equal(t, []string{"Dr. J. Ray paid 3.5 m, e.g. Monday.", `"Why?"`, "部署完成。", "好"},
		markup.Sentences(`Dr. J. Ray paid 3.5 m, e.g. Monday. "Why?" 部署完成。好`))
	require.Equal(t, []string{"Ms.\u00a0Ray waited 5 ms.", "Then she left.", "वह गई।", "ठीक"}, markup.Sentences("Ms.\u00a0Ray waited 5 ms. Then she left.\u00a0वह गई। ठीक"))
}

func FuzzParse(f *testing.F) {
	f.Add("---\na: ['[[x]]', {b: c}]\nk: |\n  v\n---\n# H\n> [[a#b|c]] [d](e \"f\") `g` %%h%% ^[i] [^j] ^k\n\n[^j]: l\n```\nm", false)
	f.Add("import a from 'b'\n\n  <A b={`c${d}`} e=\"f\" {...g}>h</A> {/* i */}\n\t- ~~~\n", true)
	f.Fuzz(func(t *testing.T, source string, isMDX bool) {
		doc, err := markup.Parse(source, markup.Syntax{MDX: isMDX, Obsidian: !isMDX})
		if err != nil {
			require.ErrorIs(t, err, markup.ErrTooComplex)
			return
		}
		for _, l := range doc.Links {
			require.Contains(t, doc.Slice(l.Span), doc.Slice(l.TargetSpan))
		}
		for _, s := range doc.Sections() {
			require.Contains(t, doc.Slice(s.Span), doc.Slice(s.Body))
		}
		if next, err := doc.Set("k", "v"); err == nil {
			require.Equal(t, doc.Body(), next.Body())
		}
		if next, err := doc.Append("x"); err == nil {
			require.True(t, strings.HasPrefix(next.Source, source))
		}
	})
}

func FuzzEscape(f *testing.F) {
	f.Add("1. [[a]] <B c={d}/> $e$ %%f%% #g *h* _i_ &amp; ==j== ![k](l) ^m", false)
	f.Add("import {x} <5 $5", true)
	f.Fuzz(func(t *testing.T, text string, isMDX bool) {
		syntax := markup.Syntax{MDX: isMDX, Obsidian: !isMDX}
		doc := parse(t, "\n"+markup.Escape(text, syntax), syntax)
		require.Equal(t, strings.Join(strings.Fields(text), " "), doc.Text())
		require.Zero(t, len(doc.Links)+len(doc.Tags)+len(doc.Components)+len(doc.Notes))
	})
}
