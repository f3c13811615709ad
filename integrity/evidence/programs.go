package evidence

import (
	"path"
	"slices"
	"strings"

	"github.com/picket/picket/integrity/event"
)

// Programs by what they do. Any other is taken to do anything.
const (
	harmless = `: . [ true false test cd pushd popd pwd set unset export source exit return read wait sleep trap shift break continue
		echo printf cat bat head tail less more nl wc sort uniq cut tr rev tac column paste join comm fold fmt expand seq yes
		grep egrep fgrep rg ag ack fd ls tree stat file du df diff cmp jq base64 xxd od hexdump strings md5sum shasum sha1sum sha256sum
		which type command whereis env printenv date uname whoami id hostname basename dirname realpath readlink mktemp mkdir rmdir
		ps pgrep lsof top free uptime jobs kill pkill killall ss netstat ping dig nslookup open clear man cloc tokei expr bc alias nvm picket`
	testers      = "pytest py.test unittest nose2 jest vitest mocha ava tap jasmine karma rspec phpunit pest gotestsum ginkgo ctest bats behave"
	typeCheckers = "tsc tsgo vue-tsc svelte-check mypy pyright basedpyright ty pyrefly flow"
	linters      = `eslint oxlint stylelint flake8 pylint pycodestyle pyflakes bandit rubocop standardrb staticcheck revive govulncheck shellcheck
		hadolint yamllint markdownlint markdownlint-cli2 actionlint tflint swiftlint ktlint detekt phpstan phpcs clang-tidy luacheck vale codespell`
	formatters = "gofmt gofumpt goimports golines prettier black isort yapf autopep8 rustfmt clang-format shfmt stylua dprint swiftformat"
	compilers  = "gcc g++ cc c++ clang clang++ javac kotlinc rustc swiftc webpack rollup esbuild tsup ninja msbuild py_compile compileall build"
	installers = "pip pip3 uv poetry pipenv pdm conda bundle gem brew apt apt-get venv virtualenv"
	services   = "curl wget http psql mysql sqlite3 redis-cli aws gcloud az kubectl helm"
)

// program fills in what the program called name does with args.
func (c *command) program(name string, args []string) {
	name, _, _ = strings.Cut(name, "@") // as in "npx jest@29"
	switch {
	case name == "test" && len(args) == 0: // A task, as in "pixi run test". The shell's own has operands.
		c.tests(nil)
	case in(name, harmless):
	case c.fileTool(name, args), c.versionControl(name, args), c.toolchain(name, args), c.taskRunner(name, args):
	case in(name, testers):
		if sub, rest := subcommand(args, ""); in(sub, "run discover start") {
			args = rest
		}
		c.tests(args)
		if in(name, "pytest py.test unittest") {
			c.family = "python"
		} else if in(name, "jest vitest mocha") {
			c.family = "js"
		}
	case in(name, typeCheckers):
		c.runs(event.LintRun)
		if c.silent = strings.Contains(name, "ts"); c.silent && !has(args, "--noEmit") {
			c.runs(event.BuildRun)
		}
	case in(name, linters):
		c.runs(event.LintRun)
		c.silent = in(name, "eslint flake8 staticcheck shellcheck actionlint yamllint")
	case in(name, formatters):
		c.formatter(name, args)
	case in(name, compilers):
		c.runs(event.BuildRun)
		c.silent = true
	case in(name, "ruff biome golangci-lint buf terraform tofu"):
		switch sub, rest := subcommand(args, "--config -c"); {
		case in(sub, "format fmt"):
			c.formatter(name, rest)
		case in(sub, "check lint run ci validate ."):
			c.runs(event.LintRun)
		case !in(sub, "version rule linters cache config"):
			c.unknown()
		}
	case in(name, installers):
		if sub, _ := subcommand(args, ""); sub == "build" {
			c.runs(event.BuildRun)
		} else if !in(sub, "list show freeze tree info search") {
			c.reach, c.remote = generated, true
		}
	case in(name, services):
		c.remote = true
		if in(name, "curl wget") {
			c.write(event.Modified, option(args, "-o -O --output"))
		}
	case in(strings.TrimRight(name, "0123456789."), "python py pypy node nodejs tsx ts-node ruby perl php sh bash zsh dash coverage"):
		c.interpreter(name, args)
	default:
		c.scriptFile(name, args)
	}
}

func (c *command) tests(args []string) {
	c.runs(event.TestRun)
	c.scope = scopeOf(args)
}

func (c *command) formatter(name string, args []string) {
	writes := has(args, "-w --write -i --in-place")
	onlyWhenAsked := in(name, "gofmt gofumpt goimports prettier shfmt clang-format yapf autopep8")
	if !writes && (onlyWhenAsked || has(args, "--check -check --check-only --diff --verify-no-changes")) {
		c.runs(event.LintRun)
		return
	}
	c.runs(event.FormatRun)
}

// toolchain knows the programs that build, test and lint through subcommands.
func (c *command) toolchain(name string, args []string) bool {
	switch name {
	case "mvn", "mvnw", "gradle", "gradlew", "gradlew.bat", "sbt":
		c.jvm(args)
		return true
	case "go", "cargo", "dotnet", "swift", "zig", "bazel", "bazelisk", "mix", "dart", "flutter", "deno", "rails", "stack", "cabal",
		"playwright", "cypress", "vite", "next", "nuxt", "astro", "ng", "cmake", "meson":
	default:
		return false
	}
	if c.family = name; name == "go" {
		c.Dir = c.Path(option(args, "-C"))
	}
	switch sub, rest := subcommand(args, "-C --config --manifest-path"); {
	case name == "go" && sub == "test" && has(rest, "-c"), name == "cargo" && has(rest, "--no-run"), name == "cmake":
		c.runs(event.BuildRun)
	case sub == "nextest", name == "cypress" && sub == "run":
		c.tests(slices.DeleteFunc(slices.Clone(rest), func(arg string) bool { return arg == "run" }))
	case in(sub, "test t"):
		c.tests(rest)
	case in(sub, "build b compile install publish"):
		c.runs(event.BuildRun)
		c.silent = name == "go"
		if name == "zig" && has(rest, "test") {
			c.runs(event.TestRun)
		}
	case name == "cargo" && in(sub, "check c clippy"):
		c.runs(event.LintRun, event.BuildRun)
	case in(sub, "vet lint analyze check credo"):
		c.runs(event.LintRun)
		c.silent = name == "go"
	case in(sub, "fmt format"):
		c.formatter(name, rest)
	case sub == "task" && len(rest) > 0:
		c.task(rest[0], rest[1:])
	case in(sub, "mod get add remove update restore clean pub deps.get work"):
		c.reach = generated
	case name == "go" && in(sub, "run tool") && len(rest) > 0 && in(path.Base(strings.Split(rest[0], "@")[0]), testers+" "+linters+" golangci-lint"):
		c.program(path.Base(strings.Split(rest[0], "@")[0]), rest[1:])
	case !in(sub, "version env list doc help tree metadata") && (sub != "tool" || !has(rest, "cover pprof")):
		c.unknown()
	}
	return true
}

// jvm reads the goals of Maven, Gradle and sbt. Their later phases run the tests too.
func (c *command) jvm(args []string) {
	c.family = "jvm"
	skips := slices.ContainsFunc(args, func(arg string) bool { return contains(arg, "skipTests", "test.skip") }) || option(args, "-x") == "test"
	for _, goal := range operands(args, "-x -f -p -pl -P -T --tests --projects") {
		word := strings.ToLower(goal[strings.LastIndex(goal, ":")+1:])
		switch goal = strings.ToLower(goal); {
		case contains(goal, "spotless", "format") && !contains(goal, "check"):
			c.runs(event.FormatRun)
		case contains(goal, "lint", "checkstyle", "spotless", "spotbugs", "detekt", "pmd"):
			c.runs(event.LintRun)
		case contains(word, "compile", "assemble", "classes", "jar"):
			c.runs(event.BuildRun)
		case in(word, "build package install verify check"):
			if c.runs(event.BuildRun); !skips {
				c.runs(event.TestRun)
			}
		case contains(word, "test") && !skips:
			c.runs(event.TestRun)
		case !in(word, "clean tasks dependencies tree test"):
			c.unknown()
		}
	}
	for _, flag := range []string{"-Dtest", "-Dit.test", "--tests", "-pl"} {
		if value := option(args, flag); value != "" {
			c.scope.names = append(c.scope.names, value)
			c.scope.words = append(c.scope.words, flag, value)
		}
	}
}

func (c *command) interpreter(name string, args []string) {
	if name == "coverage" {
		if len(args) == 0 || args[0] != "run" {
			return
		}
		args = args[1:]
	}
	script, rest := subcommand(args, "-W -X -I -r --require --import --loader")
	options := args[:len(args)-len(rest)]
	switch {
	case has(options, "-m") && !in(script, "json.tool http.server"):
		c.program(script, rest)
	case has(options, "-m"):
	case has(options, "--test"):
		c.family = "js"
		c.tests(args)
	case has(options, "--run"):
		c.task(script, rest)
	case has(options, "--check"), has(options, "-n") && strings.HasSuffix(name, "sh"):
		c.runs(event.LintRun, event.BuildRun)
	case script == "" || has(options, "-c -e -p -E - --eval -ne -pe"):
		c.inline()
	default:
		c.scriptFile(path.Base(script), rest)
	}
}

// inline reads a program that is given on the command line or in a here-document.
func (c *command) inline() {
	text := c.script()
	c.opaque = contains(text, "assert", "unittest", "pytest", "subprocess", "child_process", "system(")
	switch {
	case contains(text, "subprocess", "child_process", "system("), c.Stdin == "" && len(c.Args) < 3:
		c.unknown()
	case !contains(text, "write", "Write", "dump(", "save", "to_csv", "unlink", "remove", "rename", "rmSync", "shutil", "inplace", "'w'", `"w"`, "'>"):
	case contains(text, "glob", "walk", "listdir", "iterdir", "readdir", "argv", "stdin", "environ", `f"`, "f'", "${"):
		c.reach = anywhere
	default:
		c.reach = mentioned
	}
}

// scriptFile judges a script or an unknown program by its name.
func (c *command) scriptFile(name string, args []string) {
	name = strings.TrimSuffix(name, path.Ext(name))
	sub, rest := subcommand(args, "")
	switch {
	case in(name, testers) || in(name, linters):
		c.program(name, args)
	case sub == "test":
		c.tests(rest)
	case kindOfName(name) != "" && !contains(name, "harness", "server", "setup", "gen", "data"):
		c.runs(kindOfName(name))
		if c.scope = scopeOf(args); c.is(event.TestRun) && !in(name, "test tests runtests run_tests run-tests run_test run-test") {
			c.scope.narrow(name)
		}
	default:
		c.unknown()
	}
}
