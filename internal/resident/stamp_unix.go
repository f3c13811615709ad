//go:build unix

package resident

import (
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// Inode tells a file from one that has taken its name.
func Inode(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// Sandbox differs between processes that see other files, processes or networks, as in a container,
// or whose children would have other rights, as under Landlock or seccomp.
func Sandbox() (id string) {
	for _, kind := range []string{"mnt", "pid", "net"} {
		link, _ := os.Readlink("/proc/self/ns/" + kind) // Only Linux has them.
		id += link
	}
	status, _ := os.ReadFile("/proc/self/status")
	for line := range strings.Lines(string(status)) {
		switch name, _, _ := strings.Cut(line, ":"); name {
		case "Umask", "Gid", "Groups", "NoNewPrivs", "Seccomp", "Seccomp_filters":
			id += line
		}
	}
	return id
}
