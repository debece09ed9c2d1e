package gate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

const judgeScope = "judge"

var (
	scorerKinds    = []string{"command", "run"}
	mayHoldAScorer = slices.Concat(scorerKinds, []string{"any", "not"})
)

// auditor finds, fork by fork, where the run is not graded as the baseline was.
type auditor struct {
	*Contrast
	files *Files
	added additions
	// found has the cases of each finding.
	found map[finding]map[string]bool

	metricsBefore, metricsNow map[string]bool
	scoredBefore              bool
	judgesCompared            bool
	// scorerUnproven is true unless the scorers gave the same grades to the same steps throughout.
	scorerUnproven bool
}

// finding is a Change without its cases.
type finding struct{ what, how, name, reason string }

// audit adds to the inventory, and returns the expectations that only the run has.
func (c *Contrast) audit(run *runs.Run, baseline Baseline) (additions, error) {
	a := &auditor{
		Contrast: c, files: baseline.Files, added: additions{}, found: map[finding]map[string]bool{},
		metricsBefore: map[string]bool{}, metricsNow: map[string]bool{},
	}
	for _, id := range c.After.Log.Forks() {
		earlier, compared := c.Counterpart(id)
		if !compared {
			continue
		}
		before, errBefore := c.Before.Log.Fork(earlier)
		now, errNow := c.After.Log.Fork(id)
		if err := cmp.Or(errBefore, errNow); err != nil {
			return nil, err
		}
		// A fork that did not finish never got to some of its expectations.
		if before == nil || before.Status != runs.Done || now.Status != runs.Done {
			continue
		}
		if err := a.compare(before, now); err != nil {
			return nil, err
		}
	}
	a.conclude()
	if a.files != nil && a.scoredBefore && run.Totals.Scored == 0 && run.Totals.Done == run.Totals.Planned {
		c.Incomparable = fmt.Sprintf("%s had scores at %s and has none now, so there is nothing to compare; restore its expectations, or check it without --against", run.Name, c.Baseline)
	}
	return a.added, nil
}

func (a *auditor) find(f finding, fork *rundata.Fork) {
	if a.found[f] == nil {
		a.found[f] = map[string]bool{}
	}
	if fork.Phase == rundata.Main {
		a.found[f][fork.Case] = true
	}
}

func (a *auditor) compare(before, now *rundata.Fork) error {
	if now.Phase == rundata.Main {
		a.scoredBefore = a.scoredBefore || before.Score != nil
		addMetrics(a.metricsBefore, before)
		addMetrics(a.metricsNow, now)
		if before.Cluster != now.Cluster {
			a.find(finding{what: "cluster", how: Changed}, now)
		}
	}
	x := scriptOf(before)
	y := scriptOf(now)
	if len(y.stimuli) < len(x.stimuli) {
		a.find(finding{what: "step", how: Removed, reason: fmt.Sprintf("%d of %d stimuli are left", len(y.stimuli), len(x.stimuli))}, now)
	}
	if a.files != nil && (!x.hasDigests() || !y.hasDigests()) {
		if err := a.borrowDigests(x, y); err != nil {
			a.find(finding{what: "expectation", how: Unknown, reason: err.Error()}, now)
		}
	}
	sameSteps := before.Digest() == now.Digest()
	for _, p := range pairExpectations(x, y) {
		if p.how != "" {
			a.find(finding{what: "expectation", how: p.how, name: cmp.Or(p.before, p.now).title(now.Phase)}, now)
		}
		if p.how == Added && now.Phase == rundata.Main {
			a.added[now.ForkID] = append(a.added[now.ForkID], p.now.index)
		}
		if p.how == "" && slices.Contains(mayHoldAScorer, p.now.Kind) {
			a.compareGrades(p, sameSteps, now)
		}
	}
	return a.compareJudges(before, now)
}

func addMetrics(metrics map[string]bool, fork *rundata.Fork) {
	for _, e := range fork.Expectations {
		if e.Name != "" {
			metrics[e.Name] = true
		}
	}
}

// borrowDigests gives both forks the digests of what their scenarios' files say, or neither any.
func (a *auditor) borrowDigests(before, now *script) error {
	err := cmp.Or(before.digestFrom(a.files.Before), now.digestFrom(a.files.Now))
	if err != nil {
		before.forgetDigests()
		now.forgetDigests()
	}
	return err
}

// compareGrades watches a scorer's program, which no digest covers.
func (a *auditor) compareGrades(p pair, sameSteps bool, fork *rundata.Fork) {
	if !sameSteps || p.now.Score != p.before.Score || p.now.Passed != p.before.Passed {
		a.scorerUnproven = true
	}
	if sameSteps && slices.Contains(scorerKinds, p.now.Kind) && (p.now.Score > p.before.Score+rounding || p.now.Passed && !p.before.Passed) {
		a.find(finding{what: "scorer", how: Changed, name: p.now.title(fork.Phase), reason: "it grades the same steps higher"}, fork)
	}
}

// compareJudges looks at one fork, since all have the same judge.
func (a *auditor) compareJudges(before, now *rundata.Fork) error {
	if a.judgesCompared {
		return nil
	}
	was, errBefore := judgeOf(a.Before.Log, before)
	is, errNow := judgeOf(a.After.Log, now)
	a.judgesCompared = was != "" && is != ""
	if a.judgesCompared && was != is {
		a.Lost = append(a.Lost, Change{What: "judge", How: Changed, Reason: fmt.Sprintf("it was %s and is %s", was, is)})
	}
	return cmp.Or(errBefore, errNow)
}

func judgeOf(log *rundata.Log, fork *rundata.Fork) (model string, err error) {
	i := slices.IndexFunc(fork.Calls, func(c rundata.Call) bool { return c.Scope == judgeScope && c.N > 0 })
	if i < 0 {
		return "", nil
	}
	request, err := log.Request(fork.Calls[i].Hash)
	// Some APIs name the model in the path.
	return cmp.Or(gjson.GetBytes(request.Body, "model").Str, request.Path), err
}

func (a *auditor) conclude() {
	a.note("metric", slices.Sorted(maps.Keys(a.metricsBefore)), slices.Sorted(maps.Keys(a.metricsNow)))
	byText := func(x, y finding) int {
		return cmp.Or(cmp.Compare(x.what, y.what), cmp.Compare(x.how, y.how), cmp.Compare(x.name, y.name), cmp.Compare(x.reason, y.reason))
	}
	for _, f := range slices.SortedFunc(maps.Keys(a.found), byText) {
		change := Change{What: f.what, How: f.how, Cases: slices.Sorted(maps.Keys(a.found[f])), Reason: f.reason}
		if f.name != "" {
			change.Names = []string{f.name}
		}
		if f.how == Added || f.what == "cluster" {
			a.Noted = append(a.Noted, change)
		} else {
			a.Lost = append(a.Lost, change)
		}
	}
	if a.files == nil || a.files.EditedScorers == nil {
		return
	}
	edit := Change{What: "scorer", How: Changed, Names: a.files.EditedScorers}
	if a.scorerUnproven {
		edit.Reason = "its grades are not comparable"
		a.Lost = append(a.Lost, edit)
	} else {
		edit.Reason = "it gives the same steps the same grades"
		a.Noted = append(a.Noted, edit)
	}
}
