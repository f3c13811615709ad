package code

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRead(t *testing.T) {
	lines := Read("a(\"b\\\"//\") // c\r\n`x\ny` /* d\ne */ f\n", Go)
	require.Equal(t, []Line{
		{`a("b\"//") // c`, `a("     ")     `, "c"},
		{"`x", "` ", ""},
		{"y` /* d", " `     ", "d"},
		{"e */ f", "     f", "e"},
	}, lines)
	require.Equal(t, "fn a<'b>() { ' ' }", Read("fn a<'b>() { '{' }", Rust)[0].Code)
}

func FuzzRead(f *testing.F) {
	f.Add("x = '''a\n''' # b\\", int(Python))
	f.Fuzz(func(t *testing.T, source string, lang int) {
		for _, line := range Read(source, Language(lang)) {
			require.Len(t, line.Code, len(line.Text))
			require.False(t, strings.Contains(line.Code, "\n"))
		}
	})
}
