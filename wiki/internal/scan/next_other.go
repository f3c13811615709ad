//go:build !linux

package scan

import "os"

// next reads some more of a folder's entries.
func (r *reader) next(dir *os.File, prefix string) error {
	found, err := dir.ReadDir(256)
	r.entries = r.entries[:0]
	for _, e := range found {
		r.entries = append(r.entries, entry{prefix + e.Name(), e.Type()})
	}
	return err
}
