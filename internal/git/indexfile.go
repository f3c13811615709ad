package git

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
)

// copyIndex returns what it copied. It keeps the modification time, by which git knows
// to distrust entries that were written in the same instant as their files.
func copyIndex(from, to string) ([]byte, error) {
	src, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer src.Close()
	info, err := src.Stat()
	if err != nil {
		return nil, err
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(src, data); err != nil {
		return nil, err
	}
	return data, errors.Join(os.WriteFile(to, data, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// hidesNothing reports whether an index is sure to have no entry whose edits git overlooks,
// which spares asking git. It knows only the usual format: version 2, with SHA-1, in one piece.
// See gitformat-index(5).
func hidesNothing(index []byte) bool {
	const header, fixed, checksum, assumeValid, extended, nameLength = 12, 62, 20, 0x8000, 0x4000, 0xfff
	if len(index) < header+checksum || string(index[:8]) != "DIRC\x00\x00\x00\x02" {
		return false
	}
	rest := index[header : len(index)-checksum]
	for range binary.BigEndian.Uint32(index[8:]) {
		if len(rest) < fixed {
			return false
		}
		flags, name := int(binary.BigEndian.Uint16(rest[fixed-2:])), bytes.IndexByte(rest[fixed:], 0)
		size := (fixed + name + 8) &^ 7
		if flags&(assumeValid|extended) != 0 || name != flags&nameLength || size > len(rest) {
			return false
		}
		rest = rest[size:]
	}
	// An extension that git may ignore has a capital. The one for a split index has not.
	for len(rest) >= 8 && 'A' <= rest[0] && rest[0] <= 'Z' && uint64(binary.BigEndian.Uint32(rest[4:])) <= uint64(len(rest)-8) {
		rest = rest[8+binary.BigEndian.Uint32(rest[4:]):]
	}
	return len(rest) == 0
}
