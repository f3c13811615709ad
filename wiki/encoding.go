package wiki

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const bom = "\ufeff"

// decode returns a file as UTF-8 text, with its byte order mark and its LF or CRLF line ends.
// It reads UTF-16, takes a byte that is not UTF-8 for Windows-1252, and a file of bare CRs as lines.
func decode(data []byte) string {
	s := characters(data)
	if endsInCR(s) {
		return strings.ReplaceAll(s, "\r", "\n")
	}
	return s
}

func endsInCR(s string) bool { return !strings.Contains(s, "\n") && strings.Contains(s, "\r") }

func characters(data []byte) string {
	if wide := utf16Of(data); wide != nil {
		data, _ = wide.NewDecoder().Bytes(data) // It replaces what it cannot read.
	}
	if utf8.Valid(data) {
		return string(data)
	}
	var b strings.Builder
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(data[0])
		}
		b.WriteRune(r)
		data = data[size:]
	}
	return b.String()
}

// utf16Of returns the encoding that data's byte order mark names, or nil.
func utf16Of(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

// encodeLike undoes decode for content that replaces the file old, so that an edit changes only
// what it names. Content that would not read back the same is left as UTF-8.
func encodeLike(old []byte, content string) string {
	encoded := content
	if endsInCR(characters(old)) {
		encoded = strings.ReplaceAll(encoded, "\n", "\r")
	}
	if wide := utf16Of(old); wide != nil {
		encoded, _ = wide.NewEncoder().String(encoded) // A failure shows below.
	} else if !utf8.Valid(old) {
		encoded = likeLegacy(old, encoded)
	}
	if encoded != content && decode([]byte(encoded)) != content {
		return content
	}
	return encoded
}

// likeLegacy writes content in Windows-1252, if old is wholly in that and content can be.
// Otherwise the lines that old has keep their bytes, and the rest are UTF-8.
func likeLegacy(old []byte, content string) string {
	narrow := charmap.Windows1252.NewEncoder()
	if again, _ := narrow.String(characters(old)); again == string(old) {
		if encoded, err := narrow.String(content); err == nil {
			return encoded
		}
	}
	written := map[string]string{}
	for line := range bytes.SplitSeq(old, []byte("\n")) {
		written[characters(line)] = string(line)
	}
	lines := strings.Split(content, "\n")
	for i, line := range lines {
		if was, ok := written[line]; ok {
			lines[i] = was
		}
	}
	return strings.Join(lines, "\n")
}

// likeEnds gives content CRLF line ends if old has only those and content has none.
func likeEnds(old, content string) string {
	if n := strings.Count(old, "\r\n"); n > 0 && n == strings.Count(old, "\n") && !strings.Contains(content, "\r\n") {
		return strings.ReplaceAll(content, "\n", "\r\n")
	}
	return content
}
