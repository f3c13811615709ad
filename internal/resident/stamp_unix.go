//go:build unix

package resident

import (
	"io/fs"
	"os"
	"syscall"
)

// Inode tells a file from one that has taken its name.
func Inode(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// Sandbox differs between processes that see other files, processes or networks, as in a container.
func Sandbox() (id string) {
	for _, kind := range []string{"mnt", "pid", "net"} {
		link, _ := os.Readlink("/proc/self/ns/" + kind) // Only Linux has them.
		id += link
	}
	return id
}
