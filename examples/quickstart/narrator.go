package main

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/picket/picket/dispatch"
)

// narrator prints a line at each turning point of a worker.
func narrator(out io.Writer) func(dispatch.Worker) {
	var mu sync.Mutex
	return func(w dispatch.Worker) {
		var detail string
		switch w.State {
		case dispatch.WorkerReturned:
			detail = w.Note + ": " + w.Findings[0].Message
		case dispatch.WorkerVerified:
			detail = fmt.Sprintf("attempt %d: %s", w.Attempt, w.Report)
		case dispatch.WorkerMerged:
			detail = fmt.Sprintf("into %s as %.7s", w.Target, w.Merge.Commit)
		default:
			return
		}
		mu.Lock()
		defer mu.Unlock()
		fmt.Fprintf(out, "  %-7s %-9s %s\n", w.Name, strings.ToUpper(string(w.State)), detail)
	}
}
