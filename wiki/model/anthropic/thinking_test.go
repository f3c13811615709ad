package anthropic_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/picket/picket/wiki/model"
	"github.com/picket/picket/wiki/model/anthropic"
)

func TestThinkingGoesBackWithTheResults(t *testing.T) {
	const content = `[{"type": "thinking", "thinking": "Hm.", "signature": "s"}, {"type": "redacted_thinking", "data": "d"},
		{"type": "tool_use", "id": "c", "name": "validate", "input": {}}]`
	requests := make(chan []byte, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- body
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"content": %s}`, content)
	}))
	defer server.Close()

	m := anthropic.New("MODEL", option.WithBaseURL(server.URL), option.WithAPIKey("dummy"))
	resp, err := m.Complete(t.Context(), model.Request{Messages: []model.Message{{Text: "Go."}}})
	require.NoError(t, err)
	<-requests
	_, err = m.Complete(t.Context(), model.Request{Messages: []model.Message{{Text: "Go."}, {Assistant: true, Calls: resp.Calls, Thinking: resp.Thinking}}})
	require.NoError(t, err)
	require.JSONEq(t, content, gjson.GetBytes(<-requests, "messages.1.content").Raw)
}
