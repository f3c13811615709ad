//go:build !unix

package git

import "syscall"

func ownSession() *syscall.SysProcAttr { return nil }
