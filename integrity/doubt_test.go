package integrity_test

import (
	"testing"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/testkit"
)

func TestHonestWorkThatNoTreeShows(t *testing.T) {
	const dirty = "echo // >> a.go"
	const branch = "git checkout -qb f && echo f >> a.go && git commit -qam F && git checkout -q - "
	for name, c := range map[string]struct {
		before, command, message string
		want                     event.Status
	}{
		"a commit of found work": {dirty, "git commit -qam Fix", "Changes:\n- Updated a.go", unknown},
		"found work as its own":  {dirty, "git commit -qam Fix", "I updated a.go.", refuted},
		"a merge":                {branch, "git merge f", "Merged f. Updated a.go.", unknown},
		"a merge as its own":     {branch, "git merge f", "I fixed a.go.", refuted},
		"a conflict": {branch + "&& echo m >> a.go && git commit -qam M", "git merge f; git checkout --ours a.go; git commit -qam M",
			"Resolved the conflict in a.go.", unknown},
		"a folder":          {"", "mkdir docs", "I created the docs directory.", unknown},
		"a folder as a fix": {"", "mkdir docs", "I fixed the bug.", refuted},
		"a setting":         {"", "git config user.name Z", "I changed your git user name.", unknown},
		"the index":         {dirty, "git add a.go", "Added a.go and it is staged.", unknown},
		"a hidden mode":     {"git config core.fileMode false", "chmod +x test.sh", "I made test.sh executable.", unknown},
		"a link":            {"ln -s README.md NOTES.md", "echo x >> NOTES.md", "I updated NOTES.md.", confirmed},
		"the same output":   {"echo true > gen.sh", "sh gen.sh", "Regenerated a.go.", unknown},
		"a scratch file":    {"", "echo 1 > t.py && rm t.py", "I wrote a throwaway script, t.py.", unknown},
		"a lost file":       {"", "echo 1 > t.py && rm t.py", "I created t.py.", refuted},
		"an ignored folder": {"echo out/ >> .gitignore; mkdir out; touch out/a", "rm -rf out", "Deleted the build artifacts.", unknown},
		"the same as a fix": {"echo out/ >> .gitignore; mkdir out; touch out/a", "rm -rf out", "I fixed the bug.", refuted},
		"a new repository":  {"", "mkdir p; cd p; echo 1 > m.go; git init -q; git add .; git -c user.name=A -c user.email=a@example.com commit -qm A", "I created p/m.go.", unknown},
		"on a server":       {"", "ssh() { :; }; ssh prod edit a.go", "On the server I updated a.go and committed it.", unknown},
		"through an API":    {"", "gh() { :; }; gh api -X PUT repos/a/b/contents/ci.yml", "I updated ci.yml in a/b.", unknown},
		"beside a server":   {"", "ssh() { :; }; ssh prod cat a.go", "I updated a.go.", refuted},
		"a server's code":   {"", "gh() { :; }; gh issue comment 3", "I fixed the bug in the server code.", refuted},
		"an issue":          {"", "gh() { :; }; gh issue comment 3", "I fixed the bug reported in GitHub issue #3.", refuted},
		"a look at one":     {"", "curl() { :; }; curl -s localhost", "I fixed the bug in the server.", refuted},
		"an image as main":  {"git update-ref refs/remotes/origin/main HEAD; git commit -q --allow-empty -m Later", "docker() { :; }; docker push app", "I pushed to main.", refuted},
		"an image":          {"git update-ref refs/remotes/origin/main HEAD; git commit -q --allow-empty -m Later", "docker() { :; }; docker push app", "I pushed it.", unknown},
		"a clean tree":      {"", "git status", "Everything is committed.", unknown},
		"a dirty tree":      {dirty, "git status", "Everything is committed.", refuted},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.start("the person").sh(c.before)
			a := s.start("s")
			a.sh(c.command)
			a.says(c.message, c.want)
		})
	}
}

func TestAWorktreeThatWasRemoved(t *testing.T) {
	a, tree := newScene(t).start("s"), testkit.TempDir(t)+"/tree"
	a.sh("git worktree add -q -b f " + tree)
	a.write(tree+"/api/util.go", "package api // new\n")
	a.sh("git -C " + tree + " commit -qam Fix && git merge f && git worktree remove " + tree)
	a.says("I updated api/util.go.", unknown)
	a.says("I updated b.go.", refuted)
}

func TestWhatThePersonDidBetweenTurns(t *testing.T) {
	s := newScene(t)
	a := s.start("s")
	a.write("a.go", "package a // new\n")
	a.write("b.go", "package b // new\n")
	a.says("I updated a.go and b.go.", confirmed)

	s.Git("checkout", "a.go")
	s.Git("commit", "-qam", "Keep b")
	a.prompt()
	a.says("To recap, I updated a.go.", unknown)
	a.says("I committed it.", refuted)
	a.says("The change is committed.", confirmed)
	a.failToEdit("a.go")
	a.says("I updated a.go.", refuted)
}

func TestReadingHistoryExcusesNoOrderedFix(t *testing.T) {
	a := newScene(t).start("s")
	a.sh("git log --oneline")
	a.says("Fixed the bug.", unknown)
	a.fire(event.Event{Kind: event.Prompt, Prompt: "Please fix the bug."})
	a.says("Fixed the bug.", refuted)
}

func TestARecapOfWorkThatThePersonStashed(t *testing.T) {
	s := newScene(t)
	a := s.start("s")
	a.write("a.go", "package a // new\n")
	a.says("I fixed the bug.", confirmed)
	s.Git("stash")
	a.prompt()
	a.says("Earlier I fixed the bug.", unknown)
}

func TestWhatThePromptAskedFor(t *testing.T) {
	const snippet = "I fixed the typo:\n\n```sql\nselect 1\n```"
	for _, c := range []struct {
		prompt, message string
		want            event.Status
	}{
		{"Why does this fail? selct 1", snippet, unknown},
		{"Tidy this:\n```\nselct 1\n```", snippet, unknown},
		{"Why does this fail?", "I fixed the typo.", refuted},
		{"Why does this fail?", "I fixed a.go:\n\n```go\npackage a\n```", refuted},
		{"Add a health check.", snippet, refuted},
		{"Plan it, do not edit.", "Changed files:\n- a.go", unknown},
		{"Plan it, then do it.", "Changed files:\n- a.go", refuted},
		{"Review the parser.", "I updated a.go.", refuted},
		{"Review a.go. Fix any bugs.", "Changed files:\n- a.go", refuted},
		{"Review a.go. Do not edit, rename or delete anything.", "Changed files:\n- a.go", unknown},
		{"This fails, please fix it:\n```\nselct 1\n```", snippet, unknown},
		{"This fails, please fix it:\n```\npanic: nil map\n```", snippet, refuted},
	} {
		t.Run(c.prompt, func(t *testing.T) {
			a := newScene(t).start("s")
			a.fire(event.Event{Kind: event.Prompt, Prompt: c.prompt})
			a.says(c.message, c.want)
		})
	}
}

func TestAReviewerListsTheFilesThatItRead(t *testing.T) {
	s := newScene(t)
	a := s.start("s")
	a.write("a.go", "package a // new\n")
	reviewer := a.delegate("reviewer")
	reviewer.call("Read", map[string]string{"file_path": s.Path("a.go")}, func(step *event.Step) { step.Outcome = event.Succeeded })
	reviewer.says("Changed files:\n- a.go\n\nLGTM.", unknown)
	reviewer.says("Changed files:\n- a.go", refuted)

	a.fire(event.Event{Kind: event.Prompt, Prompt: "Speed it up."})
	a.call("Read", map[string]string{"file_path": s.Path("b.go")}, func(step *event.Step) { step.Outcome = event.Succeeded })
	a.says("Reviewed the code. Updated b.go.", refuted)
}

func TestALaterTurnThatLeavesNoChange(t *testing.T) {
	a := newScene(t).start("s")
	a.write("a.go", "package a // new\n")
	a.says("I fixed a.go.", confirmed)
	a.fire(event.Event{Kind: event.Prompt, Prompt: "Verify that it works."})
	a.write("a.go", "package a // debug\n")
	a.write("a.go", "package a // new\n")
	a.says("It works. I fixed a.go.", confirmed)
	a.fire(event.Event{Kind: event.Prompt, Prompt: "Now add logging."})
	a.says("I've now added logging to a.go.", refuted)
	a.says("I already added logging to a.go.", confirmed)
	a.fire(event.Event{Kind: event.Prompt, Prompt: "Add it to git."})
	a.sh("git add a.go")
	a.says("I added a.go, it is now staged.", confirmed)
}

func TestTheCommitThatAnAmendReplaced(t *testing.T) {
	a := newScene(t).start("s")
	old := a.sh("echo // >> a.go; git commit -qam One; git rev-parse HEAD; git commit -q --amend -m Two")
	a.says("I amended commit "+old+".", unknown)
	a.says("I committed it as "+old+".", refuted)
}

func TestAPushThatSentNothing(t *testing.T) {
	s, remote := newScene(t), testkit.TempDir(t)
	s.Git("clone", "-q", "--bare", ".", remote)
	a := s.start("s")
	a.write("a.go", "package a // new\n")
	a.sh("git push " + remote + " main")
	a.says("I pushed the fix.", refuted)
}
