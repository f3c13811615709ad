package eval

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/picket/picket/internal/text"
)

// ReadResults reads results from a file of JSON lines.
func ReadResults(file string) ([]Result, error) { return readLines[Result](file) }

// AppendResults adds a report's results to a file of JSON lines.
func AppendResults(file string, r *Report, now time.Time) error {
	rows := slices.Clone(r.Results)
	for i := range rows {
		rows[i].Time, rows[i].Failed = now.UTC().Truncate(time.Second), len(r.Failures) > 0
	}
	return appendLines(file, rows)
}

// Gate adds a failure for each metric that is worse than in the baseline by more than
// tolerance, or is no longer measured in a case that ran. The latest value of a run that
// passed is the one to match, so running again does not get a drop through.
func (r *Report) Gate(baseline []Result, tolerance float64) {
	name := func(m Result) string { return m.Scope + ": " + m.Suite + " " + m.Metric }
	now, ran, done := map[string]float64{}, map[string]bool{}, map[string]bool{}
	for _, m := range r.Results {
		now[name(m)], ran[m.Scope] = m.Value, true
	}
	for _, was := range slices.Backward(baseline) {
		if was.Failed || done[name(was)] || !ran[was.Scope] {
			continue
		}
		done[name(was)] = true
		value, measured := now[name(was)]
		drop := was.Value - value
		if slices.Contains([]string{"dangling_link_count", "orphan_count", "orphan_rate", "component_count"}, was.Metric) {
			drop = -drop // Fewer is better.
		}
		if !measured {
			r.Failures = append(r.Failures, name(was)+" is no longer measured")
		} else if round(drop) > tolerance {
			r.Failures = append(r.Failures, fmt.Sprintf("%s went from %g to %g, past the tolerance of %g", name(was), was.Value, value, tolerance))
		}
	}
}

func readLines[T any](file string) (rows []T, err error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(text.Decode(data), "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		var row T
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, i+1, err)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func appendLines[T any](file string, rows []T) error {
	f, err := os.OpenFile(file, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	var b strings.Builder
	if info, err := f.Stat(); err == nil && info.Size() > 0 {
		last := []byte{0}
		if _, err := f.ReadAt(last, info.Size()-1); err == nil && last[0] != '\n' {
			b.WriteByte('\n') // An editor left the last line unfinished.
		}
	}
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	for _, row := range rows {
		err = errors.Join(err, enc.Encode(row))
	}
	_, writeErr := f.WriteString(b.String())
	return errors.Join(err, writeErr, f.Close())
}
