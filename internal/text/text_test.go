package text

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestDecode(t *testing.T) {
	for name, data := range map[string]string{
		"clean":        "é’\nb\n",
		"BOM and CRLF": "\ufeffé’\r\nb\r\n",
		"CR":           "é’\rb\r",
		"UTF-16LE":     "\xff\xfe\xe9\x00\x19\x20\n\x00b\x00\n\x00",
		"UTF-16BE":     "\xfe\xff\x00\xe9\x20\x19\x00\n\x00b\x00\n",
		"Windows-1252": "\xe9\x92\r\nb\r\n",
	} {
		require.Equal(t, "é’\nb\n", Decode([]byte(data)), name)
	}
}

func TestClip(t *testing.T) {
	require.Equal(t, "a…", Clip("a部署", 3))
	require.Equal(t, "0\n[... 6 bytes cut ...]\n789", ClipMiddle("0123456789", 4))
}

func TestInert(t *testing.T) {
	require.Equal(t, "\ufffd[2J\ufffd部\n", Inert("\x1b[2J\u202e部\n"))
}

func TestNearest(t *testing.T) {
	require.Equal(t, "max_attempts", Nearest("maxAttempt", []string{"checks", "max_attempts", "version"}))
}

func TestInList(t *testing.T) {
	for word, want := range map[string]bool{"a": true, "tests": true, "z": true, "test": false, "": false, "a tests": false} {
		require.Equal(t, want, InList(word, "aa a tests\n\tz"), word)
	}
}

func TestTime(t *testing.T) {
	for _, s := range []string{"2026-01-10T12:00:00Z", "2026-01-10 12:00:00Z", "2026-01-10T17:30:00.000+0530", "2026-01-10 07:00:00-05:00"} {
		at, ok := Time(s)
		require.True(t, ok, s)
		require.Equal(t, time.Date(2026, 1, 10, 12, 0, 0, 0, time.UTC), at.UTC(), s)
	}
	for _, s := range []string{"", "2026-01-10", "2026-01-10T12:00:00"} {
		_, ok := Time(s)
		require.False(t, ok, s)
	}
}
