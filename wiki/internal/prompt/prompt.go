// Package prompt reads the files that tell a model what to do, which users may replace.
package prompt

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/picket/picket/internal/text"
)

const maxSize = 256 << 10

// Read returns the file from the user's folder, which may be nil, and else from the built-in one.
func Read(own, builtin fs.FS, name string) (string, error) {
	if own != nil {
		if content, err := read(own, name); !errors.Is(err, fs.ErrNotExist) {
			return content, err
		}
	}
	return read(builtin, name)
}

func read(dir fs.FS, name string) (string, error) {
	f, err := dir.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxSize+1))
	content := text.Decode(data)
	switch {
	case err != nil:
		return "", err
	case len(data) > maxSize:
		return "", fmt.Errorf("%s is over the limit of %d KiB", name, maxSize>>10)
	case strings.TrimSpace(content) == "":
		return "", fmt.Errorf("%s is empty; fill it in, or delete it to use the built-in one", name)
	}
	return content, nil
}
