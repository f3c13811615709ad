package wiki

import "time"

// TrendPoint is a wiki's scores at one time.
type TrendPoint struct {
	Time         time.Time    `json:"time"`
	Health       float64      `json:"health"`
	HermesHealth *float64     `json:"hermes_health,omitempty"`
	Findings     Counts       `json:"findings"`
	Graph        GraphMetrics `json:"graph"`
}

const trendFile = "trend.jsonl"

// Trend returns what each full lint on this machine measured, oldest first.
// A lint that finds just what the last did, on the same day, adds nothing.
func (w *Wiki) Trend() []TrendPoint { return recall[TrendPoint](w, trendFile) }

func (w *Wiki) recordTrend(r *LintReport, g GraphMetrics) {
	m := TrendPoint{w.now().Truncate(time.Second), r.Health, r.HermesHealth, r.Summary, g}
	if trend := w.Trend(); len(trend) > 0 {
		last := trend[len(trend)-1]
		if last.Health == m.Health && last.Findings == m.Findings && last.Graph == m.Graph && last.Time.Format(time.DateOnly) == m.Time.Format(time.DateOnly) {
			return
		}
	}
	remember(w, trendFile, m)
}
