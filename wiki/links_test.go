package wiki_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/wiki"
)

func TestDetect(t *testing.T) {
	for want, cases := range map[wiki.Dialect][]files{
		wiki.Longterm: {{"content/docs/a.mdx": "", "data/entities/a.yaml": ""}, {"content/docs/k/a.mdx": ""}},
		wiki.Hermes:   {{"SCHEMA.md": "\ufeff# Schema: sea\r\n"}, {"db_versions/manifest.jsonl": ""}, {"concepts/x/a.md": hermesPage("a", "", "")}},
		wiki.LLMWiki:  {{"SCHEMA.md": "# Wiki Schema", "index.md": "", "log.md": "", ".obsidian/app.json": ""}},
		wiki.Obsidian: {{}, {"index.md": "", "concepts/a.md": "", "content/docs/a.md": ""}},
	} {
		for _, c := range cases {
			require.Equal(t, want, open(t, c).Dialect(), c)
		}
	}
}

// requireLinks checks where each link leads: to an ID, a file, "-" for neither, or "!" if broken. "?" marks ambiguity.
func requireLinks(t *testing.T, f *fixture, from string, want map[string]string) {
	t.Helper()
	for text, to := range want {
		f.put(from, text)
		links, err := f.catalog().Links(from)
		require.NoError(t, err)
		require.Len(t, links, 1, text)
		got := cmp.Or(links[0].To, links[0].File, "-") + strings.Repeat("?", len(links[0].Others))
		if links[0].Broken {
			got = "!"
		}
		require.Equal(t, to, got, text)
	}
}

func TestObsidianLinks(t *testing.T) {
	f := open(t, files{
		".obsidian/app.json": "", "README.md": "", "sea/README.md": "", "neap-tide.md": "", "v1.2.md": "", "img/chart.png": "", "Cafe\u0301.md": "",
		"sea/deep/Ebb.md": "", "a/Ebb.md": "", "sea/Low water.md": "---\naliases: [Slack]\n---\n", ".trash/Gone.md": "",
	})
	requireLinks(t, f, "sea/from.md", map[string]string{
		"[[tide]]": "!", "[[neap tide]]": "!", "[[NEAP-tide.md]]": "neap-tide", "[[v1.2]]": "v1.2", "[[café]]": "Cafe\u0301",
		"[[README]]": "README", "[[./README]]": "sea/README", "[[Ebb]]": "sea/deep/Ebb?", "[[a/Ebb]]": "a/Ebb", "[[eep/Ebb]]": "!", "[[/Ebb]]": "!",
		"![[chart.png|100]]": "img/chart.png", "![[chart]]": "!", "[[Slack]]": "!", "[[Gone]]": "!", "[[#x]]": "sea/from",
		"[x](Low%20water)": "sea/Low water", "[x](../img)": "-", "[[../../outside]]": "!",
	})
}

func TestAnchors(t *testing.T) {
	f := open(t, files{
		"Ebb.md":  "# Timing\n## Spring *tides*?\ntext ^n1\n\n- list\n\n^n2\n```\n# Fenced\n```\n",
		"from.md": "[[Ebb#timing]] [[Ebb#Timing#Spring tides]] [[Ebb#^n1]] [[Ebb#^n2]] [a](Ebb.md#spring-tides)\n[[Ebb#Fenced]]\n[[Ebb#^n3]]\n[[Ebb#Spring tides#Timing]]\n[[#Timing]]",
	})
	require.Equal(t, []string{"from.md:2 broken_anchor", "from.md:3 broken_anchor", "from.md:4 broken_anchor", "from.md:5 broken_anchor"}, f.findings("broken_anchor", "broken_link"))
}

func TestLLMWikiPrefersPages(t *testing.T) {
	f := open(t, files{"SCHEMA.md": "", "index.md": "", "log.md": "", "log-2025.md": "", "raw/a/ebb.md": "", "_archive/ebb.md": "", "concepts/ebb.md": "", "raw/only.md": ""})
	requireLinks(t, f, "extra/from.md", map[string]string{"[[ebb]]": "concepts/ebb", "[[only]]": "raw/only.md"})
	require.Len(t, f.catalog().Pages(), 2)
}

func TestHermesLinks(t *testing.T) {
	f := open(t, files{"SCHEMA.md": "# Schema: sea", "concepts/ebb.md": "", "concepts/a b.md": "", "raw/x.md": "", "notes/y.md": ""})
	requireLinks(t, f, "entities/from.md", map[string]string{
		"[a](../concepts/ebb.md#any) [[no]]": "concepts/ebb", "[a](ebb.md)": "!", "[a](../concepts/Ebb.md)": "!", "[a](../concepts/a%20b.md)": "!",
		"[a](../raw/x.md)": "raw/x.md", "![a](gone.md)": "-", "[a](gone.pdf)": "-", "[a](../../out.md)": "!",
		"---\nlinks: [concepts/ebb.md]\n---\n": "concepts/ebb", "---\nlinks: [concepts/gone]\n---\n": "!",
	})
	require.Len(t, f.catalog().Pages(), 3)
}

func longterm() files {
	return files{
		"data/entities/all.yaml":                             "- id: harbour-trust # ours\n  numericId: E901\n  relatedEntries: [{id: pilots}]\n- id: pilots\n  numericId: E902\n  relatedEntries:\n    - id: harbour-trust\n- id: routed\n  path: /knowledge-base/sea/\n",
		"content/docs/knowledge-base/orgs/harbour-trust.mdx": "---\ntitle: Harbour Trust\n---\n",
		"content/docs/knowledge-base/sea/index.mdx":          "---\ntitle: Sea\nnumericId: E7\n---\n",
	}
}

func TestLongtermLinks(t *testing.T) {
	const trust, sea = "content/docs/knowledge-base/orgs/harbour-trust", "content/docs/knowledge-base/sea/index"
	link := func(id string) string { return `<EntityLink id="` + id + `" name="ignored" />` }
	requireLinks(t, open(t, longterm()), "content/docs/from.mdx", map[string]string{
		link("E901"): trust, link("harbour-trust"): trust, link("orgs/harbour-trust"): trust, link("E7"): sea, link("sea"): sea, link("routed"): sea,
		link("E902"): "-", link("E999"): "!", link("901"): "!", link("trust"): "!",
		"[a](/wiki/E901)": trust, "[a](/knowledge-base/orgs/harbour-trust/)": trust, "[a](/dashboard)": "-", "[a](/knowledge-base/orgs/gone/)": "!",
	})
}

func TestGraph(t *testing.T) {
	c := open(t, files{
		"index.md": "[[a]]", "a.md": "[[b]] [[b|again]] [[c]] [[a]]", "b.md": "[[c]]", "c.md": "[[a]] [[gone]]",
		"x.md": "[[y]] [[z]] [[c]]", "y.md": "[[z]]", "z.md": "[[x]]", "alone.md": "",
	}).catalog()
	require.Equal(t, wiki.GraphMetrics{Pages: 8, Links: 10, BrokenLinks: 1, Orphans: 2, OrphanRate: 0.25, MeanOutDegree: 1.25, Components: 2, Reachable: 0.5, IndexCoverage: 0.25}, c.Graph())
	require.Equal(t, [][]string{{"a", "b", "c", "index"}, {"x", "y", "z"}, {"alone"}}, c.Communities())
	near, err := c.Neighbours("b", 2)
	require.NoError(t, err)
	require.Equal(t, []wiki.Neighbour{{"a", "a", 1}, {"c", "c", 1}, {"index", "index", 2}, {"x", "x", 2}}, near)
	back, err := c.Backlinks("b")
	require.NoError(t, err)
	require.Len(t, back, 2)
	_, err = c.Backlinks("nothing")
	require.ErrorIs(t, err, wiki.ErrNotFound)
}

func TestRename(t *testing.T) {
	const trust = "content/docs/knowledge-base/orgs/harbour-trust"
	site := longterm()
	site["content/docs/a.mdx"] = "<EntityLink id=\"E901\" name=\"harbour-trust\">it</EntityLink> <EntityLink id=\"harbour-trust\"/> [a](/knowledge-base/orgs/harbour-trust/)\n<X code={`<EntityLink id=\"harbour-trust\"/>`}/>"
	for name, c := range map[string]struct {
		before   files
		from, to string
		after    files
	}{
		"obsidian": {
			files{"sea/Ebb.md": "# H\n[m](../map.md) [[Ebb#H]]", "map.md": "---\r\nup: '[[Ebb]]' # keep\r\n---\r\n[[ebb#H|the ebb]] ![[sea/Ebb]] [e](sea/Ebb.md#H) `[[Ebb]]` [[Ebb tide]]\r\n\r\n|a|\r\n|-|\r\n|[[Ebb\\|e]]|\r\n````\r\n```\r\n[[Ebb]]\r\n````\r\n"},
			"sea/Ebb", "a/b/Low water",
			files{"a/b/Low water.md": "# H\n[m](../../map.md) [[Low water#H]]", "map.md": "---\r\nup: '[[Low water]]' # keep\r\n---\r\n[[Low water#H|the ebb]] ![[a/b/Low water]] [e](a/b/Low%20water.md#H) `[[Ebb]]` [[Ebb tide]]\r\n\r\n|a|\r\n|-|\r\n|[[Low water\\|e]]|\r\n````\r\n```\r\n[[Ebb]]\r\n````\r\n"},
		},
		"a name that would capture other links": {
			files{"x/old.md": "", "y/new.md": "", "map.md": "[[old]] [[new]][^1]\n\n[^1]: `x/old.md` \"q\""}, "x/old", "x/new", files{"map.md": "[[x/new]] [[y/new]][^1]\n\n[^1]: `x/new.md` \"q\""},
		},
		"hermes": {
			files{"SCHEMA.md": "# Schema: s", "index.md": "- [ebb](concepts/ebb.md) — `concepts/ebb`\n", "concepts/ebb.md": "---\nid: concepts/ebb\n---\n[b](b.md)", "concepts/b.md": "---\nlinks: [concepts/ebb]\nsources:\n- concepts/ebb\n---\n[e](ebb.md#t)"},
			"concepts/ebb", "entities/flow",
			files{"index.md": "- [ebb](entities/flow.md) — `entities/flow`\n", "entities/flow.md": "---\nid: entities/flow\n---\n[b](../concepts/b.md)", "concepts/b.md": "---\nlinks: [entities/flow]\nsources:\n- entities/flow\n---\n[e](../entities/flow.md#t)"},
		},
		"an entity's path": {
			files{"content/docs/risks/flood.mdx": "", "content/docs/a.mdx": `<EntityLink id="E6" name="surge"/>`, "data/entities/e.yaml": "- {path: '/risks/flood/', id: flood}\n- id: surge\n  numericId: E6\n  path: /risks/flood # shared\n"},
			"content/docs/risks/flood", "content/docs/sea/deluge",
			files{"content/docs/a.mdx": `<EntityLink id="E6" name="surge"/>`, "data/entities/e.yaml": "- {path: '/sea/deluge/', id: deluge}\n- id: surge\n  numericId: E6\n  path: /sea/deluge/ # shared\n"},
		},
		"other encodings": {
			files{"a.md": "", "latin.md": "caf\xe9 [[a]]\r\nb\r\n", "stray.md": "é \xe9\n[[a]] é\n", "cr.md": "[[a]]\rx\r", "wide.md": "\xff\xfe[\x00[\x00a\x00]\x00]\x00\r\x00\n\x00"},
			"a", "b",
			files{"latin.md": "caf\xe9 [[b]]\r\nb\r\n", "stray.md": "é \xe9\n[[b]] é\n", "cr.md": "[[b]]\rx\r", "wide.md": "\xff\xfe[\x00[\x00b\x00]\x00]\x00\r\x00\n\x00"},
		},
		"longterm": {site, trust, "content/docs/port", files{
			"content/docs/a.mdx":     "<EntityLink id=\"E901\" name=\"port\">it</EntityLink> <EntityLink id=\"port\"/> [a](/port/)\n<X code={`<EntityLink id=\"harbour-trust\"/>`}/>",
			"data/entities/all.yaml": strings.ReplaceAll(site["data/entities/all.yaml"], "harbour-trust", "port"),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t, c.before)
			graph := f.catalog().Graph()
			_, err := f.Rename(t.Context(), author, c.from, c.to)
			require.NoError(t, err)
			now := f.files()
			for name, want := range c.after {
				require.Equal(t, want, now[name], name)
			}
			require.Equal(t, graph, f.catalog().Graph())
			_, err = f.Read(t.Context(), c.from)
			require.ErrorIs(t, err, wiki.ErrNotFound)
		})
	}
	_, err := open(t, files{"a.md": "", "b.md": ""}).Rename(t.Context(), author, "a", "b")
	require.ErrorIs(t, err, wiki.ErrExists)
}

func TestEveryCommandTakesAnIDAsReadDoes(t *testing.T) {
	f := open(t, files{"Cafe\u0301.md": "", "Menu.md": "[[Café]]"})
	links, err := f.catalog().Backlinks("./Café")
	require.NoError(t, err)
	require.Len(t, links, 1)
	_, err = f.Rename(t.Context(), author, "Café", "Bar")
	require.NoError(t, err)
	require.Equal(t, files{"Bar.md": "", "Menu.md": "[[Bar]]"}, f.files())
}
