package proctree

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFind(t *testing.T) {
	if runtime.GOOS != "linux" && runtime.GOOS != "darwin" {
		t.Skip("processes are not inspected on this system")
	}
	self, ok := Find(os.Getpid())
	require.True(t, ok)
	require.Equal(t, os.Args, self.Args)
	require.Equal(t, os.Getppid(), self.Parent)
	_, ok = Find(0)
	require.False(t, ok)
}

func TestRecognition(t *testing.T) {
	for line, want := range map[string]string{
		"claude -p hi": "claude",
		"/u/.local/share/claude/versions/2.1.328":               "claude",
		"node /l/node_modules/@anthropic-ai/claude-code/cli.js": "claude",
		"/l/vendor/codex-aarch64-apple-darwin exec":             "codex",
		"node --max-old-space-size=8192 /usr/bin/gemini":        "gemini",
		"node /home/claude/app/server.js":                       "",
		"vim claude.md":                                         "",
		"claudette":                                             "",
		"-zsh":                                                  "",
		"/bin/bash -i":                                          "",
		"/bin/sh -c picket":                                     "wrapper",
		"timeout 5 picket":                                      "wrapper",
	} {
		p, got := Process{Args: strings.Fields(line)}, ""
		for _, client := range []string{"claude", "codex", "gemini"} {
			if p.runs(client) {
				got += client
			}
		}
		if p.wraps() {
			got += "wrapper"
		}
		require.Equal(t, want, got, line)
	}
}
