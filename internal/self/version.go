package self

import "runtime/debug"

// Module is the path of Picket's module.
const Module = "github.com/picket/picket"

// Version returns the version of [Module] in the running program. It is "(devel)" if
// that has none, or was replaced by a folder or a fork.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == Module && m.Version != "" && m.Replace == nil {
				return m.Version
			}
		}
	}
	return "(devel)"
}
