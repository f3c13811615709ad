package picket_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket"
	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/wiki"
)

func TestWikisStayInTheRepository(t *testing.T) {
	for _, entry := range []string{"{root: ../up}", "{root: /abs}", "{root: ~/wiki}", "{dialect: roam}"} {
		_, err := picket.ParsePolicy([]byte("wikis:\n  a: " + entry))
		require.ErrorContains(t, err, "line 2", entry)
	}
	repo := testkit.NewRepo(t, map[string]string{"picket.yaml": "wikis: {team: {root: docs/}, linked: {}}", "docs/a.md": ""})
	require.NoError(t, os.Symlink(t.TempDir(), repo.Path("linked")))
	wikis, _, err := picket.Wikis(repo.Dir)
	require.NoError(t, err)
	require.Equal(t, []event.Wiki{{Name: "team", Root: "docs"}}, wikis)
}

func TestAWorkspacesWikiTakesOnlyItsActors(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	ws, err := picket.Open(t.Context(), testkit.NewRepo(t, map[string]string{"wiki/SCHEMA.md": ""}).Dir)
	require.NoError(t, err)
	defer ws.Close()
	w, err := ws.OpenWiki(t.Context(), "wiki")
	require.NoError(t, err)
	defer w.Close()
	_, err = w.Write(t.Context(), wiki.Named("owner"), "a", "Text.", wiki.WriteOptions{})
	require.ErrorIs(t, err, identity.ErrUnproven)
	owner, err := ws.Identity.Current(t.Context())
	require.NoError(t, err)
	_, err = w.Write(t.Context(), owner, "a", "Text.", wiki.WriteOptions{})
	require.NoError(t, err)
}
