// Package sqlite opens SQLite files with the settings that many short processes need.
package sqlite

import (
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// Open opens the database at path, creating it and its folder if need be.
//
// With a write-ahead log, synchronous=NORMAL loses nothing when a process is killed;
// a power cut can lose the last commits but does not damage the file. The busy
// time-out is short because it ignores contexts; package store does the long waiting.
func Open(path string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	dsn := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "_pragma=busy_timeout(100)&_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)&_txlock=immediate",
	}
	return sql.OpenDB(connector{dsn.String()}), nil
}
