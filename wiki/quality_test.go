package wiki_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/wiki/eval"
)

// TestSciFact holds search above the score of SQLite's FTS5 with Porter stemming on the same data.
func TestSciFact(t *testing.T) {
	const fts5, margin, fts5Recall = 0.6945, 0.02, 0.8206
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
	pages := files{}
	for _, line := range lines("corpus.jsonl") {
		require.NoError(t, json.Unmarshal([]byte(line), &row))
		pages[row.ID+".md"] = fmt.Sprintf("---\ntitle: %q\n---\n\n%s\n", row.Title, row.Text)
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
	require.GreaterOrEqual(t, scores.NDCG, fts5+margin)
	require.GreaterOrEqual(t, scores.Recall, fts5Recall)

	// Unrelated abstracts are full of numbers, so nearly any finding here is a false alarm.
	alarms := f.lint("contradiction").Findings
	t.Logf("%d contradictions among %d pages", len(alarms), len(pages))
	require.LessOrEqual(t, len(alarms), len(pages)/200)
}
