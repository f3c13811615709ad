package lockstest

import (
	"context"
	"errors"
	"time"

	"github.com/picket/picket/locks"
)

type outcome struct {
	lease locks.Lease
	err   error
}

func (s *suite) eventually(f func() bool) {
	s.t.Helper()
	s.Eventually(f, time.Minute, time.Millisecond)
}

func (s *suite) inLine() int {
	line, err := s.m.Waiting(s.ctx)
	s.NoError(err)
	return len(line)
}

// wait returns once the request has taken its place in line.
func (s *suite) wait(ctx context.Context, who actor, r locks.Request) <-chan outcome {
	before, done := s.inLine(), make(chan outcome, 1)
	r.Wait = time.Minute
	go func() {
		l, err := s.m.Acquire(ctx, who, r)
		done <- outcome{l, err}
	}()
	s.eventually(func() bool { return s.inLine() > before })
	return done
}

func (s *suite) served(done <-chan outcome) locks.Lease {
	s.t.Helper()
	o := <-done
	s.NoError(o.err)
	return o.lease
}

func (s *suite) fairness() {
	reading := s.granted(first, shared("src"))
	writer := s.wait(s.ctx, second, exclusive("src/a.go"))
	s.True(s.refused(third, shared("src")).Lease.Waiting, "a reader must not pass a waiting writer")
	s.release(s.granted(third, shared("src/b.go")))
	reader := s.wait(s.ctx, third, shared("src"))

	s.release(reading)
	writing := s.served(writer)
	s.Equal(1, s.inLine())
	s.release(writing)
	s.Greater(s.served(reader).Token, writing.Token)
	s.Zero(s.inLine())
}

func (s *suite) givingUp() {
	s.granted(first, exclusive("src"))
	ctx, cancel := context.WithCancel(s.ctx)
	waiter := s.wait(ctx, second, exclusive("src"))
	cancel()
	s.ErrorIs((<-waiter).err, context.Canceled)
	s.Zero(s.inLine())

	s.refused(second, locks.Request{Paths: []string{"src"}, Wait: 10 * time.Millisecond})
	s.Zero(s.inLine())

	waiter = s.wait(s.ctx, second, exclusive("src"))
	s.clock.Advance(time.Minute)
	s.served(waiter)
}

// frozenWaiter stops a waiter between two of its attempts, which to the others is as if it had died.
func (s *suite) frozenWaiter() {
	thaw, attempts := make(chan struct{}), 0
	s.configure(locks.Config{Authorize: func(_ context.Context, who locks.Actor, _ string, _ ...string) error {
		if who == second {
			if attempts++; attempts > 1 {
				<-thaw
			}
		}
		return nil
	}})
	l := s.granted(first, exclusive("src"))
	waiter := s.wait(s.ctx, second, exclusive("src"))
	s.release(l)
	s.True(s.refused(third, exclusive("src")).Lease.Waiting)
	s.clock.Advance(3 * time.Second)
	l = s.granted(third, exclusive("src"))

	close(thaw)
	s.eventually(func() bool { return s.inLine() == 1 })
	s.release(l)
	s.served(waiter)
}

func (s *suite) deadlocked(who actor, r locks.Request) []string {
	r.Wait = time.Minute
	_, err := s.m.Acquire(s.ctx, who, r)
	var deadlock *locks.DeadlockError
	s.ErrorAs(err, &deadlock)
	return deadlock.Cycle
}

func (s *suite) deadlock() {
	s.granted(first, exclusive("a"))
	b, c := s.granted(second, exclusive("b")), s.granted(third, exclusive("c"))
	firstWaits := s.wait(s.ctx, first, exclusive("b/*"))
	secondWaits := s.wait(s.ctx, second, exclusive("c/*"))
	s.Equal([]string{"third", "first", "second"}, s.deadlocked(third, exclusive("a/*")))
	s.release(c)
	s.served(secondWaits)
	s.release(b)
	s.served(firstWaits)

	// Here the cycle runs through the line itself: "y" is free, but promised.
	x := s.granted(first, exclusive("x"))
	both := s.wait(s.ctx, third, exclusive("x", "y"))
	s.Equal([]string{"first", "third"}, s.deadlocked(first, exclusive("y")))
	s.release(x)
	s.served(both)
}

func (s *suite) upgradeDeadlock() {
	mine, theirs := s.granted(first, shared("a")), s.granted(second, shared("a"))
	upgrade := s.wait(s.ctx, first, exclusive("a"))
	s.Equal([]string{"second", "first"}, s.deadlocked(second, exclusive("a")))
	s.release(theirs)
	s.release(mine)
	s.served(upgrade)
}

// ownLease is one person in two terminals, with someone else in line between them.
func (s *suite) ownLease() {
	l := s.granted(first, exclusive("a"))
	s.refused(first, exclusive("a"))
	other := s.wait(s.ctx, second, exclusive("a"))
	again := s.wait(s.ctx, first, exclusive("a"))
	s.release(l)
	s.release(s.served(other))
	s.served(again)
}

func (s *suite) hold() {
	r := locks.Request{Paths: []string{"src"}, TTL: 300 * time.Millisecond}
	failure := errors.New("the work failed")
	err := s.m.Hold(s.ctx, first, r, func(ctx context.Context, l locks.Lease) error {
		for range 2 {
			s.clock.Advance(r.TTL * 2 / 3)
			s.eventually(func() bool { return s.list()[0].Expires.Equal(s.clock.Now().Add(r.TTL)) })
		}
		s.True(s.clock.Now().After(l.Expires))
		s.NoError(ctx.Err())
		return failure
	})
	s.EqualError(err, failure.Error())
	s.Empty(s.list())

	err = s.m.Hold(s.ctx, first, r, func(ctx context.Context, l locks.Lease) error {
		_, err := s.m.Break(s.ctx, second, l.ID, "")
		s.NoError(err)
		<-ctx.Done()
		s.ErrorIs(context.Cause(ctx), locks.ErrLost)
		return nil
	})
	s.ErrorIs(err, locks.ErrLost)

	s.Panics(func() { _ = s.m.Hold(s.ctx, first, r, func(context.Context, locks.Lease) error { panic("oops") }) })
	s.Empty(s.list())
}
