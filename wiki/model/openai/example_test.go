package openai_test

import (
	"context"
	"fmt"

	"github.com/picket/picket/wiki/model"
	"github.com/picket/picket/wiki/model/openai"
)

func ExampleNew() {
	m := model.Retry(openai.New("MODEL"), nil)
	resp, err := m.Complete(context.Background(), model.Request{Messages: []model.Message{{Text: "What is slack water?"}}})
	fmt.Println(resp.Text, err)
}
