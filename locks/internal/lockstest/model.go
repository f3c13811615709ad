package lockstest

import (
	"fmt"
	"slices"

	"github.com/anishathalye/porcupine"
)

const workers = 8

// choices are what the workers ask for, each with the files of a small tree that it covers, as bits.
func choices() []choice {
	return []choice{
		{"src", 0b00111}, {"src/**/*.go", 0b00011}, {"src/api/*", 0b00110}, {"src/main.go", 0b00001},
		{"**/*.md", 0b01100}, {"docs", 0b01000}, {"go.mod", 0b10000},
	}
}

type choice struct {
	pattern string
	files   int
}

// call is an operation, and reply what the worker saw of it.
type call struct {
	Worker int
	Op     string // "acquire", "renew", "release", "list" or "contest"
	Choice int
	Shared bool
	Token  int64
}

type reply struct {
	OK     bool
	Token  int64
	Tokens [workers]int64
	// Unknown is set when the worker was killed during the call.
	Unknown bool
}

// world is the specification's state. A worker holds at most one lease.
type world struct {
	held    [workers]holding
	highest int64
	won     bool
}

type holding struct {
	token  int64 // unseen for a grant that its worker did not live to see
	files  int
	shared bool
}

const unseen = -1

func model() porcupine.Model {
	m := porcupine.NondeterministicModel{
		Init: func() []any { return []any{world{}} },
		Step: func(state, input, output any) []any {
			before, r := state.(world), output.(reply)
			after, ok := before.apply(input.(call), r)
			switch {
			case r.Unknown && ok:
				return []any{before, after}
			case r.Unknown, !ok && !r.OK:
				return []any{before}
			case ok && r.OK && (r.Token == 0 || r.Token > before.highest):
				return []any{after}
			}
			return nil
		},
		Equal:             func(a, b any) bool { return a == b },
		DescribeOperation: func(input, output any) string { return fmt.Sprintf("%+v: %+v", input, output) },
	}
	return m.ToModel()
}

// apply reports whether c should succeed, and the world after it if it does.
func (w world) apply(c call, r reply) (world, bool) {
	mine := &w.held[c.Worker]
	switch c.Op {
	case "contest":
		won := w.won
		w.won = true
		return w, !won
	case "acquire":
		want := holding{r.Token, choices()[c.Choice].files, c.Shared}
		if slices.ContainsFunc(w.held[:], func(h holding) bool { return h.files&want.files != 0 && (!h.shared || !want.shared) }) {
			return w, false
		}
		if r.Unknown {
			want.token = unseen
		}
		*mine, w.highest = want, max(w.highest, want.token)
		return w, true
	case "renew":
		return w, mine.token == c.Token
	case "release":
		ok := mine.token == c.Token
		*mine = holding{}
		return w, ok
	}
	for i, token := range r.Tokens {
		if w.held[i].token == unseen && token != 0 {
			w.held[i].token, w.highest = token, max(w.highest, token)
		}
		if w.held[i].token != token {
			return w, false
		}
	}
	return w, true
}
