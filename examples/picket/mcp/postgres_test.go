//go:build unix

package mcp_test

import (
	"testing"

	"github.com/picket/picket"
	"github.com/picket/picket/internal/testkit/pgtest"
)

func TestOnPostgres(t *testing.T) {
	server := pgtest.Start(t)
	for name, test := range map[string]func(*testing.T){
		"task": TestATaskFromClaimToReport, "mail": TestMailAndPermission, "check": TestCheckWorkAgreesWithAStop} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(picket.StoreVariable, server.Address(t))
			test(t)
		})
	}
}
