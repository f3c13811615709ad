package review_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/pluginsdk/sentineltest"
	"github.com/picket/picket/sentinels/builtin/internal/review"
)

func TestRules(t *testing.T) {
	for _, c := range []struct {
		rule string
		task event.Task
	}{
		{"", event.Task{}},
		{"", event.Task{Review: &event.Review{State: "approved"}}},
		{"", event.Task{Worker: "w", Review: &event.Review{State: "pending"}}},
		{"pending", event.Task{Review: &event.Review{State: "pending"}}},
		{"rejected", event.Task{Review: &event.Review{State: "rejected"}}},
		{"vetoed", event.Task{Review: &event.Review{State: "approved"}, Vetoes: []string{"g has vetoed it"}}},
	} {
		rules := ""
		for _, f := range sentineltest.Run(t, review.New(), sentineltest.Change{
			Services: event.Services{Task: func(context.Context) (event.Task, error) { return c.task, nil }},
		}) {
			rules += f.Rule
		}
		require.Equal(t, c.rule, rules, "%+v", c.task)
	}
}
