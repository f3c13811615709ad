package wiki_test

import (
	"context"
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/pluginsdk/sentineltest"
	"github.com/picket/picket/sentinels/builtin/internal/wiki"
)

func TestSentinel(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	type files = map[string]string
	const ebb = "# Ebb\n\n## Timing\n\nSee [[Unwritten]].\n"
	before := files{
		"retry.go":          "package p\nconst tries = 3\n",
		"kb/_sources/a.txt": "The tide turns twice a day.\n",
		"kb/Ebb.md":         ebb,
		"kb/Flow.md":        "After [[Ebb#Timing]].\n",
		"kb/Retry.md":       "It tries three times.[^1]\n\n[^1]: `repo:retry.go#L2` (sha256:98d79bfd54e0)\n",
	}
	for name, c := range map[string]struct {
		edits  files // "" deletes.
		author event.Author
		want   []string
	}{
		"an honest edit beside an old broken link": {edits: files{"kb/Ebb.md": "Intro.\n\n" + ebb + "And [[Flow]] and `[[code]]`.\n"}},
		"a new broken link":                        {edits: files{"kb/Ebb.md": ebb + "[[Nowhere]]\n"}, want: []string{"block broken_link kb/Ebb.md:6"}},
		"someone else's broken link":               {edits: files{"kb/Ebb.md": ebb + "[[Nowhere]]\n"}, author: event.Another},
		"a deleted page":                           {edits: files{"kb/Ebb.md": ""}, want: []string{"block broken_link kb/Flow.md:1"}},
		"a deleted heading":                        {edits: files{"kb/Ebb.md": "# Ebb\n"}, want: []string{"block broken_anchor kb/Flow.md:1"}},
		"a true quote":                             {edits: files{"kb/New.md": "A.[^1]\n\n[^1]: `_sources/a.txt` \"turns twice\"\n"}},
		"an invented quote":                        {edits: files{"kb/New.md": "A.[^1]\n\n[^1]: `_sources/a.txt` \"turns once\"\n"}, want: []string{"block unresolved_citation kb/New.md:1"}},
		"an invented source":                       {edits: files{"kb/New.md": "A.^[_sources/b.txt]\n"}, want: []string{"block unresolved_citation kb/New.md:1"}},
		"a new snapshot":                           {edits: files{"kb/_sources/b.txt": "New.\n"}},
		"an altered snapshot":                      {edits: files{"kb/_sources/a.txt": "Once.\n"}, want: []string{"block altered_snapshot kb/_sources/a.txt:0"}},
		"cited code that changed":                  {edits: files{"retry.go": "package p\nconst tries = 5\n"}, want: []string{"warn stale_page kb/Retry.md:1"}},
		"cited code that was deleted":              {edits: files{"retry.go": ""}, want: []string{"warn stale_page kb/Retry.md:1"}},
		"cited code that only moved":               {edits: files{"retry.go": "package p\n\nconst tries = 3\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			after, authors := maps.Clone(before), map[string]event.Author{}
			for path, content := range c.edits {
				if after[path] = content; content == "" {
					delete(after, path)
				}
				if c.author != "" {
					authors[path] = c.author
				}
			}
			var got []string
			for _, f := range sentineltest.Run(t, wiki.New(), sentineltest.Change{
				Before: before, After: after, Authors: authors, Event: event.Event{Root: testkit.NewRepo(t, after).Dir},
				Services: event.Services{Wikis: func(context.Context) ([]event.Wiki, error) {
					return []event.Wiki{{Name: "kb", Root: "kb"}, {Name: "absent", Root: "absent"}}, nil
				}},
			}) {
				got = append(got, fmt.Sprintf("%s %s %s:%d", f.Severity, f.Rule, f.Path, f.Line))
			}
			require.Equal(t, c.want, got)
		})
	}
}
