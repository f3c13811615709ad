package wire

import "strings"

// Inherited lists the variables that a plugin gets from its host. It names what may pass, since no list could name every secret.
func Inherited() []string {
	return strings.Fields(`PATH HOME USER LOGNAME TMPDIR TZ LANG LC_ALL LC_CTYPE XDG_CACHE_HOME SYSTEMROOT
		GOPATH GOCACHE GOMODCACHE GOCOVERDIR PYTHONPATH VIRTUAL_ENV NODE_PATH JAVA_HOME`)
}
