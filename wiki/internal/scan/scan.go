// Package scan lists a wiki's files and notices changes to them. Every answer waits
// for a scan, so it asks the system for as little as it can, and in parallel.
package scan

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"
)

// File is a file under the root.
type File struct {
	Path string // Relative, with slashes.
	// Page says that the file was examined, so that the fields below are set.
	Page  bool
	Stamp int64 // Changes when the file does.
	// Changed is the last change to the file or its attributes, in Unix nanoseconds.
	Changed int64
}

// Settled reports whether a file read after now could not change again and keep its stamp.
// File systems count time in ticks, which on some are seconds long.
func (f File) Settled(now time.Time) bool {
	tick := 20 * time.Millisecond
	if f.Changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return now.Sub(time.Unix(0, f.Changed)).Abs() > tick
}

// Listing is the result of a scan.
type Listing struct {
	Files []File // In no order.
	// Skipped holds the folders that could not be read and the pages that are not plain files inside the root.
	Skipped map[string]error
	Taken   time.Time
}

// Rules say what a scan looks at. Names that start with a dot are always left out.
type Rules struct {
	Enter func(dir string) bool
	Page  func(path string) bool
}

type walker struct {
	Rules
	root *os.Root
	// readers bounds the folders that are open at once, and lends each its buffers.
	readers chan *reader
	wg      sync.WaitGroup

	mu     sync.Mutex
	found  func([]File) // It must copy what it keeps.
	failed map[string]error
}

// reader holds buffers, since fresh memory costs a short process as much as the system calls do.
type reader struct {
	raw     []byte
	entries []entry
	files   []File
}

type entry struct {
	path string
	mode fs.FileMode // Only its type.
}

// Walk lists the files under root. It follows no link to a folder, and none that leaves the root.
func Walk(root *os.Root, rules Rules) (l Listing, err error) {
	l.Taken = time.Now()
	l.Skipped = walk(root, rules, func(files []File) { l.Files = append(l.Files, files...) })
	return l, l.Skipped[""]
}

// Fingerprint is that of the listing that Walk would return.
func Fingerprint(root *os.Root, rules Rules) (int64, error) {
	total := Listing{}.Fingerprint()
	err := walk(root, rules, func(files []File) { total += sum(files) })[""]
	return total, err
}

// Fingerprint sums up the pages, in whatever order they come.
func (l Listing) Fingerprint() int64 { return 1 + sum(l.Files) }

func sum(files []File) (total int64) {
	for _, f := range files {
		if f.Page {
			total += mix(Hash(f.Path), f.Stamp)
		}
	}
	return total
}

func walk(root *os.Root, rules Rules, found func([]File)) map[string]error {
	w := &walker{Rules: rules, root: root, readers: make(chan *reader, min(runtime.GOMAXPROCS(0), 8)), found: found, failed: map[string]error{}}
	for range cap(w.readers) {
		w.readers <- new(reader)
	}
	w.dir("")
	w.wg.Wait()
	return w.failed
}

func (w *walker) fail(path string, err error) {
	if path != "" && errors.Is(err, fs.ErrNotExist) {
		return // It was removed while we looked.
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failed[strings.TrimSuffix(path, "/")] = err
}

func (w *walker) dir(prefix string) {
	r := <-w.readers
	// A folder opened through the Root would stat every entry as it lists it.
	dir, err := os.Open(filepath.Join(w.root.Name(), prefix))
	if err != nil {
		w.fail(prefix, err)
		w.readers <- r
		return
	}
	var helpers sync.WaitGroup
	w.drain(r, dir, prefix, &helpers)
	helpers.Wait()
	dir.Close()
}

// drain examines the rest of a folder, and gives r back. Idle readers help with a large one.
func (w *walker) drain(r *reader, dir *os.File, prefix string, helpers *sync.WaitGroup) {
	defer func() { w.readers <- r }()
	for {
		if err := r.next(dir, prefix); err != nil {
			if err != io.EOF { //nolint:errorlint // It is never wrapped.
				w.fail(prefix, err)
			}
			return
		}
		if len(r.entries) > 32 {
			select {
			case idle := <-w.readers:
				helpers.Go(func() { w.drain(idle, dir, prefix, helpers) })
			default:
			}
		}
		w.examine(r, dir, prefix)
	}
}

func (w *walker) examine(r *reader, dir *os.File, prefix string) {
	r.files = r.files[:0]
	fd := dir.Fd()
	for _, e := range r.entries {
		name := e.path[len(prefix):]
		if name[0] == '.' {
			continue
		}
		if e.mode.IsDir() {
			if w.Enter(e.path) {
				w.wg.Go(func() { w.dir(e.path + "/") })
			}
			continue
		}
		f := File{Path: e.path, Page: w.Page(e.path)}
		var err error
		if !e.mode.IsRegular() {
			err = w.plainFile(f.Path)
		}
		if f.Page && err == nil {
			f.Stamp, f.Changed, err = stamp(dir, fd, name)
		}
		if err == nil {
			r.files = append(r.files, f)
		} else if f.Page {
			w.fail(f.Path, err)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.found(r.files)
}

func (w *walker) plainFile(path string) error {
	info, err := w.root.Stat(path)
	if err != nil {
		return errors.New("it is a symbolic link that leads outside the wiki or nowhere")
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not a plain file")
	}
	return nil
}

// Hash is FNV-1a, without the allocation of hash/fnv.
func Hash(s string) int64 {
	h := uint64(14695981039346656037)
	for i := range len(s) {
		h = (h ^ uint64(s[i])) * 1099511628211
	}
	return mix(int64(h))
}

// mix folds values into one whose every bit depends on them all.
func mix(values ...int64) int64 {
	var h uint64
	for _, v := range values {
		h = (h ^ uint64(v)) * 0x9e3779b97f4a7c15
		h ^= h >> 29
	}
	return int64(h)
}
