package lists

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAnEmptyListIsNeverNull(t *testing.T) {
	type Inner struct {
		List []string
		Gone []string `json:",omitzero"`
		Raw  json.RawMessage
		At   time.Time
	}
	original := &Inner{At: time.Unix(0, 0).UTC()}
	data, err := json.Marshal(NeverNil(map[string]any{"a": []*Inner{original}, "b": []int(nil), "c": nil}))
	require.NoError(t, err)
	require.JSONEq(t, `{"a": [{"List": [], "Raw": null, "At": "1970-01-01T00:00:00Z"}], "b": [], "c": null}`, string(data))
	require.Nil(t, original.List)
}
