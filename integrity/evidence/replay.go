package evidence

import "github.com/picket/picket/integrity/event"

// A Replay judges the messages of one session in their order. It remembers the runs that
// it has found, so a message costs about the same however many steps came before it.
// It is not safe for concurrent use.
type Replay struct {
	reader  *Reader
	first   int64 // the Seq of the step that settled starts from
	settled runList
}

// Replay returns a Replay for a new session.
func (r *Reader) Replay() *Replay { return &Replay{reader: r} }

// JudgeAll is like [Reader.JudgeAll]. From one record to the next, Steps may gain
// new steps at the end and lose old ones at the start, but must not change otherwise.
func (p *Replay) JudgeAll(claims []event.Claim, record Record) []event.Claim {
	if steps := record.Steps; len(steps) == 0 {
		p.settled = runList{}
	} else if steps[0].Seq != p.first || len(steps) < p.settled.steps {
		p.first, p.settled = steps[0].Seq, runList{}
	}
	return p.reader.judgeAll(claims, record, &p.settled)
}
