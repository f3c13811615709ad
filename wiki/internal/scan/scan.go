// Package scan lists a wiki's files and notices changes to them. Every answer waits
// for a scan, so it asks the system for as little as it can, and in parallel.
package scan

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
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
	root   *os.Root
	open   chan struct{} // Bounds the folders that are open at once.
	wg     sync.WaitGroup
	mu     sync.Mutex
	chunks [][]File
	failed map[string]error
}

// Walk lists the files under root. It follows no link to a folder, and none that leaves the root.
func Walk(root *os.Root, rules Rules) (Listing, error) {
	w := &walker{Rules: rules, root: root, open: make(chan struct{}, 4), failed: map[string]error{}}
	l := Listing{Taken: time.Now(), Skipped: w.failed}
	w.dir("")
	w.wg.Wait()
	n := 0
	for _, chunk := range w.chunks {
		n += len(chunk)
	}
	l.Files = make([]File, 0, n)
	for _, chunk := range w.chunks {
		l.Files = append(l.Files, chunk...)
	}
	return l, w.failed[""]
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
	w.open <- struct{}{}
	defer func() { <-w.open }()
	// A folder opened through the Root would stat every entry as it lists it.
	dir, err := os.Open(filepath.Join(w.root.Name(), prefix))
	if err != nil {
		w.fail(prefix, err)
		return
	}
	defer dir.Close()
	var examining sync.WaitGroup
	defer examining.Wait()
	for {
		entries, err := dir.ReadDir(256)
		if err != nil {
			if err != io.EOF {
				w.fail(prefix, err)
			}
			return
		}
		examining.Go(func() { w.examine(dir, prefix, entries) })
	}
}

func (w *walker) examine(dir *os.File, prefix string, entries []fs.DirEntry) {
	files, fd := make([]File, 0, len(entries)), dir.Fd()
	for _, e := range entries {
		if e.Name()[0] == '.' {
			continue
		}
		f := File{Path: prefix + e.Name()}
		if e.IsDir() {
			if w.Enter(f.Path) {
				w.wg.Go(func() { w.dir(f.Path + "/") })
			}
			continue
		}
		var err error
		if !e.Type().IsRegular() {
			err = w.plainFile(f.Path)
		}
		if f.Page = w.Page(f.Path); f.Page && err == nil {
			f.Stamp, f.Changed, err = stamp(dir, fd, e.Name())
		}
		if err == nil {
			files = append(files, f)
		} else if f.Page {
			w.fail(f.Path, err)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.chunks = append(w.chunks, files)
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

// Mix folds values into one whose every bit depends on them all.
func Mix(values ...int64) int64 {
	var h uint64
	for _, v := range values {
		h = (h ^ uint64(v)) * 0x9e3779b97f4a7c15
		h ^= h >> 29
	}
	return int64(h)
}
