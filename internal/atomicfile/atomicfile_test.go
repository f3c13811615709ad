package atomicfile

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWritesAtOnceLeaveOnlyTheFile(t *testing.T) {
	dir := t.TempDir()
	path, backup := filepath.Join(dir, "a"), filepath.Join(dir, ".a.1")
	require.NoError(t, os.WriteFile(backup, nil, 0o644))
	_, err := writeDraft(dir, ".a.picket-draft-", []byte("left by a crash"), 0o644)
	require.NoError(t, err)
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() { assert.NoError(t, Write(path, []byte("whole"), 0o644)) })
	}
	writers.Wait()
	left, _ := filepath.Glob(filepath.Join(dir, "*"))
	require.Equal(t, []string{backup, path}, left)
	data, _ := os.ReadFile(path)
	require.Equal(t, "whole", string(data))

	require.Error(t, Write(dir, nil, 0o644), "a folder cannot be replaced")
}
