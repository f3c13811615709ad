package mcp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/picket/picket"
	"github.com/picket/picket/identity"
	"github.com/picket/picket/wiki"
)

// Every wiki tool takes the wiki's name, which may be left out if there is one.
type which struct {
	Wiki string `json:"wiki,omitempty"`
}

func (w which) name() string { return w.Wiki }

func (s *server) wikiTools() {
	if wikis, _, _ := picket.Wikis(s.ws.Root); len(wikis) == 0 {
		return // Tools that cannot work would only cost tokens.
	}
	add(s, "wiki_search", "", "Search the team's wiki. Do this before you write a page.", inWiki(s, search))
	add(s, "wiki_read", "", "Read a wiki page by its id.", inWiki(s, readPage))
	add(s, "wiki_check", "", "List broken links, bad citations and stale passages, in one page or all.", inWiki(s, lint))
	add(s, "wiki_write", identity.WriteWiki, "Write a whole Markdown page. To replace one, pass the version that you read.", inWiki(s, write))
	add(s, "wiki_ingest", identity.WriteWiki, "Keep a URL, or a file in the repository, as a source that pages can cite.", inWiki(s, s.ingest))
}

func inWiki[In interface{ name() string }, Out any](s *server, run func(context.Context, *wiki.Wiki, wiki.Actor, In) (Out, error)) func(context.Context, *identity.Actor, In) (Out, error) {
	return func(ctx context.Context, actor *identity.Actor, in In) (out Out, err error) {
		w, err := s.ws.OpenWiki(ctx, in.name())
		if err != nil {
			return out, err
		}
		defer w.Close()
		return run(ctx, w, actor, in)
	}
}

type hit struct {
	ID      string `json:"id"`
	Title   string `json:"title"`
	Snippet string `json:"snippet"`
}

type hits struct {
	Hits []hit `json:"hits"`
	Next int   `json:"next_offset,omitempty"`
}

func search(ctx context.Context, w *wiki.Wiki, _ wiki.Actor, in struct {
	Query  string `json:"query"`
	Offset int    `json:"offset,omitempty"`
	which
}) (out hits, err error) {
	const size, deepest = 10, 500
	found, err := w.Search(ctx, in.Query, wiki.SearchOptions{Limit: min(max(0, in.Offset), deepest) + size + 1})
	for _, h := range found {
		out.Hits = append(out.Hits, hit{h.ID, h.Title, h.Snippet})
	}
	out.Hits, out.Next = page(out.Hits, in.Offset, size)
	return out, err
}

type content struct {
	Content string `json:"content"`
	Version string `json:"version"`
	Next    int    `json:"next_offset,omitempty"`
}

func readPage(ctx context.Context, w *wiki.Wiki, _ wiki.Actor, in struct {
	ID     string `json:"id"`
	Offset int    `json:"offset,omitempty"`
	which
}) (content, error) {
	p, err := w.Read(ctx, in.ID)
	if err != nil {
		return content{}, err
	}
	part, next := page([]rune(p.Content), in.Offset, pageBytes)
	return content{string(part), p.Version, next}, nil
}

func lint(ctx context.Context, w *wiki.Wiki, _ wiki.Actor, in struct {
	ID     string `json:"id,omitempty"`
	Offset int    `json:"offset,omitempty"`
	which
}) (lines, error) {
	var opts wiki.LintOptions
	if in.ID != "" {
		opts.Pages = []string{in.ID}
	}
	report, err := w.Lint(ctx, opts)
	if err != nil {
		return lines{}, err
	}
	out := lines{OK: report.Summary.High == 0}
	for _, f := range report.Findings {
		out.Lines = append(out.Lines, fmt.Sprintf("%s %s %s:%d: %.600s", f.Severity, f.Rule, f.Path, f.Line, f.Message))
	}
	out.Lines, out.Next = page(out.Lines, in.Offset, pageItems)
	return out, nil
}

type written struct {
	ID      string `json:"id"`
	Version string `json:"version"`
}

func write(ctx context.Context, w *wiki.Wiki, actor wiki.Actor, in struct {
	ID      string `json:"id"`
	Content string `json:"content"`
	Version string `json:"version,omitempty"`
	which
}) (written, error) {
	p, err := w.Write(ctx, actor, in.ID, in.Content, wiki.WriteOptions{IfVersion: in.Version, CreateOnly: in.Version == ""})
	if errors.Is(err, wiki.ErrExists) {
		return written{}, fmt.Errorf("%w. Read it, then pass its version", err)
	} else if err != nil {
		return written{}, err
	}
	return written{p.ID, p.Version}, nil
}

func (s *server) ingest(ctx context.Context, w *wiki.Wiki, actor wiki.Actor, in struct {
	Source string `json:"source"`
	which
}) (state, error) {
	if !strings.Contains(in.Source, "://") {
		// This server may run outside the agent's sandbox, so it reads nothing beyond the checkout.
		if !filepath.IsAbs(in.Source) {
			in.Source = filepath.Join(s.ws.Root, in.Source)
		}
		resolved, err := filepath.EvalSymlinks(in.Source)
		if err != nil {
			return state{}, err
		}
		rel, _ := filepath.Rel(s.ws.Root, resolved)
		if info, err := os.Stat(resolved); err != nil || info.IsDir() || !filepath.IsLocal(rel) || strings.HasPrefix(filepath.ToSlash(rel), ".git/") {
			return state{}, fmt.Errorf("%s is not a file in the repository; copy it there first", in.Source)
		}
	}
	results, err := w.Ingest(ctx, actor, []string{in.Source}, wiki.IngestOptions{})
	if len(results) == 0 {
		return state{}, err
	}
	return state{results[0].ID, string(results[0].Status), "cite it as " + results[0].Source.Path}, err
}
