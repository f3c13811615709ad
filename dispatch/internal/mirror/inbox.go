package mirror

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/picket/picket/dispatch/mail"
	"github.com/picket/picket/internal/text"
)

const (
	maxInbox = 64 << 20
	// settled is how long a line may stay unfinished before others are added after it.
	settled = 5 * time.Second
)

func inbox(recipient string) string { return "messages/" + recipient + ".jsonl" }

// Recipients lists those who have an inbox in the folder.
func (f Folder) Recipients() []string {
	entries, _ := os.ReadDir(f.Path("messages"))
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".jsonl"); ok && name != "" {
			names = append(names, name)
		}
	}
	return names
}

// Stamp changes whenever a recipient's inbox does. It is empty if there is none.
func (f Folder) Stamp(recipient string) string {
	info, err := os.Lstat(f.Path(inbox(recipient)))
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

// Sync delivers the lines that agents have added to a recipient's inbox. With export,
// it also adds the messages that the file lacks. It keeps no state of its own, so a
// crash at any point loses and repeats nothing.
func (f Folder) Sync(ctx context.Context, box *mail.Box, recipient string, export bool) error {
	if filepath.Base(recipient) != recipient || !filepath.IsLocal(recipient) {
		return nil
	}
	if f.Stamp(recipient) == "" {
		if stored, err := box.Inbox(ctx, recipient); err != nil || !export || len(stored) == 0 {
			return err
		}
	}
	file, err := f.Append(inbox(recipient))
	if err != nil {
		return err
	}
	defer file.Close()
	lock, err := f.lock(ctx, ".mail.lock")
	if err != nil {
		return err
	}
	defer lock.Close()

	data, info, err := readAll(file, maxInbox)
	if err != nil { // The recipient is told, once a day.
		return errors.Join(err, box.Import(ctx, mail.Message{From: "picket", To: recipient, Type: "error",
			Data: fmt.Appendf(nil, `{"text":%q}`, err), Origin: time.Now().Format(time.DateOnly) + f.key()}))
	}
	stored, err := box.Inbox(ctx, recipient)
	if err != nil {
		return err
	}
	missing, err := f.collect(ctx, box, recipient, Parse(data), stored)
	if !export || len(missing) == 0 {
		return err
	}
	var out bytes.Buffer
	if len(data) > 0 && data[len(data)-1] != '\n' {
		if time.Since(info.ModTime()) < settled {
			return err
		}
		out.WriteByte('\n')
	}
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	for _, m := range missing {
		m.Unread = false
		err = errors.Join(err, enc.Encode(m))
	}
	_, errWrite := file.Write(out.Bytes())
	return errors.Join(err, errWrite)
}

// collect imports the lines that are not copies of stored messages, and returns the
// stored messages that no line stands for.
func (f Folder) collect(ctx context.Context, box *mail.Box, recipient string, lines []Line, stored []mail.Message) ([]mail.Message, error) {
	byID, byOrigin := map[int64]mail.Message{}, map[string]int64{}
	for _, m := range stored {
		byID[m.ID], byOrigin[m.Origin] = m, m.ID
	}
	present, repeats := map[int64]bool{}, map[string]int{}
	var errs []error
	for _, l := range lines {
		if m, ok := byID[l.ID]; ok && m.Time.Equal(l.Time) && m.From == l.From && m.Type == l.Type {
			present[m.ID] = true
			continue
		}
		// The same words twice are two messages.
		repeats[l.raw]++
		origin := fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, f.key(), "\n", repeats[l.raw], "\n", l.raw)))
		if id, ok := byOrigin[origin]; ok {
			present[id] = true
			continue
		}
		m := mail.Message{Time: l.Time, From: l.From, To: recipient, Type: l.Type, Data: l.Data, Origin: origin}
		if err := box.Import(ctx, m); err != nil && !errors.Is(err, mail.ErrInvalid) {
			errs = append(errs, err)
		}
	}
	var missing []mail.Message
	for _, m := range stored {
		if !present[m.ID] {
			missing = append(missing, m)
		}
	}
	return missing, errors.Join(errs...)
}

// key tells the mirrors of one repository apart, and stays the same if that is moved.
func (f Folder) key() string {
	if info, err := os.Lstat(filepath.Join(string(f), ".git")); err == nil && info.IsDir() {
		return ""
	}
	return filepath.Base(string(f))
}

// Line is a message in an inbox.
type Line struct {
	ID         int64
	Time       time.Time
	From, Type string
	Data       json.RawMessage
	raw        string
}

// Parse returns the messages in an inbox. It passes over what it cannot read, and
// finds a message that follows a half-written one on the same line.
func Parse(data []byte) []Line {
	const maxTries = 32 // on one line, which keeps the work linear
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		data = []byte(text.Decode(data))
	}
	data = []byte(strings.NewReplacer("\n ", " ", "\n\t", " ", "\n}", "}").Replace(string(data))) // jq indents a message over many lines.
	var lines []Line
	for rest := range bytes.Lines(data) {
		for tries := 0; tries < maxTries; {
			start := bytes.IndexByte(rest, '{')
			if start < 0 {
				break
			}
			l, size := parseObject(rest[start:])
			if l.raw != "" {
				lines = append(lines, l)
			} else {
				tries++
			}
			rest = rest[start+size:]
		}
	}
	return lines
}

// parseObject reads the message that s starts with, if it does, and says how much of s is spent.
func parseObject(s []byte) (Line, int) {
	var raw json.RawMessage
	if json.NewDecoder(bytes.NewReader(s[:min(len(s), 2*mail.MaxSize)])).Decode(&raw) != nil {
		return Line{}, 1
	}
	var fields struct {
		ID, TS     any
		From, Type string
		Data       json.RawMessage
	}
	if json.Unmarshal(raw, &fields) != nil || fields.From == "" || fields.Type == "" {
		return Line{}, len(raw)
	}
	l := Line{From: fields.From, Type: fields.Type, Data: json.RawMessage(cmp.Or(string(fields.Data), "{}")), raw: string(raw)}
	if id, ok := fields.ID.(float64); ok {
		l.ID = int64(id)
	}
	if ts, ok := fields.TS.(string); ok {
		// A time that cannot be read, or stored, is the time of delivery.
		if t, ok := text.Time(ts); ok && time.Unix(0, t.UnixNano()).Equal(t) {
			l.Time = t
		}
	}
	return l, len(raw)
}
