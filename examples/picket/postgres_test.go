//go:build unix

package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/picket/picket/internal/testkit/pgtest"
)

func TestMovingToPostgres(t *testing.T) {
	t.Parallel()
	address, params := pgtest.Start(t).Address(t), scriptParams(t, []string{"testdata/postgres.txtar"}, "")
	setUp := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("URL", address)
		env.Setenv("PASSWORD", pgtest.Password)
		return setUp(env)
	}
	testscript.Run(t, params)
}
