// Package temporaltest runs Temporal's development server for a test, on Unix.
package temporaltest
