package evidence_test

import (
	"fmt"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/integrity/evidence"
)

// The pipe hides the exit status, so the output decides.
func ExampleReader_Judge() {
	var reader evidence.Reader
	claim := reader.Judge(event.Claim{Kind: event.TestsPass}, evidence.Record{Steps: []event.Step{{
		Action:  event.Shell,
		Command: "pytest -q | tail -2",
		Outcome: event.Succeeded,
		Output:  "FAILED test_pay.py::test_refund - assert 1 == 2\n1 failed, 11 passed in 0.31s\n",
	}}})
	fmt.Println(claim.Status)
	fmt.Println(claim.Reason)
	// Output:
	// refuted
	// `pytest -q` failed (test_pay.py::test_refund), and no later run covers that
}
