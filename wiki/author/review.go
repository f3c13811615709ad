package author

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/wiki/claim"
	"github.com/picket/picket/wiki/model"
)

// Score is the review of one section.
type Score struct {
	Section string `json:"section"`
	Words   int    `json:"words"`
	// Supported is the share of its claims that are. Quality, also from 0 to 1, is the reviewer's, if there is one.
	Supported float64  `json:"supported"`
	Quality   *float64 `json:"quality,omitempty"`
	Feedback  []string `json:"feedback"`
	// Rerun names the passes at fault.
	Rerun []string `json:"rerun"`
	// Question is what more research should ask.
	Question string `json:"question,omitempty"`
}

func (s *Score) fault(pass, format string, args ...any) {
	if s.Feedback = append(s.Feedback, fmt.Sprintf(format, args...)); !slices.Contains(s.Rerun, pass) {
		s.Rerun = append(s.Rerun, pass)
	}
}

// review scores each section. ask says whether the verifier's verdicts have been paid for.
func (j *Job) review(ctx context.Context, ask bool) (err error) {
	if j.Audit, err = j.audit(ctx, ask); err != nil {
		return err
	}
	doc, statements, err := j.statements()
	if err != nil {
		return err
	}
	var headings []string
	for _, s := range statements {
		headings = append(headings, s.heading)
	}
	headings = slices.Compact(headings)
	for _, s := range j.Outline { // One whose every sentence was rejected is not on the page.
		if !slices.ContainsFunc(headings, func(h string) bool { return strings.EqualFold(h, s.Heading) }) {
			headings = append(headings, s.Heading)
		}
	}
	unlinked := j.unlinked(doc, statements)
	j.Scores = nil
	for _, heading := range headings {
		score, sentences := Score{Section: heading, Feedback: []string{}, Rerun: []string{}}, []string{}
		for i, s := range statements {
			if !strings.EqualFold(s.heading, heading) {
				continue
			}
			c := j.Audit.Claims[i]
			sentences, score.Words, score.Supported = append(sentences, s.text), score.Words+wordCount(s.text), score.Supported+float64(btoi(c.Verdict == claim.Supported))
			if c.Flagged || c.Verdict.Fails() {
				score.fault("C1", "%q is not backed by the evidence; state only what is, or leave it out.", text.Clip(s.text, 200))
			}
			if k := slices.IndexFunc(unlinked, func(m mention) bool { return s.Holds(m.Start) }); k >= 0 {
				score.fault("C3", "%q has a page, and is not linked.", doc.Slice(unlinked[k].Span))
			}
		}
		if score.Supported /= float64(max(1, len(sentences))); len(sentences) == 0 {
			score.fault("C1", "No sentence held to the evidence; keep its numbers, dates and names exactly.")
		} else if err := j.judgeSection(ctx, &score, sentences); err != nil {
			return err
		}
		j.Scores = append(j.Scores, score)
	}
	return nil
}

func (j *Job) judgeSection(ctx context.Context, score *Score, sentences []string) error {
	const passing = 7
	var answer struct {
		Score              *float64
		Feedback, Question string
	}
	data := map[string]any{"topic": j.Topic, "heading": score.Section, "text": strings.Join(sentences, " ")}
	if s := j.section(score.Section); s != nil {
		data["target_words"], data["evidence"] = s.Words, pick(j.Evidence, s.Evidence...)
	}
	ok, err := j.Ask(ctx, Reviewer, model.Question{Data: data, Task: `Task: review. Score the section from 0 to 10, where 7 is fit to publish. If it lacks something that the evidence lacks too, give a question to research.
Answer: {"score": 7, "feedback": "...", "question": "or empty"}`}, &answer)
	if !ok || answer.Score == nil {
		return err
	}
	if score.Quality = new(math.Max(0, math.Min(10, *answer.Score)) / 10); *answer.Score < passing {
		if score.fault("C1", "%s", text.Clip(answer.Feedback, 1000)); answer.Question != "" {
			score.Question, score.Rerun = text.Clip(answer.Question, 300), append(score.Rerun, "R2")
		}
	}
	return nil
}

func (j *Job) section(heading string) *Section {
	if i := slices.IndexFunc(j.Outline, func(s Section) bool { return strings.EqualFold(s.Heading, heading) }); i >= 0 {
		return &j.Outline[i]
	}
	return nil
}

// reopen marks the outline's sections that the review faulted, and returns the passes to run again.
func (j *Job) reopen() (passes []string) {
	for _, score := range j.Scores {
		s := j.section(score.Section)
		for _, pass := range score.Rerun {
			if pass == "C3" {
				passes = append(passes, pass)
			} else if s != nil && j.has(Writer) { // Quoting again would give the same.
				s.Written, s.Feedback = false, strings.Join(score.Feedback, " ")
				passes = append(passes, pass, "C2", "C3")
			}
		}
	}
	if len(passes) > 0 {
		passes = append(passes, "V1", "V2", "V3")
	}
	return passes
}

// researchFeedback asks the review's questions of the wiki's sources, each for its own section.
func (j *Job) researchFeedback(ctx context.Context) error {
	pool, err := j.sources.passages(ctx, j.Topic)
	if err != nil {
		return err
	}
	for _, score := range j.Scores {
		if s := j.section(score.Section); s != nil && score.Question != "" {
			found, err := j.inquire(ctx, j.Topic, score.Question, pool)
			if err != nil {
				return err
			}
			j.addEvidence(found...)
			for _, e := range found {
				s.Evidence = append(s.Evidence, e.ID)
			}
		}
	}
	return nil
}
