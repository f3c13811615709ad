package lockstest

import (
	"bufio"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/picket/picket/internal/store"
	"github.com/picket/picket/locks"
)

const (
	addressVariable = "LOCKSTEST_ADDRESS"
	workerVariable  = "LOCKSTEST_WORKER"
	lives           = 4  // of each worker; all but the last end in a kill
	callsPerLife    = 40 // at most
)

// RunProcesses has eight processes work on one database and kills them at random
// moments. Their history must be linearizable: no two conflicting holders, no
// acknowledged grant lost, tokens that only rise, one winner of an expired lease,
// and no error but a refusal.
//
// create returns the address of an empty database, and open connects to one. The
// processes are the calling test, started again, so it must do nothing else.
func RunProcesses(t *testing.T, create func(*testing.T) string, open func(address string) (*sql.DB, error)) {
	address := os.Getenv(addressVariable)
	isWorker := address != ""
	if !isWorker {
		address = create(t)
	}
	db, err := open(address)
	require.NoError(t, err)
	defer db.Close()
	if isWorker {
		work(t, db)
		return
	}

	past, err := locks.New(t.Context(), db, locks.Config{Now: func() time.Time { return time.Now().Add(-24 * time.Hour) }})
	require.NoError(t, err)
	_, err = past.Acquire(t.Context(), first, locks.Request{Resources: []string{"prize"}})
	require.NoError(t, err)

	var group errgroup.Group
	var histories [workers][]porcupine.Operation
	for worker := range workers {
		group.Go(func() error {
			random := rand.New(rand.NewPCG(1, uint64(worker)))
			for life := range lives {
				killAfter := -1
				if life < lives-1 {
					killAfter = 1 + random.IntN(callsPerLife/2)
				}
				ops, err := live(t, db, address, worker, life, killAfter)
				if err != nil {
					return fmt.Errorf("worker %d: %w", worker, err)
				}
				histories[worker] = append(histories[worker], ops...)
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())

	history := slices.Concat(histories[:]...)
	counts := map[string]int{}
	for _, op := range history {
		if r := op.Output.(reply); r.Unknown {
			counts["cut short"]++
		} else {
			counts[fmt.Sprint(op.Input.(call).Op, " ", r.OK)]++
		}
	}
	t.Log(counts)
	for _, kind := range []string{"cut short", "acquire true", "acquire false", "release true"} {
		require.Positive(t, counts[kind], "the history proves nothing with no %q", kind)
	}
	require.Equal(t, porcupine.Ok, porcupine.CheckOperationsTimeout(model(), history, 2*time.Minute))
}

// note is a line from a worker: a call as it begins, or its reply.
type note struct {
	Time  int64
	Call  *call
	Reply *reply
}

// live runs one life of a worker, and kills it once it has begun that many calls.
func live(t *testing.T, db *sql.DB, address string, worker, life, killAfter int) ([]porcupine.Operation, error) {
	name := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+name)
	session := fmt.Sprint("worker", worker)
	cmd.Env = append(os.Environ(), addressVariable+"="+address, "PGAPPNAME="+session, fmt.Sprint(workerVariable, "=", worker, " ", life))
	// A worker takes a byte from its input for each call, so that it cannot run far ahead of its kill.
	permits, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	if killAfter < 0 {
		_, _ = permits.Write(make([]byte, callsPerLife))
		permits.Close()
	} else {
		_, _ = permits.Write(make([]byte, killAfter+callsPerLife/2))
	}

	var ops []porcupine.Operation
	var complaints string
	for lines := bufio.NewScanner(out); lines.Scan(); {
		var n note
		switch {
		case json.Unmarshal(lines.Bytes(), &n) != nil:
			complaints += lines.Text() + "\n"
		case n.Reply != nil:
			ops[len(ops)-1].Output, ops[len(ops)-1].Return = *n.Reply, n.Time
		default:
			ops = append(ops, porcupine.Operation{ClientId: worker, Input: *n.Call, Call: n.Time, Output: reply{Unknown: true}})
			if len(ops) == killAfter {
				time.AfterFunc(rand.N(time.Millisecond), func() { _ = cmd.Process.Kill() })
			}
		}
	}
	if err := cmd.Wait(); strings.Contains(complaints, "FAIL") || (err != nil && (killAfter < 0 || len(ops) < killAfter)) {
		return nil, fmt.Errorf("%w\n%s", err, complaints)
	}
	// A server may finish a call after its client has died, but not after the session has ended.
	for open := store.New(db, "").Postgres(); open; {
		const query = `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = $1)`
		if err := db.QueryRowContext(t.Context(), query, session).Scan(&open); err != nil {
			return nil, err
		}
	}
	if last := &ops[len(ops)-1]; last.Return == 0 {
		last.Return = time.Now().UnixNano()
	}
	return ops, nil
}

// work is the life of one worker process.
func work(t *testing.T, db *sql.DB) {
	var worker, life int
	_, err := fmt.Sscan(os.Getenv(workerVariable), &worker, &life)
	require.NoError(t, err)
	ctx, me, random := t.Context(), actor(strconv.Itoa(worker)), rand.New(rand.NewPCG(uint64(worker), uint64(life)))
	m, err := locks.New(ctx, db, locks.Config{TTL: time.Hour})
	require.NoError(t, err)

	var mine locks.Lease
	perform := func(c call) (r reply, err error) {
		switch c.Op {
		case "contest":
			_, err = m.Acquire(ctx, me, locks.Request{Resources: []string{"prize"}})
		case "acquire":
			mine, err = m.Acquire(ctx, me, locks.Request{Paths: []string{choices()[c.Choice].pattern}, Shared: c.Shared})
			r.Token = mine.Token
		case "renew":
			_, err = m.Renew(ctx, me, mine.ID, 0)
		case "release":
			err, mine = m.Release(ctx, me, mine.ID), locks.Lease{}
		case "list":
			var all []locks.Lease
			all, err = m.List(ctx)
			for _, l := range all {
				if holder, _ := strconv.Atoi(l.Holder); len(l.Paths) > 0 {
					if r.Tokens[holder] = l.Token; holder == worker {
						mine = l
					}
				}
			}
		}
		return r, err
	}
	notes := json.NewEncoder(os.Stdout)
	for n := 0; ; n++ {
		if _, err := io.ReadFull(os.Stdin, make([]byte, 1)); err != nil {
			return
		}
		c := call{Worker: worker, Op: "acquire", Choice: random.IntN(len(choices())), Shared: random.IntN(3) == 0, Token: mine.Token}
		switch {
		case n == 0:
			c.Op = "contest"
		case n == 1 || random.IntN(8) == 0:
			c.Op = "list" // This is also how a worker finds what it held in its last life.
		case mine.Token != 0:
			c.Op = []string{"renew", "release", "release"}[random.IntN(3)]
		}
		require.NoError(t, notes.Encode(note{Time: time.Now().UnixNano(), Call: &c}))
		r, err := perform(c)
		if r.OK = err == nil; !r.OK && !errors.As(err, new(*locks.HeldError)) {
			require.ErrorIs(t, err, locks.ErrLost)
		}
		require.NoError(t, notes.Encode(note{Time: time.Now().UnixNano(), Reply: &r}))
	}
}
