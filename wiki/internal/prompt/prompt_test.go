package prompt

import (
	"bytes"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

func TestRead(t *testing.T) {
	builtin := fstest.MapFS{"a.md": {Data: []byte("ours")}, "b.md": {Data: []byte("ours")}, "empty.md": {Data: []byte("ours")}}
	own := fstest.MapFS{"a.md": {Data: []byte("\ufefftheirs\r\n")}, "empty.md": {Data: []byte("\ufeff \r\n")}, "big.md": {Data: bytes.Repeat([]byte("x"), maxSize+1)}}
	for name, want := range map[string]string{"a.md": "theirs\n", "b.md": "ours",
		"empty.md": "empty.md is empty; fill it in, or delete it to use the built-in one", "big.md": "big.md is over the limit of 256 KiB"} {
		got, err := Read(own, builtin, name)
		if err != nil {
			got = err.Error()
		}
		require.Equal(t, want, got)
	}
}
