package wiki

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/picket/picket/wiki/source"
)

// firstSeenFile keeps the hashes of Hermes snapshots that nothing records, as in a fresh clone.
const firstSeenFile = "first-seen.jsonl"

// checkSnapshots reports the snapshots that are gone or have changed.
func (l *linter) checkSnapshots() {
	w, recorded := l.w, l.citer.sources().byPath
	for name, src := range recorded {
		if !w.exists(name) {
			l.add(Finding{Rule: "cross_consistency", Path: name, Message: "the snapshot of " + cmp.Or(src.Origin, name) + " is gone; restore it"})
		}
	}
	seen := map[string]string{}
	for _, src := range recall[Source](w, firstSeenFile) {
		seen[src.Path] = src.SHA256
	}
	var fresh []Source
	for _, name := range l.cat.others {
		if strings.HasPrefix(name, w.dialect.rawDir()+"inbox/") {
			if info, err := w.root.Stat(name); err == nil && info.Size() > source.MaxSize {
				l.add(Finding{Rule: "oversized_inbox_item", Path: name, Message: tooLarge(name, source.MaxSize).Error()})
			}
		}
		if !w.dialect.IsSnapshot(name) {
			continue
		}
		data, err := readIn(w.root, name, source.MaxSize+MaxPageSize)
		if err != nil {
			continue // Large media is not hashed.
		}
		intact := true
		switch want, front := cmp.Or(recorded[name].SHA256, seen[name]), rawFront(name, data); {
		case want != "":
			intact = hashes(data, want)
		case w.dialect == LLMWiki && len(front.Get("sha256")) == 64:
			body := data[front.End:]
			intact = slices.ContainsFunc([][]byte{body, bytes.TrimLeft(body, "\r\n"), data[front.End-1:], bytes.TrimSpace(body)},
				func(b []byte) bool { return hashes(b, front.Get("sha256")) })
		case w.dialect == Hermes:
			fresh = append(fresh, Source{Path: name, SHA256: snapshotHash(data)})
		}
		if !intact {
			l.add(Finding{Rule: "raw_snapshot_mutation", Path: name, Message: "the snapshot has changed since it was taken; restore it, and ingest the new text as a new version"})
		}
	}
	remember(w, firstSeenFile, fresh...)
}
