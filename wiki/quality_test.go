package wiki_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/store/sqlite"
	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/eval"
)

// TestSciFact holds search above the score of SQLite's FTS5 with Porter stemming on the same data.
func TestSciFact(t *testing.T) {
	const fts5NDCG, margin, fts5Recall = 0.6945, 0.02, 0.8206
	if testing.Short() {
		t.Skip("it indexes 5,000 pages")
	}
	dir := testkit.Shared(t, "wiki/data/scifact-retrieval")
	lines := func(name string) []string {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		return strings.Split(strings.TrimSpace(string(data)), "\n")
	}
	var row struct{ ID, Title, Text string }
	pages, byTitle, baseline := files{}, map[string]string{}, newFTS5(t)
	for _, line := range lines("corpus.jsonl") {
		require.NoError(t, json.Unmarshal([]byte(line), &row))
		pages[row.ID+".md"] = fmt.Sprintf("---\ntitle: %q\n---\n\n%s\n", row.Title, row.Text)
		byTitle[row.Title] = row.ID
		_, err := baseline.Exec(`INSERT INTO pages VALUES (?, ?, ?)`, row.ID, row.Title, row.Text)
		require.NoError(t, err)
	}
	relevant := map[string][]string{}
	for _, line := range lines("qrels.tsv")[1:] {
		fields := strings.Fields(line)
		relevant[fields[0]] = append(relevant[fields[0]], fields[1])
	}
	var queries []eval.Query
	for _, line := range lines("queries.jsonl") {
		require.NoError(t, json.Unmarshal([]byte(line), &row))
		queries = append(queries, eval.Query{Text: row.Text, Relevant: relevant[row.ID]})
	}
	f := open(t, pages)
	scores, err := eval.Retrieval(t.Context(), f.Search, queries, 10)
	require.NoError(t, err)
	t.Logf("nDCG@10 %.4f, MRR@10 %.4f, recall@10 %.4f", scores.NDCG, scores.MRR, scores.Recall)
	require.GreaterOrEqual(t, scores.NDCG, fts5NDCG+margin)
	require.GreaterOrEqual(t, scores.Recall, fts5Recall)

	// The ranking was chosen with those queries in view. The claim set has others, with the abstracts that they cite.
	var unseen []eval.Query
	for _, line := range lines("../scifact-claims.jsonl") {
		var c struct{ Claim, Source string }
		require.NoError(t, json.Unmarshal([]byte(line), &c))
		title, _, _ := strings.Cut(c.Source, "\n")
		same := func(q eval.Query) bool { return q.Text == c.Claim }
		if i := slices.IndexFunc(unseen, same); i >= 0 {
			unseen[i].Relevant = append(unseen[i].Relevant, byTitle[title])
		} else if byTitle[title] != "" && !slices.ContainsFunc(queries, same) {
			unseen = append(unseen, eval.Query{Text: c.Claim, Relevant: []string{byTitle[title]}})
		}
	}
	ours, err := eval.Retrieval(t.Context(), f.Search, unseen, 10)
	require.NoError(t, err)
	theirs, err := eval.Retrieval(t.Context(), baseline.search, unseen, 10)
	require.NoError(t, err)
	t.Logf("on %d other queries: %.4f, against FTS5's %.4f", len(unseen), ours, theirs)
	require.GreaterOrEqual(t, ours.NDCG, theirs.NDCG)

	// Unrelated abstracts are full of numbers, so nearly any finding here is a false alarm.
	alarms := f.lint("contradiction").Findings
	t.Logf("%d contradictions among %d pages", len(alarms), len(pages))
	require.LessOrEqual(t, len(alarms), len(pages)/200)
}

// fts5 is the baseline: any of the query's words, stemmed, by unweighted BM25.
type fts5 struct{ *sql.Tx }

func newFTS5(t *testing.T) fts5 {
	db, err := sqlite.Open(filepath.Join(t.TempDir(), "fts5.db"))
	require.NoError(t, err)
	tx, err := db.Begin()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, errors.Join(tx.Rollback(), db.Close())) })
	_, err = tx.Exec(`CREATE VIRTUAL TABLE pages USING fts5(id UNINDEXED, title, text, tokenize='porter unicode61')`)
	require.NoError(t, err)
	return fts5{tx}
}

func (db fts5) search(ctx context.Context, query string, opts wiki.SearchOptions) (hits []wiki.Hit, err error) {
	words := regexp.MustCompile(`[\pL\pN_]+`).FindAllString(query, -1)
	rows, err := db.QueryContext(ctx, `SELECT id FROM pages(?) ORDER BY bm25(pages) LIMIT ?`, `"`+strings.Join(words, `" OR "`)+`"`, opts.Limit)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var h wiki.Hit
		if err := rows.Scan(&h.ID); err != nil {
			return nil, err
		}
		hits = append(hits, h)
	}
	return hits, rows.Err()
}
