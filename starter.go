package picket

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/picket/picket/internal/plainfile"
	"github.com/picket/picket/internal/text"
)

// starterPolicy is the picket.yaml that Init writes.
func starterPolicy(testCommand string) []byte {
	checks := "# checks:\n#   test: make test\n"
	if testCommand != "" {
		checks = "checks:\n  test: " + testCommand + "\n"
	}
	return []byte("# How Picket checks agents' work here. After changing a command, run `picket trust`.\n" +
		"version: 1\n\n" +
		"# Picket runs this when an agent says that the tests pass and no run shows it.\n" + checks + "\n" +
		"# After this many blocked stops in a row the agent may stop, and its work is marked unverified.\n" +
		"max_attempts: 3\n")
}

// detectTestCommand returns the usual way to run the tests of the project at root, if it can tell.
func detectTestCommand(root string) string {
	read := func(name string) string {
		data, _ := plainfile.Settings(filepath.Join(root, name)) // A file that cannot be read says nothing.
		return text.Decode(data)
	}
	has := func(patterns ...string) bool {
		entries, _ := os.ReadDir(root)
		for _, entry := range entries {
			for _, pattern := range patterns {
				if ok, _ := filepath.Match(pattern, entry.Name()); ok {
					return true
				}
			}
		}
		return false
	}
	script := gjson.Get(read("package.json"), "scripts.test").Str
	hasScript := script != "" && !strings.Contains(script, "no test specified")
	pytest := has("pytest.ini", "conftest.py") || has("pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt") &&
		(has("tests", "test", "test_*.py") || strings.Contains(read("pyproject.toml"), "pytest"))
	for _, candidate := range []struct {
		found   bool
		command string
	}{
		{strings.Contains("\n"+read("Makefile"), "\ntest:"), "make test"},
		{has("go.mod"), "go test ./..."},
		{has("Cargo.toml"), "cargo test"},
		{hasScript && has("pnpm-lock.yaml"), "pnpm test"},
		{hasScript && has("yarn.lock"), "yarn test"},
		{hasScript && has("bun.lock", "bun.lockb"), "bun run test"},
		{hasScript, "npm test"},
		{pytest && has("uv.lock"), "uv run pytest"},
		{pytest && has("poetry.lock"), "poetry run pytest"},
		{pytest, "pytest"},
		{has("mvnw"), "./mvnw test"},
		{has("pom.xml"), "mvn test"},
		{has("gradlew"), "./gradlew test"},
		{has("build.gradle", "build.gradle.kts"), "gradle test"},
		{has("Gemfile") && has("spec"), "bundle exec rspec"},
		{has("*.sln", "*.csproj"), "dotnet test"},
	} {
		if candidate.found {
			return candidate.command
		}
	}
	return ""
}
