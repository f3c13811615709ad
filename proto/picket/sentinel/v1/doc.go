// Package sentinelv1 is the code generated from version 1 of the sentinel protocol.
// Sentinels written in Go use package pluginsdk instead.
package sentinelv1
