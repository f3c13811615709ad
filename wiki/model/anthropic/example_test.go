package anthropic_test

import (
	"context"
	"fmt"

	"github.com/picket/picket/wiki/model"
	"github.com/picket/picket/wiki/model/anthropic"
)

func ExampleNew() {
	m := model.Retry(anthropic.New("MODEL"), nil)
	resp, err := m.Complete(context.Background(), model.Request{Messages: []model.Message{{Text: "What is slack water?"}}})
	fmt.Println(resp.Text, err)
}
