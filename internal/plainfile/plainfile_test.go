package plainfile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestReadsAreBounded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	data, err := Settings(path)
	require.NoError(t, err)
	require.Nil(t, data)

	require.NoError(t, os.WriteFile(path, []byte("abcde"), 0o600))
	require.Equal(t, []string{"ab", "de", "abcde"}, []string{Head(path, 2), Tail(path, 2), Tail(path, 9)})

	require.NoError(t, os.Truncate(path, maxSettings+1))
	_, err = Settings(path)
	require.ErrorContains(t, err, "over the limit of 4 MiB")
	_, err = Settings(os.DevNull)
	require.ErrorContains(t, err, "not a regular file")
}
