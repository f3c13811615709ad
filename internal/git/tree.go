package git

import (
	"bytes"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// maxNewTrees is the number of changed folders above which git is the quicker, since it writes no tree that it has.
const maxNewTrees = 16

// writeTree stores the index as a tree. Git would hash and write the whole index once more, so
// the usual case of a plain index and a few changed folders is done here, with the same result.
func (ix index) writeTree(ctx context.Context) (string, error) {
	// The user's own object folder has settings that only git knows.
	if data, err := os.ReadFile(ix.path); err == nil && ix.repo.objects != "" {
		if top, trees, ok := newTrees(data); ok {
			return top, writeLoose(ix.repo.objects, trees)
		}
	}
	tree, err := ix.run(ctx, "", "write-tree")
	return strings.TrimSpace(tree), err
}

// newTrees returns the ID of an index's tree, and by their IDs the objects for the folders that have changed.
func newTrees(data []byte) (top string, trees map[string][]byte, ok bool) {
	ix, ok := readPlain(data)
	if !ok {
		return "", nil, false
	}
	known, trees := ix.remembered(), map[string][]byte{}
	var build func(folder string) []byte
	build = func(folder string) (id []byte) {
		if id, unchanged := known["/"+folder]; unchanged || len(trees) > maxNewTrees {
			for path, ok := ix.next(folder); ok; path, ok = ix.next(folder) {
				ix.take(path)
			}
			return id
		}
		var content []byte
		// The order of an index is also that of a tree.
		for path, ok := ix.next(folder); ok; path, ok = ix.next(folder) {
			if name, _, deeper := bytes.Cut(path[len(folder):], []byte("/")); deeper && len(path) > len(folder)+len(name)+1 {
				content = fmt.Appendf(content, "40000 %s\x00%s", name, build(folder+string(name)+"/"))
			} else {
				mode, object := ix.take(path)
				content = fmt.Appendf(content, "%o %s\x00%s", mode, name, object)
			}
		}
		object := fmt.Appendf(nil, "tree %d\x00%s", len(content), content)
		sum := sha1.Sum(object)
		trees[hex.EncodeToString(sum[:])] = object
		return sum[:]
	}
	top = hex.EncodeToString(build(""))
	return top, trees, len(trees) <= maxNewTrees
}

// writeLoose puts objects in files of their own. One that is there already is written again, which renews its time.
func writeLoose(dir string, objects map[string][]byte) error {
	deflater, _ := zlib.NewWriterLevel(nil, zlib.NoCompression) // A tree is mostly hashes.
	for id, object := range objects {
		folder := filepath.Join(dir, id[:2])
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
		f, err := os.CreateTemp(folder, "tmp_obj_")
		if err != nil {
			return err
		}
		deflater.Reset(f)
		_, err = deflater.Write(object)
		if err = errors.Join(err, deflater.Close(), f.Close()); err == nil {
			err = os.Rename(f.Name(), filepath.Join(folder, id[2:]))
		}
		if err != nil {
			return errors.Join(err, os.Remove(f.Name()))
		}
	}
	return nil
}
