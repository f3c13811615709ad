package embedding_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/embedding"
	"github.com/picket/picket/wiki/eval"
)

func Example() {
	// This endpoint finds every text like every other, which brings up a page that words alone would miss.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data": [{"index": 0, "embedding": [1]}]}`)
	}))
	defer server.Close()
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	_ = os.WriteFile(filepath.Join(dir, "tugs.md"), []byte("Tugs pull ships."), 0o666)
	w, _ := wiki.Open(ctx, dir, wiki.Config{CacheDir: filepath.Join(dir, ".cache")})
	defer w.Close()

	ranker := embedding.Ranker{URL: server.URL, Model: "MODEL"}
	trial, _ := ranker.Gate(ctx, w, []eval.Query{{Text: "boats", Relevant: []string{"tugs"}}})
	hits, _ := ranker.Search(ctx, w, "boats", wiki.SearchOptions{})
	fmt.Println(trial.Enabled, hits[0].ID)
	// Output: true tugs
}

func TestTheRankerIsOnOnlyWithoutALoss(t *testing.T) {
	// The good model knows that tugs are boats, and the bad one takes tides for tugs' business.
	alike := map[string][]string{"good": {"boats", "Tugs"}, "bad": {"tugs pull", "Tides"}}
	var embedded atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var req struct {
			Model string
			Input []string
		}
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&req))
		assert.Equal(t, "/v1/embeddings Bearer key", r.URL.Path+" "+r.Header.Get("Authorization"))
		if req.Model == "endless" {
			_, _ = w.Write(make([]byte, 16<<20+1))
			return
		}
		var data []map[string]any
		for i, input := range req.Input {
			vector := []float32{0}
			for _, word := range alike[req.Model] {
				if strings.Contains(input, word) {
					vector[0] = 3
				}
			}
			if embedded.Add(1); req.Model != "broken" {
				data = append(data, map[string]any{"index": i, "embedding": vector})
			}
		}
		assert.NoError(t, json.NewEncoder(w).Encode(map[string]any{"data": data}))
	}))
	defer server.Close()
	dir := t.TempDir()
	for name, text := range map[string]string{"tugs.md": "Tugs pull ships.", "tides.md": "Tides come from the pull of the moon."} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	w, err := wiki.Open(t.Context(), dir, wiki.Config{CacheDir: t.TempDir()})
	require.NoError(t, err)
	defer w.Close()
	ranker := func(name string) embedding.Ranker {
		return embedding.Ranker{URL: server.URL + "/v1", Model: name, Key: "key"}
	}
	queries := []eval.Query{{Text: "boats", Relevant: []string{"tugs"}}, {Text: "tugs pull", Relevant: []string{"tugs"}}}

	_, err = ranker("good").Search(t.Context(), w, "boats", wiki.SearchOptions{})
	require.ErrorIs(t, err, embedding.ErrDisabled)
	trial, err := ranker("good").Gate(t.Context(), w, queries)
	require.NoError(t, err)
	require.Equal(t, []any{true, 0.5, 1.0}, []any{trial.Enabled, trial.Words.NDCG, trial.Fused.NDCG})

	embedded.Store(0)
	hits, err := ranker("good").Search(t.Context(), w, "boats", wiki.SearchOptions{})
	require.NoError(t, err)
	require.Equal(t, "Tugs pull ships.", hits[0].Snippet)
	require.EqualValues(t, 1, embedded.Load(), "the pages' vectors are kept")
	hits, err = ranker("good").Search(t.Context(), w, "boats", wiki.SearchOptions{Folder: "other"})
	require.NoError(t, err)
	require.Empty(t, hits)
	_, err = ranker("bad").Search(t.Context(), w, "boats", wiki.SearchOptions{})
	require.ErrorIs(t, err, embedding.ErrDisabled)

	trial, err = ranker("bad").Gate(t.Context(), w, queries)
	require.NoError(t, err)
	require.False(t, trial.Enabled || embedding.Enabled(w))
	_, err = ranker("broken").Gate(t.Context(), w, queries)
	require.ErrorContains(t, err, "without a vector")
	_, err = ranker("endless").Gate(t.Context(), w, queries)
	require.ErrorContains(t, err, "over 16 MiB")
	_, err = ranker("good").Gate(t.Context(), w, nil)
	require.ErrorContains(t, err, "nothing to compare")
}

func TestABusyEndpointIsAskedAgain(t *testing.T) {
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if asked.Add(1) == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		fmt.Fprint(w, `{"data": [{"index": 0, "embedding": [1]}]}`)
	}))
	defer server.Close()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tugs.md"), []byte("Tugs pull ships."), 0o666))
	w, err := wiki.Open(t.Context(), dir, wiki.Config{CacheDir: t.TempDir()})
	require.NoError(t, err)
	defer w.Close()

	ranker := embedding.Ranker{URL: server.URL, Model: "MODEL", After: func(time.Duration) <-chan time.Time { return time.After(0) }}
	trial, err := ranker.Gate(t.Context(), w, []eval.Query{{Text: "boats", Relevant: []string{"tugs"}}})
	require.NoError(t, err)
	require.True(t, trial.Enabled)
}
