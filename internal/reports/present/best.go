package present

import (
	"cmp"
	"fmt"
	"slices"
)

// fewUnfinished is the largest share of unfinished forks at which a variant is still ranked and plotted.
const fewUnfinished = 0.05

// mostRanked is how many variants a sentence of the ranking names.
const mostRanked = 16

// ranking sets every variant against the one with the highest score. Holm's correction covers
// all pairs, so a verdict of `comparisons` holds although that variant was picked by its score.
type ranking struct {
	Highest string `json:"highest"`
	// IsBest says that it is better than every other.
	IsBest bool `json:"is_best"`
	// Tied were tested against it, and not found worse.
	Tied  []string `json:"tied,omitempty"`
	Worse []string `json:"worse,omitempty"`
	// Unfinished lack too many forks to be placed, and Untested have no test against it.
	Unfinished []string `json:"unfinished,omitempty"`
	Untested   []string `json:"untested,omitempty"`
}

// isPatchy is true where the forks that finished may well be unlike the rest.
func (r scoreRow) isPatchy() bool { return float64(r.Errored) > fewUnfinished*float64(r.Planned) }

// overallScores has each variant's row of the metric `score`.
func (s *summary) overallScores() []scoreRow { return s.Scores[:len(s.PassRates)] }

// rank gives nil for two variants, whose verdict says it all, and for the forks of a search.
// So it does for a run that stops once it is decided, whose means are over different cases.
func (s *summary) rank() *ranking {
	rows := s.overallScores()
	candidates := slices.DeleteFunc(slices.Clone(rows), func(r scoreRow) bool { return r.Mean == nil || r.isPatchy() })
	if len(rows) < 3 || len(candidates) == 0 || s.run.Plan.Sequence != nil || s.run.Command == "blame" || s.run.Command == "why" {
		return nil
	}
	top := slices.MaxFunc(candidates, func(a, b scoreRow) int { return cmp.Compare(roughly(*a.Mean), roughly(*b.Mean)) })
	r := &ranking{Highest: top.Variant}
	for _, row := range rows {
		if row.Variant == top.Variant {
			continue
		}
		isTested, isWorse := s.against(top, row)
		couldOvertake := row.AtMost == nil || *row.AtMost >= *top.Mean
		switch {
		case row.isPatchy() && (!isWorse || couldOvertake):
			r.Unfinished = append(r.Unfinished, row.Variant)
		case !isTested:
			r.Untested = append(r.Untested, row.Variant)
		case isWorse:
			r.Worse = append(r.Worse, row.Variant)
		default:
			r.Tied = append(r.Tied, row.Variant)
		}
	}
	r.IsBest = len(r.Worse) == len(rows)-1
	return r
}

// against says whether another variant has a verdict against the highest, and whether that is `worse`.
func (s *summary) against(top, other scoreRow) (isTested, isWorse bool) {
	if !s.isSample() {
		return other.Mean != nil, other.Mean != nil && roughly(*other.Mean) < roughly(*top.Mean)
	}
	for _, c := range s.Comparisons {
		isTested := c.Verdict != "" && (c.Verdict != inconclusive || c.PHolm != nil)
		switch {
		case c.Metric != "score":
		case c.A == top.Variant && c.B == other.Variant:
			return isTested, c.Verdict == "worse"
		case c.B == top.Variant && c.A == other.Variant:
			return isTested, c.Verdict == "better"
		}
	}
	return false, false
}

func (s *summary) describeRanking(d *document) {
	r := s.Ranking
	if r == nil {
		return
	}
	scores := map[string]scoreRow{}
	for _, row := range s.overallScores() {
		scores[row.Variant] = row
	}
	top := scores[r.Highest]
	figure := percent(top.Mean)
	if top.Errored > 0 {
		figure += ", " + top.share() + " scored"
	}
	if r.IsBest {
		d.sayf("Best by score: %s (%s), which is better than each of the other %d.", r.Highest, figure, len(r.Worse))
		return
	}
	text := fmt.Sprintf("Highest score: %s (%s).", r.Highest, figure)
	switch {
	case r.Tied != nil && s.isSample():
		text += fmt.Sprintf(" Tied with it, in that the test does not find them worse: %s.", listSome(r.Tied, mostRanked))
	case r.Tied != nil:
		text += fmt.Sprintf(" Tied with it: %s.", listSome(r.Tied, mostRanked))
	}
	if r.Untested != nil {
		text += fmt.Sprintf(" Not tested against it: %s.", listSome(r.Untested, mostRanked))
	}
	if r.Worse != nil {
		text += fmt.Sprintf(" It is better than %s.", plural(len(r.Worse), "other"))
	}
	var unfinished []string
	for _, name := range r.Unfinished {
		unfinished = append(unfinished, fmt.Sprintf("%s (%s scored)", name, scores[name].share()))
	}
	if unfinished != nil {
		text += fmt.Sprintf(" Not ranked, for unfinished forks: %s.", listSome(unfinished, mostRanked))
	}
	d.add(paragraph(text))
}
