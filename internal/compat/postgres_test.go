//go:build unix

package compat

import (
	"net/url"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/internal/testkit/pgtest"
)

// database returns the address of a new server's public schema.
func database(t *testing.T) string {
	address, err := url.Parse(pgtest.Start(t).Address(t))
	require.NoError(t, err)
	address.RawQuery = "sslmode=disable"
	return address.String()
}

// The dump is of the release's stored workspace, copied to PostgreSQL.
func recordDatabase(t *testing.T, dir string) {
	address := database(t)
	unpack(t, dir).sh("picket store copy '" + address + "'")
	dump := output(t, exec.Command(testkit.Program(t, "pg_dump"), "--no-owner", "--no-acl", "--inserts", "--exclude-schema=test*", address))
	write(t, dir, "postgres.sql.gz", regexp.MustCompile(`(?m)^\\(un)?restrict .*\n`).ReplaceAll(dump, nil)) // Only psql reads those.
}

func checkDatabase(t *testing.T, dir string) {
	address := database(t)
	_, err := pgtest.Connect(t, address).Exec(string(read(t, dir, "postgres.sql.gz")))
	require.NoError(t, err)
	w := unpack(t, dir)
	w.env = []string{"PICKET_STORE=" + address}
	w.sh("rm .git/picket/state.db*; picket ledger checkpoint")
	w.requireWhole(dir)
}
