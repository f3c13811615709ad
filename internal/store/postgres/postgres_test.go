package postgres_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/store/postgres"
	"github.com/picket/picket/internal/testkit/pgtest"
)

func TestPasswordsAreNeverShown(t *testing.T) {
	for address, want := range map[string]string{
		"postgres://me:hunter2@db/x":                         "postgres://me@db/x",
		"postgresql://me:hun@ter2@a:1,b:2/x?sslmode=require": "postgresql://me@a:1,b:2/x?sslmode=require",
		"postgres://db/x?password=hunter2&sslpassword=hun":   "postgres://db/x",
		"postgres:///x?host=/run/pg&pass%77ord=hunter2":      "postgres:///x?host=%2Frun%2Fpg",
		"postgres://me:hunter2@%2Frun%2Fpg:5433/x?user=you":  "postgres://me@/x?host=%2Frun%2Fpg&port=5433&user=you",
		"postgresql://%2Frun%2Fpg":                           "postgresql:///?host=%2Frun%2Fpg",
	} {
		require.Equal(t, want, postgres.Redact(address))
	}
	for _, address := range []string{
		"host=db password=hunter2", "mysql://me:hunter2@db", "me:hunter2@db/x",
		"postgres://me:hunter2", "postgres://me:12/hunter2@db/x", "postgres://me:12?hunter2@db/x", "postgres://me:1#hunter2@db",
		"postgres://me:hunter%zz@db/x", "postgres://me:hunter 2@db/x", "postgres://me:hunter2@db:port/x", "postgres://db?password=a;hunter2",
		"postgres://me:hunter2@db/x?sslmode=sometimes", "postgres://db/x?password=hunter2&connect_timeout=soon",
	} {
		_, err := postgres.Open(address)
		require.Error(t, err, address)
		require.NotContains(t, err.Error()+postgres.Redact(address), "hunter", address)
	}
}

func TestAURLForPostgreSQLsOwnClientConnects(t *testing.T) {
	address, err := url.Parse(pgtest.Start(t).Address(t))
	require.NoError(t, err)
	address.RawQuery += "&keepalives=1&keepalives_idle=30&gssencmode=disable&sslcompression=0&fallback_application_name=mine"
	db, err := postgres.Open(address.String())
	require.NoError(t, err)
	defer db.Close()
	var name string
	require.NoError(t, db.QueryRowContext(t.Context(), "SHOW application_name").Scan(&name))
	require.Equal(t, "mine", name)
}

func FuzzRedact(f *testing.F) {
	f.Add("", "")
	f.Add("12/", "?a=b")
	f.Add("1#", "%zz")
	f.Fuzz(func(t *testing.T, before, after string) {
		if strings.Contains(before, "@") || strings.Contains(after, "hunter2") {
			t.Skip("what follows a whole user and host is not a password")
		}
		address := "postgres://me:" + before + "hunter2" + after + "@db/x"
		require.NotContains(t, postgres.Redact(address), "hunter2")
	})
}
