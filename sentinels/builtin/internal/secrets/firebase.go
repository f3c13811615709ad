package secrets

import (
	"context"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/pluginsdk"
)

// forFirebase reports whether the Google API key on a line is a Firebase app's, which is shipped to every user.
func forFirebase(ctx context.Context, p *pluginsdk.Pass, file string, line event.Line, key string) bool {
	if slices.Contains([]string{"google-services.json", "GoogleService-Info.plist"}, path.Base(file)) {
		return true
	}
	before, _, _ := strings.Cut(strings.ToLower(line.Text), strings.ToLower(key))
	names := strings.FieldsFunc(before, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) })
	if len(names) == 0 {
		return false
	}
	if name := names[len(names)-1]; name != "apikey" {
		return strings.Contains(name, "firebase")
	}
	// Other clients of Google's have an apiKey too, and the keys beside it may not be new.
	const reach = 6
	data, _ := p.File(ctx, pluginsdk.After, file) // What cannot be read shows no Firebase.
	lines := strings.Split(text.Decode(data), "\n")
	end := min(len(lines), line.Number+reach)
	return text.Has(strings.Join(lines[max(0, end-2*reach-1):end], "\n"), "authDomain", "messagingSenderId", "storageBucket", "firebaseConfig", "FirebaseOptions")
}
