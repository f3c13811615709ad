package terms

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzWords(f *testing.F) {
	f.Add("getCwd POL-358 don't C++ C# 3.14 café 部署 서버를 ＡＰＩ")
	f.Fuzz(func(t *testing.T, text string) {
		text, last := Normal(text), -1
		new(Analyzer).Words(text, func(w Word) {
			require.True(t, last < w.Start && w.Start < w.End && w.End <= len(text))
			last = w.Start
		})
	})
}
