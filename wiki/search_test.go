package wiki_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/wiki"
)

func TestQueries(t *testing.T) {
	f := open(t, files{
		"p1.md": "```py\nos.get_cwd()\n```", "p2.md": "Fixed in POL-358.", "p3.md": "See POL-359 and get coffee.", "p4.md": "We don’t use C++ here.",
		"p5.md": "Plain C, in the Café.", "p6.md": "我们明天部署新的服务。", "p7.md": "東京でサーバーを再起動しました", "p8.md": "서버를 재시작했습니다",
		"p9.md": "Running readTide, two PDFs, β, the GPSFix ＡＰＩ. <!-- hidden --> Straße",
	})
	for query, want := range map[string]string{
		"getCwd": "p1", "cwd": "p1", "POL-358": "p2", "pol358": "p2", "don't": "p4", "C++": "p4", "cafe": "p5", "CAFE\u0301": "p5",
		"部署": "p6", "署": "p6", "サーバー": "p7", "再起動": "p7", "서버": "p8", "재시작": "p8",
		"runs": "p9", "pdf": "p9", "beta": "p9", "read_tide": "p9", "gps": "p9", "api": "p9", "strasse": "p9", "we": "p4",
		`"`: "", "": "", "NEAR( OR * ^ title:": "", "hidden": "", "'; DROP TABLE pages; --": "",
	} {
		require.Equal(t, want, strings.Join(f.search(query), " "), query)
	}
}

func TestRankingFiltersAndSnippets(t *testing.T) {
	filler := strings.Repeat("Other words stand here. ", 30)
	f := open(t, files{
		"Slack water.md": filler, "sea/near.md": "---\ntype: concept\n---\n" + filler + "Dive at slack water today. #tide/neap " + filler,
		"far.md": "Slack " + filler + filler + " water and more words.", "none.md": filler,
	})
	require.Equal(t, []string{"Slack water", "sea/near", "far"}, f.search("slack water"))
	require.Equal(t, []string{"Slack water"}, f.search("slack water", wiki.SearchOptions{Limit: 1}))
	for _, opts := range []wiki.SearchOptions{{Type: "Concept"}, {Tags: []string{"#tide"}}, {Folder: "sea/"}, {Folder: "./sea"}} {
		hits, err := f.Search(t.Context(), "slack water", opts)
		require.NoError(t, err)
		require.Len(t, hits, 1)
		require.True(t, opts.Admits(hits[0].Info))
		require.False(t, opts.Admits(wiki.Info{Path: "seaweed.md", Tags: []string{"tides"}}))
		require.Regexp(t, `^….{30,60}Dive at slack water today.{50,180}…$`, hits[0].Snippet)
	}
	require.Empty(t, f.search("slack", wiki.SearchOptions{Folder: "se"}))
}

func TestKinAndRepeatedWordsRankHigher(t *testing.T) {
	f := open(t, files{"p1.md": "proxy colours", "p2.md": "proxy configuration", "p3.md": "proxy config", "p4.md": "configuration alone"})
	require.Equal(t, []string{"p3", "p2", "p1"}, f.search("proxy config"))

	// The two words are on as many pages, but only one is ever a page's subject.
	f = open(t, files{"p1.md": "likely x", "p2.md": "neap x", "p3.md": "likely x x x", "p4.md": "neap neap neap neap"})
	require.Equal(t, []string{"p4", "p2", "p1", "p3"}, f.search("likely neap"))
}

func TestSnippetsAreThePagesOwnText(t *testing.T) {
	hits, err := open(t, files{"a.md": "明天部署，占地 8 ㎡。"}).Search(t.Context(), "部署", wiki.SearchOptions{})
	require.NoError(t, err)
	require.Equal(t, "明天部署，占地 8 ㎡。", hits[0].Snippet)
}

func TestSnippetsFindEveryFormOfAWord(t *testing.T) {
	for query, passage := range map[string]string{"run": "Running", "cwd": "os_getCwd", "ecole": "École", "beta": "β", "358": "POL-358"} {
		hits, err := open(t, files{"a.md": "The lead.\n\n" + passage}).Search(t.Context(), query, wiki.SearchOptions{})
		require.NoError(t, err)
		require.Equal(t, passage, hits[0].Snippet)
	}
}

func TestAnIndexKeptUpEqualsOneRebuilt(t *testing.T) {
	f, random := open(t, nil), rand.New(rand.NewPCG(1, 2))
	words := strings.Fields("ebb flow neap spring slack [[p1]] [[p2]] #tide 部署")
	answers := func() (all []any) {
		for _, query := range []string{"ebb", "neap spring tide", "部署"} {
			hits, err := f.Search(t.Context(), query, wiki.SearchOptions{Limit: 5})
			require.NoError(t, err)
			all = append(all, hits)
		}
		return append(all, f.catalog().Pages(), f.catalog().Graph())
	}
	for step := range 600 { // Enough for the index to compact itself.
		name := fmt.Sprintf("p%d.md", random.IntN(12))
		text := fmt.Sprintf("step%03d", step)
		for range random.IntN(6) {
			text += " " + words[random.IntN(len(words))]
		}
		f.put(name, text)
		require.Len(t, f.search(text[:7]), 1)
		if step%7 == 0 {
			require.NoError(t, os.Remove(filepath.Join(f.Root(), name)))
			require.Empty(t, f.search(text[:7]))
		}
		if step == 40 || step == 599 {
			kept := answers()
			for range 2 {
				require.NoError(t, f.Reindex(t.Context()))
				require.Equal(t, kept, answers())
			}
		}
	}
}

func TestAnEditThatKeepsSizeAndTimeShows(t *testing.T) {
	f := open(t, files{"a.md": "ebb"})
	path := filepath.Join(f.Root(), "a.md")
	info, _ := os.Stat(path)
	require.Len(t, f.search("ebb"), 1)
	f.put("a.md", "fog")
	require.NoError(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
	require.Len(t, f.search("fog"), 1)
}

func TestTheCacheMayBeDamagedOrMissing(t *testing.T) {
	f := open(t, files{"a.md": "ebb"})
	require.Len(t, f.search("ebb"), 1)
	require.NoError(t, f.Close())
	indexes, _ := filepath.Glob(filepath.Join(f.StateDir(), "*.db"))
	put(t, indexes[0], strings.Repeat("not a database ", 500))
	f.Wiki = f.reopen(f.Root())
	require.Len(t, f.search("ebb"), 1)

	f.cfg.CacheDir = filepath.Join(indexes[0], "cannot-exist")
	f.Wiki = f.reopen(f.Root())
	require.Len(t, f.search("ebb"), 1)
}
