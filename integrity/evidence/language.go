package evidence

import (
	"cmp"
	"path"
	"strings"

	"github.com/picket/picket/integrity/event"
)

// language is that of the code which c checks, or "" if its program does not show it.
func (c *command) language() string {
	switch name := c.Name(); {
	case in(c.family, "go python js cargo"):
		return c.family
	case in(name, "ruff mypy pyright flake8 pylint"):
		return "python"
	case in(name, "eslint tsc vite next"):
		return "js"
	}
	return ""
}

func (r *run) language() string {
	if r.Kind == event.TestRun {
		return cmp.Or(r.summary.family, r.command.language())
	}
	return r.command.language()
}

func languageOf(file string) string {
	switch ext := path.Ext(file); {
	case ext == ".go":
		return "go"
	case ext == ".py":
		return "python"
	case ext == ".rs":
		return "cargo"
	case in(ext, ".js .jsx .mjs .cjs .ts .tsx .mts .vue .svelte"):
		return "js"
	}
	return ""
}

func differ(a, b string) bool { return a != "" && b != "" && a != b }

// overlooks reports whether an edit of file leaves r standing for a claim. None does for one about all the tests.
func (r *run) overlooks(claim event.Claim, file string) bool {
	name := path.Base(file)
	isTest := contains(name, ".test.", ".spec.", "_test.") || strings.HasPrefix(name, "test_")
	ofAllTests := claim.Kind == event.TestsPass && !claim.Partial && claim.Command == ""
	return !ofAllTests && differ(r.language(), languageOf(file)) || r.Kind == event.BuildRun && claim.Kind == event.BuildOK && isTest
}
