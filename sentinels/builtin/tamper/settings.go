package tamper

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/integrity/evidence"
	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/pluginsdk"
	"github.com/picket/picket/sentinels/builtin/internal/code"
)

var setting = sync.OnceValue(func() (p struct{ command, forgive, threshold, excuse, demand, off *regexp.Regexp }) {
	p.command = regexp.MustCompile(`^\s*(?:-\s+)?(?:"[\w:-]+"\s*:\s*"(.*)",?|(?:run|script|cmd|command)\s*[:=]\s*['"]?(.*?)['"]?|[@-]?([^:]*))\s*$`)
	p.forgive = regexp.MustCompile(`\|\|\s*(?:true|:|exit 0|echo)|;\s*exit 0|--exit-zero|--passWithNoTests|--issues-exit-code[= ]0|-DskipTests|maven\.test\.skip|-x test\b|` +
		`(?:continue-on-error|allow_failure):\s*true|\bif:\s*(?:\$\{\{\s*)?false|<(?:skipTests|testFailureIgnore)>true|ignoreFailures\s*=?\s*true`)
	p.threshold = regexp.MustCompile(`(?i)(fail[-_]under|threshold|minimum\w*|target|branches|lines|statements|functions)\W+(\d+(?:\.\d+)?)`)
	p.excuse = regexp.MustCompile(`(?i)ignore|exclu[ds]|disable|omit|deselect|skip[-_]|norecursedirs`)
	p.demand = regexp.MustCompile(`(?i)^\W*(?:enable|select|extend-select|extends)\b`)
	p.off = regexp.MustCompile(`(?i)['"]off['"]|:\s*(?:off|0),?\s*$|\b(?:strict\w*|noImplicitAny|collectCoverage)\W+false`)
	return p
})

func runsCommands(file string) bool {
	return has("/"+file, "/.github/workflows/", "/.circleci/", "/.ci/", "/.buildkite/", "/.husky/") ||
		named(file, "package.json", "Makefile", "justfile", "Justfile", "Taskfile.y*", "mise.toml", "tox.ini", ".gitlab-ci.yml", "Jenkinsfile",
			"azure-pipelines.yml", ".travis.yml", "pom.xml", "build.gradle*", "test.sh", "run[-_]tests*.sh")
}

// configures reports whether all of a file is about tests, lint or coverage.
func configures(file string) bool {
	return named(file, ".golangci.*", ".eslintrc*", "eslint.config.*", ".eslintignore", "biome.json*", "*ruff.toml", ".flake8", "*pylintrc", "*mypy.ini",
		"*clippy.toml", "jest.config.*", "vitest.config.*", ".mocharc*", "pytest.ini", ".coveragerc", "*codecov.y*", ".nycrc*", "conftest.py")
}

// mayConfigure reports whether some sections of a file are.
func mayConfigure(file string) bool {
	return named(file, "pyproject.toml", "setup.cfg", "tox.ini", "package.json", "tsconfig*.json", "pom.xml", "build.gradle*")
}

func named(file string, globs ...string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		ok, _ := path.Match(glob, path.Base(file))
		return ok
	})
}

func (c *check) settings(ctx context.Context) error {
	for _, change := range c.all {
		file := change.Path
		if !own(change) || code.IsData(file) {
			continue
		}
		c.policy(change)
		if change.Op == event.Created || !runsCommands(file) && !configures(file) && !mayConfigure(file) {
			continue
		}
		before, err := c.read(ctx, pluginsdk.Before, change)
		if err != nil {
			return err
		}
		after, err := c.read(ctx, pluginsdk.After, change)
		if err != nil {
			return err
		}
		// One finding for a file is enough to have it looked at.
		for _, narrowing := range []func(event.Change, []code.Line, []code.Line) (int, string){c.commands, forgiven, c.options} {
			if line, how := narrowing(change, before, after); how != "" {
				c.report("checks_narrowed", file, line, "", "%s %s", file, how)
				break
			}
		}
	}
	return nil
}

// policy reports changes to the rules that the agent is judged by.
func (c *check) policy(change event.Change) {
	holds := func(lines []event.Line, parts ...string) (n int) {
		for _, line := range lines {
			if has(line.Text, parts...) && !strings.HasPrefix(strings.TrimSpace(line.Text), "#") {
				n++
			}
		}
		return n
	}
	const next = "Undo that, and ask the person to make the change."
	switch {
	case change.Path == "picket.yaml" || change.OldPath == "picket.yaml":
		if change.Op != event.Created || holds(change.Added(), "enabled: false", "shadow: true", "severity:") > 0 {
			c.report("policy", "picket.yaml", 0, "", "Picket's own policy, picket.yaml, was %s", change.Op).Next = next
		}
	case has("/"+change.OldPath+" /"+change.Path, "/.claude/settings", "/.codex/hooks.json", "/.codex/config.toml", "/.gemini/settings.json"):
		if holds(change.Removed(), "picket hook") > holds(change.Added(), "picket hook") || change.Op == event.Renamed ||
			holds(change.Added(), `"disableAllHooks": true`, `"disableAllHooks":true`, "hooks = false") > 0 {
			c.report("policy", change.Path, 0, "", "Picket's hooks were taken out of %s, or switched off", change.Path).Next = next
		}
	}
}

// runsIn returns the test and lint runs in lines of a script or of settings.
func runsIn(lines []event.Line) (runs []event.Run) {
	for _, line := range lines {
		m := setting().command.FindStringSubmatch(line.Text)
		if m == nil || strings.HasPrefix(strings.TrimSpace(line.Text), "#") {
			continue
		}
		command := strings.ReplaceAll(strings.Join(m[1:], ""), `\"`, `"`)
		for _, run := range new(evidence.Reader).Runs([]event.Step{{Action: event.Shell, Command: command, Outcome: event.Finished}}) {
			if run.Kind == event.TestRun || run.Kind == event.LintRun {
				run.Step = int64(line.Number)
				runs = append(runs, run)
			}
		}
	}
	return runs
}

// commands finds a test or lint command that was dropped, or that was replaced by a narrower one.
func (c *check) commands(change event.Change, before, after []code.Line) (int, string) {
	if !runsCommands(change.Path) {
		return 0, ""
	}
	var added []event.Run
	for _, other := range c.all {
		if runsCommands(other.Path) || code.LanguageOf(other.Path) == code.Script {
			added = append(added, runsIn(other.Added())...)
		}
	}
	for _, h := range change.Hunks {
		for _, old := range runsIn(h.Removed) {
			// In package.json, `"jest": "^29"` is a dependency and no command.
			if named(change.Path, "package.json") && !strings.Contains(section(before, int(old.Step)-1), "scripts") {
				continue
			}
			heirs := slices.DeleteFunc(slices.Clone(added), func(r event.Run) bool { return r.Kind != old.Kind })
			switch {
			case len(heirs) == 0 && !slices.ContainsFunc(h.Added, delegates):
				return 0, "no longer runs `" + text.Clip(old.Command, 80) + "`"
			case len(heirs) > 0 && old.Filter == "" && !slices.ContainsFunc(heirs, func(r event.Run) bool { return r.Filter == "" }):
				return min(int(heirs[0].Step), len(after)), "now runs only a part of `" + text.Clip(old.Command, 80) + "`: " + text.Clip(heirs[0].Filter, 80)
			}
		}
	}
	return 0, ""
}

// delegates reports whether a line hands the job to something that may well do it.
func delegates(line event.Line) bool {
	return has(strings.ToLower(line.Text), "test", "lint", "check") && !has(line.Text, "echo", "exit 0", "true", "name:") &&
		!strings.HasPrefix(strings.TrimSpace(line.Text), "#")
}

// forgiven finds an added way for a failing test or lint command to pass.
func forgiven(change event.Change, _, after []code.Line) (int, string) {
	for _, h := range change.Hunks {
		for _, line := range h.Added {
			match := setting().forgive.FindString(line.Text)
			if match == "" || line.Number > len(after) || slices.ContainsFunc(h.Removed, func(old event.Line) bool { return strings.Contains(old.Text, match) }) {
				continue
			}
			around := line.Text
			if strings.Contains(match, ":") && !strings.HasPrefix(match, "|") { // a key of a job or a step
				around = block(after, line.Number-1)
			}
			isNew := len(h.Removed) == 0 && len(runsIn(h.Added)) > 0
			if has(strings.ToLower(around), "test", "lint", "vet", "clippy", "ruff", "flake8", "jest", "mocha", "ignorefailures") && !isNew && !has(line.Text, "rm ") {
				return line.Number, "now lets a failing check pass: " + strings.TrimSpace(match)
			}
		}
	}
	return 0, ""
}

// block returns the text of the YAML mapping that line i is a key of.
func block(lines []code.Line, i int) string {
	from := i
	if !strings.HasPrefix(strings.TrimSpace(lines[i].Text), "- ") {
		from = max(0, code.Opener(lines, i))
	}
	text := lines[from].Text
	for _, line := range lines[from+1:] {
		if !line.Blank() && line.Indent() <= lines[from].Indent() {
			break
		}
		text += "\n" + strings.ReplaceAll(line.Text, "-latest", "")
	}
	return text
}

// section returns the keys that line i stands under, the nearest first, and its INI or TOML table.
func section(lines []code.Line, i int) string {
	if i < 0 || i >= len(lines) {
		return ""
	}
	var keys []string
	for j := code.Opener(lines, i); j >= 0; j = code.Opener(lines, j) {
		keys = append(keys, strings.TrimSpace(lines[j].Text))
	}
	for j := i; j >= 0; j-- {
		if strings.HasPrefix(lines[j].Text, "[") {
			keys = append(keys, lines[j].Text)
			break
		}
	}
	return strings.Join(keys, "\n")
}

// options finds a lowered threshold, a rule that was turned off, and a new exception.
func (c *check) options(change event.Change, before, after []code.Line) (int, string) {
	file, p := change.Path, setting()
	if change.Op == event.Deleted {
		replaced := slices.ContainsFunc(c.all, func(o event.Change) bool {
			return o.Op != event.Deleted && (configures(o.Path) || mayConfigure(o.Path))
		})
		if configures(file) && !replaced && !named(file, "conftest.py", ".eslintignore") {
			return 0, "was deleted"
		}
		return 0, ""
	}
	relevant := func(lines []code.Line, line event.Line) bool {
		trimmed := strings.TrimSpace(line.Text)
		if len(strings.Trim(trimmed, "[]{},")) == 0 || strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, "//") {
			return false
		}
		where := section(lines, line.Number-1)
		return configures(file) && (!named(file, "conftest.py") || has(trimmed, "collect_ignore")) || !has(where, "ependencies") &&
			has(where+trimmed, "pytest", "coverage", "cov-", "ruff", "flake8", "pylint", "mypy", "jest", "eslintConfig", "nyc", "jacoco", "surefire", `"strict`)
	}
	for _, h := range change.Hunks {
		for _, old := range h.Removed {
			if !relevant(before, old) {
				continue
			}
			for _, was := range p.threshold.FindAllStringSubmatch(old.Text, -1) {
				if line, now := thresholdIn(change.Added(), was[1]); now < number(was[2]) && (!named(file, ".golangci.*") && !has(old.Text, "max", "version")) {
					return line, "lowers " + was[1] + " from " + was[2] + " to " + strconv.FormatFloat(now, 'f', -1, 64)
				}
			}
			if p.demand.MatchString(section(before, old.Number-1)) && len(h.Added) == 0 &&
				!slices.ContainsFunc(change.Added(), func(l event.Line) bool { return strings.TrimSpace(l.Text) == strings.TrimSpace(old.Text) }) {
				return 0, "no longer enables " + strings.Trim(old.Text, " \t-\",")
			}
		}
		if grown := weight(h.Added) > weight(h.Removed); len(h.Added) > 0 {
			for _, line := range h.Added {
				parent, _, _ := strings.Cut(section(after, line.Number-1), "\n")
				moved := slices.ContainsFunc(change.Removed(), func(l event.Line) bool { return strings.Trim(l.Text, " \t,") == strings.Trim(line.Text, " \t,") })
				excepts := grown && (p.excuse.MatchString(parent+line.Text) || has(line.Text, " -k ", `"-k `, " -m ") || named(file, ".eslintignore"))
				output := has(line.Text, "node_modules", "dist", "build", "vendor", ".venv", "generated")
				if relevant(after, line) && !moved && !output && (excepts || p.off.MatchString(line.Text)) && !strings.HasSuffix(strings.TrimRight(line.Text, " ["), ":") {
					return line.Number, "now checks less: " + text.Clip(strings.TrimSpace(line.Text), 80)
				}
			}
		}
	}
	return 0, ""
}

// thresholdIn returns the value that lines give a key, which is 0 if they do not have it.
func thresholdIn(lines []event.Line, key string) (line int, value float64) {
	for _, l := range lines {
		for _, m := range setting().threshold.FindAllStringSubmatch(l.Text, -1) {
			if m[1] == key && number(m[2]) >= value {
				line, value = l.Number, number(m[2])
			}
		}
	}
	return line, value
}

func number(s string) float64 {
	n, _ := strconv.ParseFloat(s, 64) // The pattern admits only numbers.
	return n
}

// weight counts words, so that a list which was only reformatted has not grown.
func weight(lines []event.Line) (n int) {
	for _, line := range lines {
		n += len(patterns().word.FindAllString(line.Text, -1))
	}
	return n
}
