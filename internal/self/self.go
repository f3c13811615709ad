// Package self knows the running program: its version, and how to start it again in
// another mode, if its main function has said that it can be.
package self

import (
	"fmt"
	"os"
	"strings"
)

// Mode is the one argument with which the program is started again, such as "--picket-resident".
type Mode string

// Offer calls serve and exits if the program was started in mode m. Otherwise it notes that it can be.
//
// The note is in the environment, being a fact about the process that all its workspaces share.
func (m Mode) Offer(serve func()) {
	if len(os.Args) == 2 && os.Args[1] == string(m) {
		serve()
		os.Exit(0)
	}
	if program, err := os.Executable(); err == nil {
		os.Setenv(m.variable(), identify(program))
	}
}

// Command returns the command that starts the program in mode m, or nil if this process has not called [Mode.Offer].
func (m Mode) Command() []string {
	program, err := os.Executable()
	if err != nil || os.Getenv(m.variable()) != identify(program) {
		return nil
	}
	return []string{program, string(m)}
}

func (m Mode) variable() string {
	return "_" + strings.ToUpper(strings.ReplaceAll(strings.TrimLeft(string(m), "-"), "-", "_"))
}

// identify tells this process from its children, which inherit the environment.
func identify(program string) string { return fmt.Sprintf("%d:%s", os.Getpid(), program) }
