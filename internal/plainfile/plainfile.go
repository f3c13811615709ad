// Package plainfile reads files whose paths come from outside. It refuses a pipe or
// a device, which could keep the reader waiting, and never reads without a bound.
package plainfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// Open opens a regular file, and returns its size.
func Open(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s is not a regular file", path)
	}
	f, err := os.Open(path)
	return f, info.Size(), err
}

const maxSettings = 4 << 20

// Settings reads a file of settings. One that does not exist is nil.
func Settings(path string) ([]byte, error) {
	f, size, err := Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	if size > maxSettings {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", path, maxSettings>>20)
	}
	return io.ReadAll(io.LimitReader(f, maxSettings))
}

// Head returns up to n bytes from the start of a file, or nothing if it cannot be read.
func Head(path string, n int64) string { return part(path, n, false) }

// Tail is like [Head] for the end.
func Tail(path string, n int64) string { return part(path, n, true) }

func part(path string, n int64, last bool) string {
	f, size, err := Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	data, from := make([]byte, min(n, size)), int64(0)
	if last {
		from = size - int64(len(data))
	}
	read, _ := f.ReadAt(data, from) // What came before an error will do.
	return string(data[:read])
}
