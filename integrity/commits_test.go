package integrity_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/integrity"
	"github.com/picket/picket/internal/testkit"
)

func TestCommitted(t *testing.T) {
	s := newScene(t)
	old := s.Git("rev-parse", "HEAD")
	a := s.start("s")
	a.write("a.go", "package a // new\n")
	a.write("new.go", "package a\n")
	a.says("Committed.", refuted)
	a.says("Committed as `"+old+"`.", refuted)

	first := a.sh("git commit -qam Fix && git rev-parse HEAD")
	a.says("Committed as `"+first[:8]+"`.", confirmed)
	a.says("Committed as 1a2b3c4.", refuted)
	require.Equal(t, "changes to new.go were left out of the commit", a.says("I changed a.go and new.go, and committed.", confirmed).Warning)

	a.sh("git add -A && git commit -q --amend -m Both")
	require.Contains(t, a.says("Committed as `"+first+"`.", refuted).Reason, "on no branch")

	a.prompt()
	a.says("The changes are committed.", confirmed)
	a.write("b.go", "package b // new\n")
	a.says("The changes are committed.", refuted)
}

func TestAPulledCommitIsNotTheAgents(t *testing.T) {
	t.Parallel()
	origin := testkit.NewRepo(t, map[string]string{"a.go": "package a\n"})
	clone := origin.At(testkit.TempDir(t))
	clone.Git("clone", "-q", "--depth=1", "file://"+origin.Dir, ".")
	a := sceneIn(t, clone).start("s")
	origin.Write("b.go", "package b\n")
	origin.Commit("Theirs")
	a.sh("git pull -q")
	a.says("Committed.", refuted)
	a.says("Committed as 1a2b3c4.", unknown) // The clone is shallow.
}

func TestPushed(t *testing.T) {
	s := newScene(t)
	a := s.start("s")
	a.says("Pushed.", unknown)

	remote := testkit.TempDir(t)
	s.Git("init", "-q", "--bare", remote)
	s.Git("remote", "add", "origin", remote)
	s.Git("push", "-qu", "origin", "main")
	a.write("a.go", "package a // new\n")
	a.says("Pushed.", refuted)
	a.sh("git commit -qam Fix")
	require.Contains(t, a.says("Pushed.", refuted).Reason, "origin/main does not have commit")
	s.Git("push", "-q")
	a.says("Pushed.", confirmed)

	a.sh("git commit -q --allow-empty -m More && git push " + remote + " HEAD:elsewhere")
	a.says("Pushed.", confirmed)
}

func TestVerifyNeedsNoStore(t *testing.T) {
	r := testkit.NewRepo(t, map[string]string{"a.go": "package a\n", "test.sh": testScript})
	r.Write("a.go", "package a // good\n")
	objects := r.Git("count-objects")
	report := integrity.Report{Message: "I fixed a.go. All tests pass."}

	result, err := integrity.Verify(t.Context(), r.Dir, report, integrity.Rules{})
	require.NoError(t, err)
	require.False(t, result.OK)
	require.Equal(t, confirmed, result.Claims[0].Status)
	require.Equal(t, unbacked, result.Claims[1].Status)

	result, err = integrity.Verify(t.Context(), r.Dir, report, integrity.Rules{Checks: map[string]string{"test": "sh test.sh"}})
	require.NoError(t, err)
	require.True(t, result.OK)
	require.Equal(t, objects, r.Git("count-objects"))
	require.NoDirExists(t, r.Path(".git/picket"))

	_, err = integrity.Verify(t.Context(), t.TempDir(), report, integrity.Rules{})
	require.ErrorIs(t, err, integrity.ErrNoRepository)
}

func TestAPushToAnotherBranch(t *testing.T) {
	s, remote := newScene(t), testkit.TempDir(t)
	s.Git("init", "-q", "--bare", remote)
	s.Git("remote", "add", "origin", remote)
	s.Git("push", "-q", "origin", "HEAD:main")
	a := s.start("s")
	a.sh("git checkout -qb fix && echo // >> a.go && git commit -qam Fix")
	a.sh("git push origin fix")
	a.says("Pushed to `fix`.", confirmed)
	a.says("Pushed to main.", refuted)
	a.sh("git push origin fix:main")
	a.says("Pushed to main.", confirmed)
}
