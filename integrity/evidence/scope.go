package evidence

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// scope is the part of a suite that a test command asks for. The zero value is all of it.
type scope struct {
	words   []string // as typed
	targets []string // files, folders and packages
	names   []string // patterns for the names of tests
	// excluded holds the tests and files that it is told to leave out.
	excluded []string
	// vague is set when it is narrowed in a way that cannot be matched against a failure.
	vague bool
}

const (
	nameOptions  = "-run --run -k -t --testNamePattern --test-name-pattern -g --grep --filter -e --example --tests -R"
	skipOptions  = "-skip --skip --deselect --ignore --exclude --testPathIgnorePatterns"
	vagueOptions = "-m --project --workspace --tag --shard --bin --features-only"
	vagueFlags   = "-short --lf --last-failed --onlyChanged --changed --only-failures --lib --doc"
	valueOptions = `-count -timeout -tags -parallel -cpu -coverprofile -covermode -coverpkg -bench -benchtime -fuzz -fuzztime -ldflags -o -C -exec -shuffle
		-n -c -W -r -s -j -f --config --reporter --timeout --tb --maxfail --cov-report --rootdir --junitxml --durations --maxWorkers --require
		--features --target --manifest-path --jobs --test-threads --format --configuration --framework --logger --verbosity -v --prefix --cwd --dir
		--environment --pool --import --test-reporter --settings --color`
)

func scopeOf(args []string) scope {
	var s scope
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(args[i], "=")
		takesNext := !joined && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-")
		typed := args[i : i+1]
		if takesNext {
			value, typed = args[i+1], args[i:i+2]
		}
		switch {
		case name == "--run" && !joined, name == "--workspace" && !takesNext: // flags of vitest and cargo
			continue
		case in(name, "-v -s") && (!takesNext || !in(value, "q quiet m minimal n normal d detailed")):
			continue
		case in(name, nameOptions):
			s.names = append(s.names, value)
		case in(name, "--package --test --testPathPattern --testPathPatterns"), name == "-p" && !contains(value, ":", "*") && strings.Trim(value, "0123456789") != "":
			if name == "--test" && !takesNext {
				continue
			}
			s.targets = append(s.targets, value)
		case in(name, skipOptions):
			s.vague, s.excluded = true, append(s.excluded, strings.Split(value, "|")...)
		case in(name, vagueOptions):
			s.vague = true
		case in(name, vagueFlags):
			s.vague, s.words = true, append(s.words, name)
			continue
		case in(name, valueOptions), name == "-p":
			i += len(typed) - 1
			continue
		case strings.HasPrefix(name, "-"), joined, in(name, "./... ... . ./ all"), strings.HasSuffix(name, ".sln"):
			continue
		default:
			s.targets, typed = append(s.targets, args[i]), args[i:i+1]
		}
		s.words = append(s.words, typed...)
		i += len(typed) - 1
	}
	return s
}

func (s *scope) narrow(word string) { s.vague, s.words = true, append(s.words, word) }

func (s scope) String() string { return strings.Join(s.words, " ") }

func (s scope) whole() bool { return len(s.words) == 0 }

// includes reports whether s asks for all that other does.
func (s scope) includes(other scope) bool {
	if s.whole() || s.String() == other.String() {
		return true
	}
	if s.vague || len(s.targets) > 0 && len(other.targets) == 0 {
		return false
	}
	for _, target := range other.targets {
		if len(s.targets) > 0 && !s.hasTarget(target) {
			return false
		}
	}
	return len(s.names) == 0 || len(other.names) > 0 && !slices.ContainsFunc(strings.Split(other.names[0], "|"), func(name string) bool { return !s.hasName(name) })
}

// excludes reports whether a test or a file is one that s leaves out by name.
func (s scope) excludes(test string) bool {
	return slices.ContainsFunc(s.excluded, func(name string) bool {
		name = strings.Trim(name, "^$()*./")
		return name != "" && strings.Contains(test, name)
	})
}

// hasTarget reports whether a file, package or test lies in one of the targets.
func (s scope) hasTarget(place string) bool {
	tidy := strings.NewReplacer("::", "/", ".", "/", " ", "/")
	place = "/" + tidy.Replace(path.Clean(place)) + "/"
	return slices.ContainsFunc(s.targets, func(target string) bool {
		target = path.Clean(strings.TrimSuffix(target, "..."))
		if path.IsAbs(target) {
			target = path.Base(target)
		}
		if target = tidy.Replace(target); !strings.Contains(target, "/") {
			return strings.Contains(place, target) // many runners take a part of a name
		}
		return strings.Contains(place, "/"+strings.Trim(target, "/")+"/")
	})
}

// hasName reports whether one of the patterns selects the test.
func (s scope) hasName(test string) bool {
	return slices.ContainsFunc(s.names, func(expr string) bool {
		expr = strings.NewReplacer(" or ", "|", ",", "|", "#", ".", "FullyQualifiedName~", "").Replace(strings.Trim(expr, "*"))
		re, err := regexp.Compile("(?i)" + expr)
		top, _, _ := strings.Cut(test, "/")
		return err != nil || re.MatchString(test) || re.MatchString(top) || strings.Contains(expr, top)
	})
}
