// Package postgres opens a PostgreSQL database by its URL, and keeps the password out of all that it says.
package postgres

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	// connectTimeout leaves a hook time to say that a server does not answer.
	connectTimeout = 3 * time.Second
	// maxConnections is for one process, however many goroutines it has.
	maxConnections = 16
)

// parse quotes nothing in its errors, since any part of a malformed URL may be the password.
func parse(address string) (*url.URL, error) {
	scheme, rest, _ := strings.Cut(address, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return nil, errors.New("a store's address is a URL such as postgres://user@host:5432/database")
	}
	// PostgreSQL takes a socket's folder as a host, with its slashes escaped. Go does not.
	socket := regexp.MustCompile(`^(\w+://(?:[^/?#]*@)?)(%2[Ff][^/?#:@,]*)(?::(\d+))?([/?].*)?$`).FindStringSubmatch(address)
	if socket != nil {
		address = socket[1] + "/" + strings.TrimPrefix(socket[4], "/")
	}
	u, err := url.Parse(address)
	if err == nil && socket != nil {
		u.RawQuery = strings.TrimPrefix(u.RawQuery+"&host="+socket[2], "&")
		if socket[3] != "" {
			u.RawQuery += "&port=" + socket[3]
		}
	}
	if err == nil {
		_, err = url.ParseQuery(u.RawQuery)
	}
	if end := strings.IndexAny(rest, "/?#"); err != nil || end >= 0 && strings.ContainsAny(rest[end:], "@#") {
		return nil, errors.New("the store's URL is malformed; check its port, and write any of @ / ? # % ; or a space in a name or password as %40 %2F %3F %23 %25 %3B %20")
	}
	return u, nil
}

// Check returns an error unless address is a well-formed URL.
func Check(address string) error {
	_, err := parse(address)
	return err
}

// Redact returns address without its passwords.
func Redact(address string) string {
	u, err := parse(address)
	if err != nil {
		return "(a malformed URL)"
	}
	if u.User != nil {
		u.User = url.User(u.User.Username())
	}
	query := u.Query()
	for key := range query {
		if strings.Contains(strings.ToLower(key), "password") {
			query.Del(key)
		}
	}
	u.RawQuery = query.Encode()
	return u.String()
}

// Open returns a pool for address, which connects on first use. The usual PG variables and ~/.pgpass apply.
func Open(address string) (*sql.DB, error) {
	u, err := parse(address)
	if err != nil {
		return nil, err
	}
	cfg, err := pgx.ParseConfig(u.String())
	if err != nil {
		// The driver's error quotes what it was given, so it is asked again without the password.
		if _, err := pgx.ParseConfig(Redact(address)); err != nil {
			return nil, fmt.Errorf("the store's URL: %w", err)
		}
		return nil, errors.New("a password in the store's URL cannot be used")
	}
	if cfg.ConnectTimeout == 0 {
		cfg.ConnectTimeout = connectTimeout
	}
	params := cfg.RuntimeParams
	params["application_name"] = cmp.Or(params["application_name"], params["fallback_application_name"], "picket")
	// The driver would send these hints for PostgreSQL's own client to the server, which refuses them.
	maps.DeleteFunc(params, func(key, value string) bool {
		return strings.HasPrefix(key, "keepalives") || key == "fallback_application_name" || key == "sslcompression" || key == "gssencmode" && value != "require"
	})
	db := stdlib.OpenDB(*cfg)
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	db.SetConnMaxIdleTime(time.Minute)
	return db, nil
}
