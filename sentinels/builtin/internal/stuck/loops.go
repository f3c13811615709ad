package stuck

import (
	"fmt"
	"slices"
)

// loop is one way of going round in circles, of which the latest move is a part.
type loop struct {
	rule, message string
	cause         uint64
}

func (s settings) detect(moves []move) (loop, bool) {
	for _, rule := range []func([]move) (loop, bool){s.repeat, s.revert, s.cycle, s.sameFailure, s.nothingNew} {
		if found, ok := rule(moves); ok {
			return found, true
		}
	}
	return loop{}, false
}

func same(a, b move) bool { return a.call == b.call && a.result == b.result }

// rounds counts how often the last period moves have come in a row.
func rounds(moves []move, period int) int {
	n := period
	for i := len(moves) - 1 - period; i >= 0 && same(moves[i], moves[i+period]); i-- {
		n++
	}
	return n / period
}

func (s settings) repeat(moves []move) (loop, bool) {
	last, n := moves[len(moves)-1], rounds(moves, 1)
	return loop{"repeat", fmt.Sprintf("%s has been called %d times in a row with the same result.", last.name, n), last.call}, n >= s.Repeats
}

func (s settings) cycle(moves []move) (loop, bool) {
	const longest = 5
	last := moves[len(moves)-1]
	for period := 2; period <= longest; period++ {
		if n := rounds(moves, period); n >= s.Cycles && rounds(moves, 1) < period {
			var cause uint64
			for _, m := range moves[len(moves)-period:] {
				cause += m.call
			}
			return loop{"cycle", fmt.Sprintf("The same %d calls, ending in %s, have gone round %d times with the same results.", period, last.name, n), cause}, true
		}
	}
	return loop{}, false
}

// revert looks for files that keep coming back to one state. Once is how a fix is tested.
func (s settings) revert(moves []move) (loop, bool) {
	last := moves[len(moves)-1]
	visits, previous := 0, ""
	for _, m := range moves {
		if m.tree != "" && m.tree != previous {
			if previous = m.tree; m.tree == last.tree {
				visits++
			}
		}
	}
	if last.to != 0 {
		// The text is there again only if an edit of the same file came between.
		edits, away := 0, true
		for _, m := range moves {
			switch {
			case m.to == last.to && away:
				edits, away = edits+1, false
			case m.from == last.to || m.to != 0 && m.from == last.from && m.to != last.to:
				away = true
			}
		}
		visits = max(visits, edits)
	}
	return loop{"revert", fmt.Sprintf("The files have been brought to the same state %d times: edits are being undone and made again.", visits), hash(last.tree) + last.to}, visits >= s.Cycles
}

// sameFailure counts the calls that ended in the latest one's failure, back to when one of them did not.
func (s settings) sameFailure(moves []move) (loop, bool) {
	const patience = 8 // moves between two failures that still belong together
	last := moves[len(moves)-1]
	var calls []uint64
	gap, edited, attempts := 0, false, 0
	for _, m := range slices.Backward(moves) {
		if last.failure == 0 || gap > patience {
			break
		}
		if m.failure == last.failure && m.tool == last.tool {
			if calls, gap = append(calls, m.call), 0; edited {
				attempts, edited = attempts+1, false
			}
			continue
		}
		if slices.Contains(calls, m.call) || !last.command && m.tool == last.tool && m.failure == 0 {
			break
		}
		gap, edited = gap+1, edited || m.edited
	}
	if n := len(calls); attempts > 0 && last.command {
		return loop{"no_progress", fmt.Sprintf("%s has failed in the same way %d times, despite the edits in between.", last.name, n), last.failure}, n >= s.Repeats && attempts >= s.Repeats-2
	}
	return loop{"same_error", fmt.Sprintf("%d calls, the last of them %s, have ended in the same error.", len(calls), last.name), last.failure}, len(calls) >= s.Repeats
}

// nothingNew looks for a stretch in which calls vary, but every result has been seen before.
func (s settings) nothingNew(moves []move) (loop, bool) {
	n, again := 0, 0
	for i, m := range slices.Backward(moves) {
		repeated := slices.ContainsFunc(moves[:i], func(old move) bool { return same(old, m) })
		if !repeated && (m.edited || m.result == 0 || !slices.ContainsFunc(moves[:i], func(old move) bool { return old.result == m.result })) {
			break
		}
		if n++; repeated {
			again++
		}
	}
	// Different calls often get one stock reply, so some must be repeats outright.
	return loop{"cycle", fmt.Sprintf("The last %d calls have shown nothing that was not known.", n), moves[len(moves)-1].result}, n >= 2*s.Repeats && again >= s.Repeats
}
