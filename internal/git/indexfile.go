package git

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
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

// A plainIndex is the usual kind of index: version 2, with SHA-1, in one piece, with no conflict,
// and with no entry whose edits git overlooks. See gitformat-index(5).
type plainIndex struct {
	entries []byte
	trees   []byte // the extension in which git remembers the folders' trees
}

// The parts of an entry, by offset.
const modeAt, objectAt, flagsAt, pathAt = 24, 40, 60, 62

// maxPath is the longest path whose length an entry can tell.
const maxPath = 0xffe

// readPlain reports false for any other kind of index, which is left to git.
func readPlain(data []byte) (ix plainIndex, ok bool) {
	const header = 12
	if len(data) < header+sha1.Size || string(data[:8]) != "DIRC\x00\x00\x00\x02" {
		return ix, false
	}
	body := data[header : len(data)-sha1.Size]
	rest := body
	for range binary.BigEndian.Uint32(data[8:]) {
		if len(rest) < pathAt {
			return ix, false
		}
		// With no flag set, the flags are the path's length.
		length := int(binary.BigEndian.Uint16(rest[flagsAt:]))
		if length > maxPath || length != bytes.IndexByte(rest[pathAt:], 0) || entrySize(length) > len(rest) {
			return ix, false
		}
		rest = rest[entrySize(length):]
	}
	ix.entries = body[:len(body)-len(rest)]
	// An extension that git may ignore has a capital. The one for a split index has not.
	for len(rest) >= 8 && 'A' <= rest[0] && rest[0] <= 'Z' {
		size := uint64(binary.BigEndian.Uint32(rest[4:]))
		if size > uint64(len(rest)-8) {
			break
		}
		if string(rest[:4]) == "TREE" {
			ix.trees = rest[8 : 8+size]
		}
		rest = rest[8+size:]
	}
	return ix, len(rest) == 0
}

func entrySize(pathLength int) int { return (pathAt + pathLength + 8) &^ 7 }

// next returns the path of the first entry, if it is in a folder.
func (ix *plainIndex) next(folder string) (path []byte, ok bool) {
	if len(ix.entries) == 0 {
		return nil, false
	}
	path = ix.entries[pathAt:][:binary.BigEndian.Uint16(ix.entries[flagsAt:])]
	return path, len(path) > len(folder) && string(path[:len(folder)]) == folder
}

// take removes the first entry, whose path is given.
func (ix *plainIndex) take(path []byte) (mode uint32, object []byte) {
	entry := ix.entries
	ix.entries = entry[entrySize(len(path)):]
	return binary.BigEndian.Uint32(entry[modeAt:]), entry[objectAt:flagsAt]
}

// remembered returns the trees that are still right, by folder: "/" is the top, and "/a/b/" one under it.
func (ix *plainIndex) remembered() map[string][]byte {
	known, rest := map[string][]byte{}, ix.trees
	var read func(parent string) bool
	read = func(parent string) bool {
		name, after, _ := bytes.Cut(rest, []byte{0})
		counts, after, _ := bytes.Cut(after, []byte("\n"))
		files, folders, _ := bytes.Cut(counts, []byte(" "))
		folder, outdated := parent+string(name)+"/", bytes.HasPrefix(files, []byte("-"))
		n, err := strconv.Atoi(string(folders))
		if err != nil || len(folder) > maxPath || !outdated && len(after) < sha1.Size {
			return false
		}
		if rest = after; !outdated {
			known[folder], rest = after[:sha1.Size], after[sha1.Size:]
		}
		for range n {
			if !read(folder) {
				return false
			}
		}
		return true
	}
	if !read("") {
		return nil
	}
	return known
}
