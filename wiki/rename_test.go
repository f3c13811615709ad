package wiki_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// renamed checks a rename on files in which "@" stands for what must change from one name to the other.
func renamed(t *testing.T, content files, dir, from, to string, left ...string) {
	before, after := files{}, files{}
	for name, text := range content {
		before[strings.ReplaceAll(name, "@", from)], after[strings.ReplaceAll(name, "@", to)] = strings.ReplaceAll(text, "@", from), strings.ReplaceAll(text, "@", to)
	}
	f := open(t, before)
	_, err := f.Rename(t.Context(), author, dir+from, dir+to)
	require.NoError(t, err)
	require.Equal(t, after, f.files())
	found, err := f.StillNaming(t.Context(), dir+from)
	require.NoError(t, err)
	require.Equal(t, left, found)
}

func TestRenameFollowsTagsAndCanvases(t *testing.T) {
	renamed(t, files{
		"sea/@.md":   "",
		"notes/a.md": "<a class=x href=\"../sea/@.md#t\">Ebb</a> is \"Ebb\".\n\n<div>\n<a href='../sea/@.md'>x</a>\n</div>\n\n[x](https://example.org/Ebb)",
		"code.md":    "`<a href=\"sea/Ebb.md\">`\n\n```dataview\nFROM [[Ebb]]\n```",
		"b.canvas":   "{\"nodes\":[\r\n\t{\"file\": \"sea/@.md\"},{\"text\":\"<b>\\n[[@|\\\"Ebb\\\"]]\"}]}",
		"cut.canvas": `{"nodes":[{"file":"sea/Ebb.md"`,
	}, "sea/", "Ebb", "Flow", "code.md", "cut.canvas")
	renamed(t, files{
		"content/docs/orgs/@.mdx": "",
		"content/docs/a.mdx":      "<Table rows={[\n  {a: <EntityLink id=\"@\" name=\"@\">it's</EntityLink>},\n\n  {b: <a href=\"/orgs/@/\">x</a>}]} />\n\n<a href=\"/orgs/@/?x#y\">x</a>",
		"content/docs/b.mdx":      "<Table rows={[`\n\n<EntityLink id=\"trust\"/>`, '<EntityLink id=\"trust\"/>', <EntityLink id={trust}/>]} />",
		"content/docs/c.mdx":      `{shown && <EntityLink id="trust"/>}`,
	}, "content/docs/orgs/", "trust", "port", "content/docs/b.mdx", "content/docs/c.mdx")
}

func TestAMovedPageKeepsItsOwnTags(t *testing.T) {
	f := open(t, files{"x.png": "", "SCHEMA.md": "# Schema: s"})
	f.put("concepts/a.md", `<img src="../x.png"> <a href="b.md">b</a>`)
	f.put("concepts/b.md", "")
	_, err := f.Rename(t.Context(), author, "concepts/a", "entities/deep/a")
	require.NoError(t, err)
	require.Equal(t, `<img src="../../x.png"> <a href="../../concepts/b.md">b</a>`, f.files()["entities/deep/a.md"])
}
