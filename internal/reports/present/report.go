package present

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// Report writes a run's report. For a check or a replay, that is its labels.
func Report(ctx context.Context, out io.Writer, run *runs.Run, style Style) error {
	if style.Format == "html" {
		return writeHTML(ctx, out, run, style)
	}
	s, err := summaryOf(ctx, run, style)
	if err != nil {
		return err
	}
	return write(out, style, s, s.document(style))
}

func summaryOf(ctx context.Context, run *runs.Run, style Style) (*summary, error) {
	db, err := analysis.Open(ctx, run)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	if ranForks(run) >= hugeRun {
		return summariseInLittleMemory(ctx, db, run, style)
	}
	return summarise(newQuerier(ctx, db, run), run, style)
}

func (s *summary) document(style Style) (d document) {
	if s.isLabelled() {
		s.describeLabels(&d)
		s.describeDeclared(&d)
		s.describeReviews(&d)
	} else {
		s.describeResults(&d)
	}
	s.describeMasked(&d)
	s.describeDrift(&d)
	s.describeSlices(&d, style.By)
	return d
}

func (s *summary) describeMasked(d *document) {
	if n := s.Totals.MaskedMatches; n > 0 {
		d.sayf("%s matched under a mask.", plural(n, "call"))
	}
}

func (s *summary) describeResults(d *document) {
	plan := s.run.Plan
	d.add(heading(fmt.Sprintf("%s: %s × %s × %s", s.Scenario, plural(len(plan.Variants), "variant"), plural(plan.Cases, "case"), plural(plan.Trials, "trial"))))
	if shard := plan.Shard; shard != nil {
		d.warnf("This is shard %d/%d alone. `forklab merge` joins %s with the others.", shard.Index, shard.Count, s.run.Dir)
	}
	if s.Hypothesis != "" {
		d.sayf("Hypothesis: %s", s.Hypothesis)
	}
	s.describeScores(d)
	s.describeFailures(d)
	s.describeReplies(d)
	s.describeTraffic(d)
	s.describeUnread(d)
	s.describeNotes(d)
	s.describeVerdicts(d)
	s.describeRanking(d)
	s.describeSettings(d)
	s.describeReviews(d)
	s.describeProtocol(d)
	next := s.describePartings(d)
	if s.run.Calls == "recorded" {
		s.describeMismatches(d)
	}
	d.add(heading("Run " + s.Run))
	s.describeRun(d)
	d.add(command(cmp.Or(s.mendCommand(), next, s.lookCommand())))
}

func (s *summary) isImported() bool { return s.run.Command == "import" }

func (s *summary) describeRun(d *document) {
	if s.isImported() {
		d.sayf("Imported from %s.", s.run.Path)
		return
	}
	parts := []string{plural(s.Totals.LiveCalls, "live call")}
	// Until a run ends, the calls of the forks in flight are in no table.
	if !s.run.Ended() {
		parts[0] = "At least " + parts[0]
	}
	if s.Totals.Spent > 0 {
		spent := dollars(&s.Totals.Spent) + " spent"
		if !s.run.Ended() || s.lostAnswers || slices.ContainsFunc(s.Usage, func(u usageRow) bool { return u.Spent == nil }) {
			spent = "at least " + spent
		}
		parts[0] += ", " + spent
	}
	if s.Reproducibility != "" {
		parts = append(parts, s.Reproducibility)
	}
	if len(s.Labels) > 0 {
		parts = append(parts, "steps against the recording: "+s.labelCounts())
	}
	d.sayf("%s.", strings.Join(parts, "; "))
	// Without a live call, the text is the same each time.
	if s.Totals.LiveCalls > 0 {
		s.describeDurations(d)
	}
	s.describeDeclared(d)
	s.describeAgreement(d)
}

func (s *summary) describeFailures(d *document) {
	if s.Status != runs.Done && !s.stoppedByMiss() {
		d.warnf("The run is %s, so these results are partial: %d of %s finished.", s.Status, s.Totals.Done, plural(s.Totals.Planned, "fork"))
	}
	if n := s.Totals.InBatches; n > 0 && s.Status != runs.Done {
		d.warnf("The provider still has %s in batches, and bills for them; resuming collects the answers.", plural(n, "request"))
	}
	for _, failure := range s.Failures {
		verb := map[string]string{runs.Error: "failed", runs.Stopped: "stopped"}[failure.Status]
		d.warnf("%s %s: %s", plural(failure.Forks, "fork"), verb, shorten(failure.Error, 600))
	}
}

// stoppedByMiss is true of a replay that its labels explain, and that resuming would not take further.
func (s *summary) stoppedByMiss() bool {
	return s.isLabelled() && s.endedAtMisses()
}

// endedAtMisses is true of a run that nothing stopped but calls which had no recorded answer.
func (s *summary) endedAtMisses() bool {
	return s.Status == runs.Stopped && s.run.StopReason == "" && (len(s.Mismatches) > 0 || s.run.Command == "replay")
}

// raisesCap has the flag without which resuming gets no further.
var raisesCap = map[rundata.StopKind]string{rundata.AtCallCap: " --max-calls N", rundata.AtCostCap: " --max-cost USD"}

// mendCommand finishes what a run left undone.
func (s *summary) mendCommand() string {
	switch {
	case s.isImported() || s.Status == runs.Running || s.endedAtMisses():
		return ""
	case s.Status != runs.Done:
		return "forklab resume " + s.Run + raisesCap[rundata.KindOf(s.run.StopKind, s.run.StopReason)]
	case s.Totals.Errored > 0 && !s.isLabelled():
		return "forklab resume " + s.Run + " --retry-errors"
	}
	return ""
}

func (s *summary) lookCommand() string {
	if s.isImported() {
		return "forklab query 'FROM pass_k' --run " + s.Run
	}
	return "forklab show --run " + s.Run
}
