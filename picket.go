// Package picket checks what coding agents claim to have done.
package picket
