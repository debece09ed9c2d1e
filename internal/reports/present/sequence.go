package present

import (
	"fmt"
	"math"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

const equivalent = "equivalent"

// savings is what a run left undone by stopping once it was decided.
type savings struct {
	Margin float64 `json:"margin"`
	// Cases and Forks are what the whole scenario has.
	Cases      int `json:"cases"`
	Forks      int `json:"forks"`
	SavedForks int `json:"saved_forks"`
	// SavedCost takes each variant's other forks to cost what its own did. It is nil where that is unknown.
	SavedCost *float64 `json:"saved_cost"`
}

func (s *summary) savings() *savings {
	sequence := s.run.Plan.Sequence
	if sequence == nil {
		return nil
	}
	each := sequence.Cases * s.run.Plan.Trials
	saved := &savings{Margin: sequence.Margin, Cases: sequence.Cases, Forks: each * len(sequence.Variants)}
	// A run that is cut off may yet need all the rest.
	if s.Status != runs.Done {
		return saved
	}
	saved.SavedForks = saved.Forks - s.Totals.Planned
	costs := map[string]*float64{}
	for _, u := range s.Usage {
		if u.Phase == rundata.Main {
			costs[u.Variant] = u.Cost
		}
	}
	total := 0.0
	for _, standing := range sequence.Variants {
		cost := costs[standing.Variant]
		if cost == nil {
			return saved
		}
		total += *cost * float64(each-standing.Released) / float64(standing.Released)
	}
	saved.SavedCost = &total
	return saved
}

// describeSequence is describeVerdicts for a run that stops once it is decided.
func (s *summary) describeSequence(d *document) {
	d.add(heading("Verdicts, by a test that may be read at any time"))
	for _, c := range s.Comparisons {
		if c.Test == "sequential" {
			d.add(paragraph(s.sequentialSentence(c)))
		}
	}
	s.describeStopping(d)
}

// describeStopping says what stopping saved, and what it means for the figures.
func (s *summary) describeStopping(d *document) {
	if s.Totals.Errored > 0 {
		d.sayf("These intervals hold whatever the failed forks would have scored.")
	}
	if saved := s.Sequence; saved.SavedForks > 0 {
		worth := ""
		if saved.SavedCost != nil && *saved.SavedCost > 0 {
			worth = ", worth about " + dollars(saved.SavedCost)
		}
		d.sayf("Stopping early saved %d of %s (%.0f%%)%s.", saved.SavedForks, plural(saved.Forks, "fork"), math.Floor(100*float64(saved.SavedForks)/float64(saved.Forks)), worth)
		d.sayf("A run that stops early tends to overstate a gap, so go by its interval. Each variant's means are over the cases that it reached.")
	}
	d.sayf("Other intervals and tests need a sample of a fixed size, so --until-decided gives none.")
}

func (s *summary) sequentialSentence(c comparisonRow) string {
	unit, all := "case", s.Sequence.Cases
	if all == 1 {
		unit, all = "trial", s.run.Plan.Trials
	}
	figures := fmt.Sprintf("%s points (95%% interval %s; %d of %s)", points(c.Diff), pointsInterval(c.Lo, c.Hi), c.N, plural(all, unit))
	switch {
	case c.Verdict == equivalent:
		return fmt.Sprintf("%s is equivalent to %s, within %.4g points: %s.", c.B, c.A, 100*s.Sequence.Margin, figures)
	case c.Verdict != inconclusive:
		return fmt.Sprintf("%s is %s than %s: %s.", c.B, c.Verdict, c.A, figures)
	case s.Status != runs.Done || s.isLabelled():
		return fmt.Sprintf("%s against %s is undecided so far: %s.", c.B, c.A, figures)
	}
	return fmt.Sprintf("%s against %s is inconclusive, as the %ss ran out undecided: %s.", c.B, c.A, unit, figures)
}

// Narrowing words the widest interval that is still open, for a display of progress.
func Narrowing(sequence *runs.Sequence) string {
	var widest *runs.Standing
	open := 0
	for i, standing := range sequence.Variants {
		if standing.Lo == nil || standing.Verdict != "" {
			continue
		}
		open++
		if widest == nil || *standing.Hi-*standing.Lo > *widest.Hi-*widest.Lo {
			widest = &sequence.Variants[i]
		}
	}
	if widest == nil {
		return ""
	}
	text := fmt.Sprintf("%s %s points", widest.Variant, pointsInterval(widest.Lo, widest.Hi))
	if open > 1 {
		text += fmt.Sprintf(", %d more undecided", open-1)
	}
	return text
}
