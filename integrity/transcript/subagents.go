package transcript

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/picket/picket/internal/plainfile"
	"github.com/picket/picket/internal/text"
)

// subagentLogs finds the logs of the sub-agents of the session whose transcript is at path.
func subagentLogs(path string) []*log {
	dir, own := filepath.Dir(path), head(path)
	paths := jsonLines(filepath.Join(strings.TrimSuffix(path, filepath.Ext(path)), "subagents")) // Claude
	if id := gjson.Get(own, "sessionId").Str; filepath.IsLocal(id) && gjson.Get(own, "projectHash").Exists() {
		paths = append(paths, jsonLines(filepath.Join(dir, id))...) // Gemini
	}
	if id := gjson.Get(own, "payload.id").Str; id != "" { // Codex
		for _, sibling := range jsonLines(dir) {
			// A forked log repeats its parent's calls with no mark on them, so it cannot be merged.
			meta := gjson.Get(head(sibling), "payload")
			if meta.Get("source.subagent.thread_spawn.parent_thread_id").Str == id && meta.Get("id").Str != id && meta.Get("forked_from_id").Str == "" {
				paths = append(paths, sibling)
			}
		}
	}
	var logs []*log
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".jsonl")
		if strings.HasPrefix(name, "agent-acompact") { // a copy of the parent, made to sum it up
			continue
		}
		l := &log{path: path, agent: strings.TrimPrefix(name, "agent-")}
		l.time, _ = text.Time(gjson.Get(head(path), "timestamp").Str) // else it is opened at once
		logs = append(logs, l)
	}
	return logs
}

func jsonLines(dir string) []string {
	entries, _ := os.ReadDir(dir) // most sessions have no such folder
	var paths []string
	for _, entry := range entries {
		if entry.Type().IsRegular() && filepath.Ext(entry.Name()) == ".jsonl" {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

func head(path string) string { return plainfile.Head(path, 16<<10) }

// step reads the record that a sub-agent's log has loaded, and loads the next.
func (l *log) step() {
	if l.records != nil {
		l.parse()
	} else if f, err := os.Open(l.path); err == nil {
		l.file, l.records = f, newRecords(f)
	}
	if l.records == nil || !l.advance() {
		l.end()
		l.close()
	}
}

func (l *log) close() {
	if l.file != nil {
		l.file.Close()
	}
	l.file, l.done = nil, true
}
