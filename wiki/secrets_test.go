package wiki_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/wiki"
)

func TestASourceWithASecretIsRefused(t *testing.T) {
	// The keys are put together here, so that no scanner takes this file for a leak.
	key, typed := "ghp_"+strings.Repeat("q7Zr", 9), "sk-ant-"+"api03-abcdefghijklmnopqrstuvwxyz0123456789"
	header := "-----BEGIN " + "PRIVATE KEY-----\n"
	f := create(t, wiki.LLMWiki)
	before := f.files()
	for name, content := range (files{
		".env": "# Keys\nAPI_KEY=" + typed, "prod.env": "\nDB_PASSWORD=" + "correcthorse", "app.ini": "\nurl = postgres://app:" + "s3cr3t@db/app",
		"notes.md": "# Notes\nUse " + key + " to push.", "page.html": "<p>Hello.\n<script>k = '" + key + "'</script>", "id.txt": "\n" + header + strings.Repeat("q7Zr", 16),
	}) {
		_, err := f.Ingest(t.Context(), author, []string{put(t, filepath.Join(t.TempDir(), name), content)}, wiki.IngestOptions{})
		require.ErrorContains(t, err, "line 2 holds a secret", name)
		require.NotContains(t, err.Error(), "q7Zr")
		require.Equal(t, before, f.files())
	}
	for name, content := range (files{
		"setup.md":     "Set `API_KEY=" + typed + "` and open postgres://user:" + "pass123@localhost/db.",
		"aws.txt":      "The key is AKIA" + "IOSFODNN7EXAMPLE, or ghp_" + strings.Repeat("x", 36) + ".",
		"pem.md":       "A key starts:\n\n" + header + "MIIEvQIBADANBg...",
		".env.example": "API_KEY=" + typed, "redacted.env": "API_KEY=REDACTED",
	}) {
		require.Equal(t, wiki.IngestNew, f.ingest(put(t, filepath.Join(t.TempDir(), name), content))[0].Status, name)
	}
}
