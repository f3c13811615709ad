package author

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/model"
	"github.com/picket/picket/wiki/source"
)

// resultsKept is how many results of a search become sources.
const resultsKept = 3

const maxSearchAnswer = 8 << 20

// gather takes the given URLs, and the best results for some queries, into the wiki's sources.
// The queries come from the topic and the perspectives, never from a source's text.
func (j *Job) gather(ctx context.Context, queries []string) error {
	if j.opts.DryRun {
		return nil
	}
	if _, err := j.fetch(ctx, j.opts.URLs...); err != nil {
		return err
	}
	j.opts.URLs = nil
	for _, query := range queries {
		urls, err := j.search(ctx, query)
		if err != nil {
			return err
		}
		for _, u := range urls {
			if slices.ContainsFunc(j.sources.all, func(s wiki.Source) bool { return s.Origin == u }) {
				continue
			}
			if _, err := j.fetch(ctx, u); err != nil {
				j.note("A search result was left out: %v.", err)
			}
		}
	}
	return ctx.Err()
}

// fetch keeps a snapshot of each URL. It takes no path, so nothing that a model says can name a file.
func (j *Job) fetch(ctx context.Context, urls ...string) (kept []wiki.Source, err error) {
	if i := slices.IndexFunc(urls, func(u string) bool { return !source.IsURL(u) }); i >= 0 {
		return nil, fmt.Errorf("%q is not an http or https URL", text.Clip(urls[i], 120))
	} else if len(urls) == 0 {
		return nil, nil
	}
	results, err := j.Wiki.Ingest(ctx, j.actor, urls, wiki.IngestOptions{SnapshotOnly: true})
	if err != nil {
		return nil, err
	}
	for _, r := range results {
		kept = append(kept, r.Source)
	}
	return kept, j.sources.list(ctx)
}

func (j *Job) search(ctx context.Context, query string) (urls []string, err error) {
	if j.cfg.SearchURL != "" {
		if urls, err = searx(ctx, j.cfg.SearchURL, query); err != nil {
			return nil, fmt.Errorf("searching the web: %w", err)
		}
	}
	var answer struct{ URLs []string }
	if j.cfg.ClientSearch && !j.has(Researcher) {
		j.note("The web was not searched, since that takes a client as the researcher.")
	} else if j.cfg.ClientSearch {
		_, err = j.Ask(ctx, Researcher, model.Question{Search: true, Data: map[string]string{"query": query}, Task: `Task: search. Search the web, and give the addresses of the 3 most authoritative pages for the query.
Answer: {"urls": ["..."]}`}, &answer)
	}
	return append(urls, answer.URLs[:min(len(answer.URLs), resultsKept)]...), err
}

func searx(ctx context.Context, endpoint, query string) (urls []string, err error) {
	u, err := url.Parse(endpoint)
	if err != nil {
		return nil, err
	}
	if !strings.HasSuffix(strings.TrimSuffix(u.Path, "/"), "/search") {
		u = u.JoinPath("search")
	}
	values := u.Query()
	values.Set("q", strings.NewReplacer("!", " ", ":", " ").Replace(query)) // SearXNG reads those as a choice of engine or language.
	values.Set("format", "json")
	u.RawQuery = values.Encode()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	resp, err := (&http.Client{Timeout: 30 * time.Second}).Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxSearchAnswer+1))
	var answer struct{ Results []struct{ URL string } }
	switch {
	case err != nil:
		return nil, err
	case len(body) > maxSearchAnswer:
		return nil, fmt.Errorf("%s answered with over %d MiB", u.Host, maxSearchAnswer>>20)
	case resp.StatusCode != http.StatusOK || json.Unmarshal(body, &answer) != nil:
		return nil, fmt.Errorf("%s answered %s, with no results in JSON; check that json is among its search formats", u.Host, resp.Status)
	}
	for _, r := range answer.Results[:min(len(answer.Results), resultsKept)] {
		urls = append(urls, r.URL)
	}
	return urls, nil
}
