package ledger

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/picket/picket/identity"
)

const format = "picket-ledger/1"

// header is the first line of an export. The keys follow, one to a line, and then the entries.
type header struct {
	Format string     `json:"format"`
	Head   Checkpoint `json:"head"`
	// Saved is the checkpoint file's, so that an export does not pass where the store would not.
	Saved Checkpoint `json:"checkpoint"`
}

type keyLine struct {
	Key *identity.Key `json:"key"`
}

// Export writes the ledger as JSON Lines, with the public keys that [VerifyExport] needs.
// It writes what the store holds, sound or not.
func (l *Ledger) Export(ctx context.Context, w io.Writer) error {
	var saved Checkpoint
	if err := l.withCheckpoint(ctx, func(c Checkpoint) error { saved = c; return nil }); err != nil {
		return err
	}
	head, err := l.head(ctx)
	if err != nil {
		return err
	}
	keys, err := l.cfg.Identity.Keys(ctx)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	enc := newEncoder(out)
	err = enc.Encode(header{format, head, saved})
	for i := 0; err == nil && i < len(keys); i++ {
		err = enc.Encode(keyLine{&keys[i]})
	}
	if err != nil {
		return err
	}
	err = l.each(ctx, head.Seq, func(e Entry) error {
		if !json.Valid(e.Data) {
			return &BrokenError{e.Seq, Edited, "its data is not JSON"}
		}
		return enc.Encode(e)
	})
	if err != nil {
		return err
	}
	return out.Flush()
}

// VerifyExport checks what [Ledger.Export] wrote, with no store. An export carries its
// own keys, so to know whose it is, pass a checkpoint or compare [Summary.Root].
func VerifyExport(ctx context.Context, r io.Reader, checkpoints ...Checkpoint) (Summary, error) {
	const maxLine = 2 * maxData
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder())))
	lines.Buffer(nil, maxLine)
	v := verifier{keys: &identity.Keyring{}, pins: append([]Checkpoint{}, checkpoints...)}
	var h header
	var err error
	for n := 1; err == nil && lines.Scan(); n++ {
		switch line := bytes.TrimSpace(lines.Bytes()); {
		case ctx.Err() != nil:
			err = ctx.Err()
		case len(line) == 0:
		case h.Format == format:
			err = v.line(n, line)
		case json.Unmarshal(line, &h) != nil || h.Format != format:
			return Summary{}, fmt.Errorf("this is not an export of a ledger: its first line does not name the format %s", format)
		default:
			v.pins = append(v.pins, h.Head, h.Saved)
		}
	}
	switch {
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		return Summary{}, fmt.Errorf("this is not an export of a ledger: a line is over %d bytes", maxLine)
	case lines.Err() != nil:
		return Summary{}, lines.Err()
	case err == nil && h.Format == "":
		return Summary{}, errors.New("this is not an export of a ledger: it is empty")
	}
	return v.finish(err)
}

func (v *verifier) line(n int, text []byte) error {
	var line struct {
		keyLine
		Entry
	}
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.DisallowUnknownFields() // No hash would cover them.
	if err := dec.Decode(&line); err != nil || dec.InputOffset() != int64(len(text)) {
		return &BrokenError{v.last.Seq + 1, Edited, fmt.Sprintf("line %d is not an entry", n)}
	}
	if line.Key != nil && line.Seq == 0 {
		_ = v.keys.Add(*line.Key) // What a planted key signed then fails to verify.
		return nil
	}
	var data bytes.Buffer
	if json.Compact(&data, line.Data) == nil {
		line.Data = data.Bytes()
	}
	return v.next(line.Entry)
}
