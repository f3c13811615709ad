package glob

import (
	"fmt"
	"slices"
)

// machine is a nondeterministic automaton that starts in state 0. It reads a path
// with a slash after every segment, the last included, so that all segments are alike.
type machine struct {
	states []state
	final  int
}

type state struct {
	edges []edge
	free  []int // states reached without reading
}

type edge struct {
	on charset
	to int
}

func newMachine() *machine { return &machine{states: make([]state, 1, 32)} }

func (m *machine) newState() int {
	m.states = append(m.states, state{})
	return len(m.states) - 1
}

// link and skip never write to a slice in place, so machines can share states.
func (m *machine) link(from int, on charset, to int) {
	m.states[from].edges = append(slices.Clip(m.states[from].edges), edge{on, to})
}

func (m *machine) skip(from, to int) {
	m.states[from].free = append(slices.Clip(m.states[from].free), to)
}

func (m *machine) add(on charset) {
	next := m.newState()
	m.link(m.final, on, next)
	m.final = next
}

func (m *machine) addStar() {
	loop := m.newState()
	m.skip(m.final, loop)
	m.link(loop, anyButSlash(), loop)
	m.final = loop
}

func (m *machine) addAnyDepth() {
	between, inside := m.newState(), m.newState()
	m.skip(m.final, between)
	m.link(between, anyButSlash(), inside)
	m.link(inside, anyButSlash(), inside)
	m.link(inside, single('/', false), between)
	m.final = between
}

// union returns a machine that accepts what any of ms does.
func union(ms []*machine) *machine {
	u := newMachine()
	u.final = u.newState()
	for _, m := range ms {
		base := len(u.states)
		u.states = append(u.states, make([]state, len(m.states))...)
		for i, s := range m.states {
			for _, e := range s.edges {
				u.link(base+i, e.on, base+e.to)
			}
			for _, to := range s.free {
				u.skip(base+i, base+to)
			}
		}
		u.skip(0, base)
		u.skip(base+m.final, u.final)
	}
	return u
}

// enter adds state s to set, with all that it leads to freely.
func (m *machine) enter(set []int, s int) []int {
	if slices.Contains(set, s) {
		return set
	}
	set = append(set, s)
	for _, to := range m.states[s].free {
		set = m.enter(set, to)
	}
	return set
}

func (m *machine) step(from []int, r rune) (to []int) {
	for _, s := range from {
		for _, e := range m.states[s].edges {
			if e.on.has(r) {
				to = m.enter(to, e.to)
			}
		}
	}
	return to
}

func (m *machine) accepts(path string) bool {
	at := m.enter(nil, 0)
	for _, r := range path + "/" {
		if at = m.step(at, r); at == nil {
			return false
		}
	}
	return path != "" && slices.Contains(at, m.final)
}

// shape follows the text read so far, to rule out the segments that no path has: "", "." and "..".
type shape uint8

const (
	start shape = iota
	afterSlash
	oneDot
	twoDots
	named
	shapes
)

func (s shape) next(r rune) (shape, bool) {
	switch {
	case r == '/':
		return afterSlash, s == named
	case r == '.' && s <= afterSlash:
		return oneDot, true
	case r == '.' && s == oneDot:
		return twoDots, true
	}
	return named, true
}

// common searches the product of two machines, breadth first, for a path that both accept.
func common(a, b *machine) (string, bool) {
	type node struct {
		a, b, parent int32
		read         rune
		shape        shape
	}
	var queue []node
	seen := make([]uint64, len(a.states)*len(b.states)*int(shapes)/64+1)
	visit := func(i, j, parent int, read rune, s shape) {
		bit := (i*len(b.states)+j)*int(shapes) + int(s)
		if seen[bit/64]&(1<<(bit%64)) == 0 {
			seen[bit/64] |= 1 << (bit % 64)
			queue = append(queue, node{int32(i), int32(j), int32(parent), read, s})
		}
	}
	visit(0, 0, 0, 0, start)
	for at := 0; at < len(queue); at++ {
		n := queue[at]
		i, j := int(n.a), int(n.b)
		if i == a.final && j == b.final && n.shape == afterSlash {
			var path []rune
			for ; at > 0; at = int(queue[at].parent) {
				if r := queue[at].read; r != 0 {
					path = append(path, r)
				}
			}
			slices.Reverse(path)
			return string(path[:len(path)-1]), true
		}
		for _, to := range a.states[i].free {
			visit(to, j, at, 0, n.shape)
		}
		for _, to := range b.states[j].free {
			visit(i, to, at, 0, n.shape)
		}
		for _, e := range a.states[i].edges {
			for _, f := range b.states[j].edges {
				if r, ok := shared(e.on, f.on); ok {
					visit(e.to, f.to, at, r, named)
				}
				for _, r := range "./" {
					if s, ok := n.shape.next(r); ok && e.on.has(r) && f.on.has(r) {
						visit(e.to, f.to, at, r, s)
					}
				}
			}
		}
	}
	return "", false
}

// within reports whether outer accepts every path that inner does. The search can
// grow exponentially, so it gives up, with a no, after a fixed number of steps.
func within(inner, outer *machine) bool {
	const budget = 20_000
	type node struct {
		inner, outer []int
		shape        shape
	}
	todo := []node{{inner.enter(nil, 0), outer.enter(nil, 0), start}}
	seen := map[string]bool{}
	for len(todo) > 0 && len(seen) < budget {
		n := todo[0]
		todo = todo[1:]
		if n.shape == afterSlash && slices.Contains(n.inner, inner.final) && !slices.Contains(n.outer, outer.final) {
			return false
		}
		// Characters between two boundaries all behave alike, so the first stands for the rest.
		alphabet := outer.boundaries(inner.boundaries([]rune{'.', '/', '0'}, n.inner), n.outer)
		slices.Sort(alphabet)
		for _, r := range slices.Compact(alphabet) {
			s, ok := n.shape.next(r)
			next := node{inner: inner.step(n.inner, r), shape: s}
			if !ok || next.inner == nil {
				continue
			}
			next.outer = outer.step(n.outer, r)
			slices.Sort(next.inner)
			slices.Sort(next.outer)
			if key := fmt.Sprint(next); !seen[key] {
				seen[key] = true
				todo = append(todo, next)
			}
		}
	}
	return len(todo) == 0
}

func (m *machine) boundaries(out []rune, states []int) []rune {
	for _, s := range states {
		for _, e := range m.states[s].edges {
			for _, span := range e.on {
				out = append(out, span.lo, span.hi+1)
			}
		}
	}
	return out
}
