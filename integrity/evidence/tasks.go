package evidence

import (
	"slices"
	"strings"
	"unicode"

	"github.com/picket/picket/integrity/event"
)

// hookRunners run what a project has set up for git's hooks: mostly linters and formatters.
const hookRunners = "pre-commit prek lefthook lint-staged"

// taskRunner knows the programs that run a project's tasks by name.
func (c *command) taskRunner(name string, args []string) bool {
	if in(name, hookRunners) {
		c.runs(event.LintRun, event.FormatRun)
		return true
	}
	switch name {
	case "npm", "pnpm", "yarn", "bun", "composer":
		c.packageManager(name, args)
	case "make", "gmake", "rake", "task", "turbo", "mage", "invoke":
		c.Dir = c.Path(option(args, "-C --directory --dir"))
		if in(name, "make gmake") && has(args, "-n") {
			break
		}
		if end := slices.Index(args, "--"); end >= 0 {
			args = args[:end]
		}
		targets := slices.DeleteFunc(operands(args, "-C -f --directory --dir --file --filter"), func(arg string) bool {
			return arg == "run" || strings.Contains(arg, "=") || strings.Trim(arg, "0123456789") == "" || !c.Known(arg)
		})
		for _, target := range targets {
			c.task(target, nil)
		}
		if len(targets) == 0 {
			c.task("all", nil)
		}
	case "mise", "just", "poe", "nx", "lerna", "moon":
		sub, rest := subcommand(args, "-C --cd -f --justfile")
		if in(sub, "run r run-many affected") {
			sub, rest = subcommand(rest, "")
		}
		for name == "mise" && slices.Contains(rest, ":::") {
			at := slices.Index(rest, ":::")
			c.task(sub, rest[:at])
			sub, rest = subcommand(rest[at+1:], "")
		}
		if name != "mise" || !in(sub, "tasks ls trust install which env current doctor") {
			c.task(sub, rest)
		}
	case "tox", "nox":
		if session := option(args, "-e -s --session"); kindOfName(session) != "" {
			c.task(session, nil)
		} else {
			c.runs(event.TestRun)
		}
	default:
		return false
	}
	return true
}

func (c *command) packageManager(name string, args []string) {
	const valued = "-C --dir --prefix --cwd --filter -F -w --workspace"
	c.Dir = c.Path(option(args, "-C --dir --prefix --cwd"))
	member := option(args, "--filter -F --workspace")
	if name == "pnpm" { // its -w takes no value
		args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "-w" })
	}
	sub, rest := subcommand(args, valued)
	if sub == "workspace" && len(rest) > 0 {
		member = rest[0]
		sub, rest = subcommand(rest[1:], valued)
	}
	switch {
	case in(sub, "install i ci add remove rm uninstall update up upgrade audit version link dedupe init require pack") || sub == "":
		c.reach, c.remote = generated, true
		return
	case in(sub, "ls list view info outdated why config whoami root bin pm"):
		return
	case in(sub, "run run-script"):
		sub, rest = subcommand(rest, valued)
	case sub == "t":
		sub = "test"
	}
	if in(sub, testers+" "+linters+" "+typeCheckers+" prettier biome playwright turbo nx vite next") {
		c.program(sub, rest)
	} else if sub != "" {
		c.task(sub, rest)
	}
	if member != "" && !slices.Contains(c.scope.words, member) {
		c.scope.narrow(member)
	}
}

// task judges one of a project's tasks by its name, since its body is not in the command.
func (c *command) task(name string, args []string) {
	words := wordsOf(name)
	switch kind := kindOfName(name); {
	case kind == event.TestRun:
		c.tests(args)
		if slices.ContainsFunc(words, func(w string) bool { return !in(w, "test tests spec all ci run cov coverage race verbose once") }) {
			c.scope.narrow(name)
		}
	case kind == event.FormatRun && has(words, "check"):
		c.runs(event.LintRun)
	case kind == event.LintRun && has(words, "fix"):
		c.runs(event.LintRun, event.FormatRun)
	case kind != "":
		c.runs(kind)
	case name == "all":
		c.runs(event.BuildRun)
		c.opaque = true
	case has(words, "check checks ci verify validate precommit qa"):
		c.opaque = true
	case name == "clean":
		c.reach = generated
	default:
		c.unknown()
	}
}

// kindOfName returns what a task or script of that name usually runs.
func kindOfName(name string) event.RunKind {
	switch words := wordsOf(name); {
	case has(words, "lint vet clippy eslint typecheck types type tsc mypy pyright"):
		return event.LintRun
	case has(words, "build compile"):
		return event.BuildRun
	case has(words, "test tests runtests spec specs e2e unit pytest jest vitest unittest coverage"):
		return event.TestRun
	case has(words, "fmt format prettier"):
		return event.FormatRun
	}
	return ""
}

func wordsOf(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
