package guard

import (
	"slices"
	"strings"

	"github.com/picket/picket/internal/text"
)

// args is a command's arguments, sorted into options and operands.
type args struct {
	options  []string // a cluster such as -rf is split, and values are dropped
	operands []string
}

// parse reads words as getopt would. valued lists the options that take a value, between spaces.
func parse(words []string, valued string) args {
	var a args
	takesValue := func(option string) bool { return text.InList(option, valued) }
	for i := 0; i < len(words); i++ {
		switch word := words[i]; {
		case word == "--":
			a.operands = append(a.operands, words[i+1:]...)
			return a
		case strings.HasPrefix(word, "--"):
			name, _, joined := strings.Cut(word, "=")
			if a.options = append(a.options, name); takesValue(name) && !joined {
				i++
			}
		case len(word) > 1 && word[0] == '-':
			for j := 1; j < len(word); j++ {
				name := "-" + word[j:j+1]
				if a.options = append(a.options, name); takesValue(name) {
					if j == len(word)-1 {
						i++
					}
					break
				}
			}
		default:
			a.operands = append(a.operands, word)
		}
	}
	return a
}

// has reports whether one of the options was given. Like git and GNU programs, it takes
// a long one cut short, here by up to three letters.
func (a args) has(names ...string) bool {
	return slices.ContainsFunc(a.options, func(given string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			return given == name || len(given) >= max(len(name)-3, 4) && strings.HasPrefix(name, given)
		})
	})
}

func (a args) operand(i int) string {
	if i < len(a.operands) {
		return a.operands[i]
	}
	return ""
}
