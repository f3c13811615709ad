// Package sqlite opens SQLite files with the settings that many short processes need.
package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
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
	return sql.OpenDB(&file{path: path, dsn: dsn.String(), turn: make(chan struct{}, 1)}), nil
}

// A file is a pool's connector and its driver. Package store finds Turn and Progress by way of the pool.
type file struct {
	path, dsn string
	turn      chan struct{}
}

func (f *file) Driver() driver.Driver { return f }

func (f *file) Connect(context.Context) (driver.Conn, error) { return f.Open(f.dsn) }

func (*file) Open(dsn string) (driver.Conn, error) {
	opened, err := new(sqlite.Driver).Open(dsn)
	if err != nil {
		return nil, err
	}
	return &conn{inner: opened.(inner), statements: map[string]*statement{}}, nil
}

// Turn is full while one of the pool's users writes.
func (f *file) Turn() chan struct{} { return f.turn }

// Progress changes when any process writes to the database. It takes no lock.
func (f *file) Progress() string {
	info, err := os.Stat(f.path + "-wal")
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}
