//go:build unix

package compat

import (
	"bytes"
	"compress/gzip"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var recording = flag.String("record", "", "write the record of a new release with this `name`")

// guard calls record with the folder of a new release, if one is asked for, and check with that of every release.
func guard(t *testing.T, record, check func(t *testing.T, dir string)) {
	if *recording != "" {
		dir, err := filepath.Abs(filepath.Join("testdata", *recording))
		require.NoError(t, err)
		require.NoError(t, os.MkdirAll(dir, 0o755))
		record(t, dir)
	}
	releases, _ := filepath.Glob("testdata/v*")
	require.NotEmpty(t, releases)
	for _, release := range releases {
		dir, err := filepath.Abs(release)
		require.NoError(t, err)
		t.Run(filepath.Base(dir), func(t *testing.T) { check(t, dir) })
	}
}

func write(t *testing.T, dir, name string, data []byte) {
	if strings.HasSuffix(name, ".gz") {
		var packed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
		_, _ = w.Write(data)
		require.NoError(t, w.Close())
		data = packed.Bytes()
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
}

func read(t *testing.T, dir, name string) []byte {
	data, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	if strings.HasSuffix(name, ".gz") {
		r, err := gzip.NewReader(bytes.NewReader(data))
		require.NoError(t, err)
		data, err = io.ReadAll(r)
		require.NoError(t, err)
	}
	return data
}

func output(t *testing.T, cmd *exec.Cmd) []byte {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s: %s%s", cmd.Args, out, &stderr)
	return out
}
