package openai_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/openai/openai-go/v3/option"

	"github.com/picket/picket/wiki/model"
	"github.com/picket/picket/wiki/model/openai"
)

func ExampleNew() {
	// This server stands in for the API, which needs no options.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"choices": [{"message": {"content": "The pause between tides."}}]}`)
	}))
	defer server.Close()

	m := model.Retry(openai.New("MODEL", option.WithBaseURL(server.URL), option.WithAPIKey("dummy")), nil)
	resp, err := m.Complete(context.Background(), model.Request{Messages: []model.Message{{Text: "What is slack water?"}}})
	fmt.Println(resp.Text, err)
	// Output: The pause between tides. <nil>
}
