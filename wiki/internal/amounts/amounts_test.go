package amounts

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzRead(f *testing.F) {
	f.Add("In 2020, the Harbour Trust, based in Leith, took $4.5m or 12 percent on 3 March 1961.")
	f.Fuzz(func(t *testing.T, sentence string) {
		for _, amount := range new(Reader).Read(sentence, "Title") {
			require.False(t, amount.Disagrees(amount))
		}
	})
}
