package text

import "time"

// Time reads a time of RFC 3339, also with a space for its T or no colon in its offset.
// One with no offset could be any time, and is refused.
func Time(s string) (time.Time, bool) {
	const date = len(time.DateOnly)
	if len(s) <= date {
		return time.Time{}, false
	}
	if s[date] == ' ' {
		s = s[:date] + "T" + s[date+1:]
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, s); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}
