package scan

import (
	"bytes"
	"encoding/binary"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// next reads some more of a folder's entries, with one allocation where os.ReadDir makes two for each.
func (r *reader) next(dir *os.File, prefix string) error {
	const lengthAt, typeAt, nameAt, shortest = 16, 18, 19, 24 // In struct linux_dirent64.
	if r.raw == nil {
		r.raw = make([]byte, 8<<10)
	}
	n, err := unix.Getdents(int(dir.Fd()), r.raw)
	for err == unix.EINTR { //nolint:errorlint // System calls return a bare Errno.
		n, err = unix.Getdents(int(dir.Fd()), r.raw)
	}
	if err != nil {
		return err
	} else if n == 0 {
		return io.EOF
	}
	var paths strings.Builder
	paths.Grow((n + n/shortest*len(prefix)) / 2)
	r.entries = r.entries[:0]
	for raw := r.raw[:n]; len(raw) > 0; raw = raw[binary.NativeEndian.Uint16(raw[lengthAt:]):] {
		start := paths.Len()
		paths.WriteString(prefix)
		paths.Write(raw[nameAt : nameAt+bytes.IndexByte(raw[nameAt:], 0)])
		e := entry{paths.String()[start:], fs.ModeIrregular}
		switch raw[typeAt] {
		case unix.DT_REG:
			e.mode = 0
		case unix.DT_DIR:
			e.mode = fs.ModeDir
		case unix.DT_UNKNOWN: // Some file systems do not say.
			if info, err := os.Lstat(filepath.Join(dir.Name(), e.path[len(prefix):])); err == nil {
				e.mode = info.Mode().Type()
			}
		}
		r.entries = append(r.entries, e)
	}
	return nil
}
