package main

import "github.com/picket/picket/integrity/transcript"

func (a *app) openTranscript(name string) (*transcript.Reader, error) {
	if name == "-" {
		return transcript.New(a.stdin), nil
	}
	return transcript.Open(a.path(name))
}
