// Package e2e holds the tests that run the built runner inside the real agent clients.
package e2e
