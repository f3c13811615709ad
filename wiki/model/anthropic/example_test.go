package anthropic_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/picket/picket/wiki/model"
	"github.com/picket/picket/wiki/model/anthropic"
)

func ExampleNew() {
	// This server stands in for the API, which needs no options.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"content": [{"type": "text", "text": "The pause between tides."}]}`)
	}))
	defer server.Close()

	m := model.Retry(anthropic.New("MODEL", option.WithBaseURL(server.URL), option.WithAPIKey("dummy")), nil)
	resp, err := m.Complete(context.Background(), model.Request{Messages: []model.Message{{Text: "What is slack water?"}}})
	fmt.Println(resp.Text, err)
	// Output: The pause between tides. <nil>
}
