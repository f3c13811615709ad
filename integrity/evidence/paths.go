package evidence

import (
	"path"
	"slices"
	"strings"

	"github.com/picket/picket/internal/filekind"
)

// IsDocs reports whether a change to file leaves the result of a test, build or lint run standing:
// it is prose, a picture, a log, a patch, a sample, what a run leaves behind, or the settings of git, CI,
// an editor or an agent. Such a file among test fixtures does count as code.
func IsDocs(file string) bool {
	parts := strings.Split(strings.ToLower(strings.ReplaceAll(file, `\`, "/")), "/")
	name, folders := parts[len(parts)-1], parts[:len(parts)-1]
	ext := path.Ext(name)
	switch {
	case filekind.Fixture(path.Join(parts...)):
		return false
	case filekind.Installed(file), in(name, "coverage.xml cover.html coverage.html junit.xml lcov.info"):
		return true
	case ext == ".txt":
		return !contains(name, "requirements", "constraints", "cmakelists")
	case has(folders, ".github .claude .codex .gemini .cursor .vscode .idea .git .changeset") && !has(folders, "worktrees") && !filekind.Source(name):
		return true
	}
	return in(ext, ".md .mdx .markdown .rst .adoc .org .pdf .png .jpg .jpeg .gif .svg .webp .ico .log .out .patch .diff .bak .orig .example .sample") ||
		in(name, "readme license licence copying notice authors changelog changes todo codeowners .gitignore .gitattributes .editorconfig .mailmap .ds_store")
}

// isOutput reports whether file is in a folder that tools fill.
func isOutput(file string) bool {
	return has(strings.Split(file, "/"), "node_modules dist build target out bin obj coverage tmp vendor __pycache__ .venv venv .next .cache")
}

// isGenerated reports whether a package manager, a build or a test run may write file.
func isGenerated(file string) bool {
	name := strings.ToLower(path.Base(file))
	return isOutput(file) || contains(name, "lock", "snap", "golden", "generated", ".gen.", "_gen.", ".pb.", ".min.", "requirements") ||
		strings.Contains(file, "testdata/") || path.Ext(name) == "" ||
		in(name, "go.mod go.sum go.work package.json cargo.toml pyproject.toml composer.json pubspec.yaml") || strings.HasSuffix(name, "proj")
}

func isTestFile(file string) bool {
	return slices.ContainsFunc(wordsOf(file), func(word string) bool { return contains(word, "test", "spec") })
}

// within reports whether file is dir or lies under it.
func within(file, dir string) bool {
	return file == dir || dir == "." && !path.IsAbs(file) || strings.HasPrefix(file, strings.TrimSuffix(dir, "/")+"/")
}

// below returns file without dir at its start. That a project lies in /tmp or ~/build says nothing of its files.
func below(dir, file string) string {
	if dir == "" {
		return file
	}
	return strings.TrimPrefix(file, dir+"/")
}

// sameFile reports whether one path ends in the other, as a message's path does in a tool call's.
func sameFile(a, b string) bool {
	a, b = "/"+trimStart(a), "/"+trimStart(b)
	return strings.HasSuffix(a, b) || strings.HasSuffix(b, a)
}

func trimStart(file string) string {
	file = path.Clean(strings.ReplaceAll(file, `\`, "/"))
	for _, prefix := range []string{"~/", "@/", "/"} {
		file = strings.TrimPrefix(file, prefix)
	}
	if at := strings.LastIndex(file, "../"); at >= 0 { // also an elided ".../"
		file = file[at+3:]
	}
	return file
}
