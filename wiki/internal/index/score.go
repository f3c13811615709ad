package index

import "math"

// The ranking is BM25F (Robertson, Zaragoza and Taylor, 2004), with a bonus for query
// words that stand close together (after Rasolofo and Savoy, 2003).
const (
	k1 = 1.2
	b  = 0.75
	// wholeWeight is what a compound word counts for in a page where its parts count already.
	wholeWeight = 0.1
	// nearWeight is what a pair of neighbouring query words counts for, if within window words.
	nearWeight = 0.1
	window     = 5
)

func fieldWeights() [fields]float64 { return [fields]float64{Body: 1, Title: 3, Headings: 2, Tags: 2} }

type scorer struct {
	docs    []doc
	live    float64
	average [fields]float64
}

func score(q Query, lists map[string][]posting, docs []doc) []float64 {
	s, scores := newScorer(docs), make([]float64, len(docs))
	var left, right []int
	for _, term := range q.Terms {
		idf, parts := s.idf(len(lists[term])), q.parts[term]
		for _, p := range lists[term] {
			weight := idf
			if len(parts) > 0 && hasAll(lists, p.doc, parts) {
				weight *= wholeWeight
			}
			var counts [fields]float64
			left = positions(left, p.data)
			for _, at := range left {
				counts[at>>fieldShift&(fields-1)]++
			}
			scores[p.doc] += weight * s.saturate(p.doc, counts)
		}
	}
	for _, pair := range q.pairs {
		first, second := lists[pair[0]], lists[pair[1]]
		weight := nearWeight * s.idf(max(len(first), len(second)))
		for len(first) > 0 && len(second) > 0 {
			switch p, q := first[0], second[0]; {
			case p.doc < q.doc:
				first = first[1:]
			case p.doc > q.doc:
				second = second[1:]
			default:
				left, right = positions(left, p.data), positions(right, q.data)
				scores[p.doc] += weight * s.saturate(p.doc, closeness(left, right))
				first, second = first[1:], second[1:]
			}
		}
	}
	return scores
}

func newScorer(docs []doc) *scorer {
	s := &scorer{docs: docs}
	var having [fields]float64
	for _, d := range docs {
		if d.dead {
			continue
		}
		s.live++
		for f, n := range d.length {
			s.average[f] += float64(n)
			having[f] += float64(min(n, 1))
		}
	}
	for f := range s.average {
		s.average[f] /= max(having[f], 1)
	}
	return s
}

// idf is never negative, so a word that most pages have still counts for a little.
func (s *scorer) idf(pages int) float64 {
	return math.Log1p((s.live - float64(pages) + 0.5) / (float64(pages) + 0.5))
}

func (s *scorer) saturate(doc int, counts [fields]float64) float64 {
	tf := 0.0
	for f, weight := range fieldWeights() {
		if counts[f] > 0 {
			tf += weight * counts[f] / (1 - b + b*float64(s.docs[doc].length[f])/s.average[f])
		}
	}
	return tf * (k1 + 1) / (tf + k1)
}

// closeness counts, by field, how often the two words meet: 1 for side by side and in
// order, and less with distance.
func closeness(left, right []int) (counts [fields]float64) {
	for _, at := range left {
		for len(right) > 1 && right[1] <= at {
			right = right[1:]
		}
		nearest := window + 1
		for _, other := range right[:min(2, len(right))] {
			if other > at {
				nearest = min(nearest, other-at)
			} else if other < at {
				nearest = min(nearest, at-other+1)
			}
		}
		if nearest <= window {
			counts[at>>fieldShift&(fields-1)] += 1 / float64(nearest)
		}
	}
	return counts
}
