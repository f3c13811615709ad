package picket

import "github.com/picket/picket/internal/self"

// Version returns the version of Picket that this program was built with, or "(devel)".
func Version() string { return self.Version() }
