package reports

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/terminal"
	"github.com/forklab/forklab/runs"
)

// Report writes a run's report. For a check or a replay, that is its labels.
func Report(ctx context.Context, out io.Writer, run *runs.Run, style Style) error {
	db, err := analysis.Open(ctx, run)
	if err != nil {
		return err
	}
	defer db.Close()
	s, err := summarise(ctx, db, run)
	if err != nil {
		return err
	}
	var d document
	if run.Command == "check" || run.Command == "replay" {
		s.describeLabels(&d)
	} else {
		s.describeResults(&d)
	}
	if n := run.Totals.MaskedMatches; n > 0 {
		d.sayf("%s matched under a mask.", plural(n, "call"))
	}
	return write(out, style, s, d)
}

func (s *summary) describeResults(d *document) {
	plan := s.run.Plan
	d.add(heading(fmt.Sprintf("%s: %s × %s × %s", s.Scenario, plural(len(plan.Variants), "variant"), plural(plan.Cases, "case"), plural(plan.Trials, "trial"))))
	if s.Hypothesis != "" {
		d.sayf("Hypothesis: %s", s.Hypothesis)
	}
	d.add(s.scoreGrid())
	s.describeFailures(d)
	next := s.describePartings(d)
	if s.run.Calls == "recorded" {
		s.describeMismatches(d)
	}
	d.add(heading("Run " + s.Run))
	d.sayf("%s; %s.", plural(s.Totals.LiveCalls, "live call"), s.state())
	d.add(command(next))
}

func (s *summary) state() string {
	if s.Status != runs.Done {
		return s.Status + ", so these results are partial"
	}
	return s.Reproducibility
}

func (s *summary) scoreGrid() grid {
	g := grid{header: []string{"variant", "score", "95% interval", "scored", "errors", "tokens in", "out", "cost", "live", "recorded"}, numeric: 1}
	for _, score := range s.Scores {
		name, u := score.Variant, usageRow{}
		if i := slices.IndexFunc(s.Usage, func(u usageRow) bool { return u.Variant == score.Variant && u.Phase == runs.Main }); i >= 0 {
			u = s.Usage[i]
		}
		if score.Metric != "score" {
			name += " · " + score.Metric
		}
		row := []string{name, percent(score.Mean), interval(score.Lo, score.Hi), fmt.Sprintf("%d/%d", score.Scored, score.Planned), fmt.Sprint(score.Errored)}
		if score.Metric == "score" {
			row = append(row, count(u.inputTokens()), count(u.Output), dollars(u.Cost), fmt.Sprint(u.Live), fmt.Sprint(u.Recorded))
		}
		g.rows = append(g.rows, row)
	}
	return g
}

func (u usageRow) inputTokens() *int64 {
	if u.Input == nil || u.CacheRead == nil || u.CacheWrite == nil {
		return nil
	}
	return new(*u.Input + *u.CacheRead + *u.CacheWrite)
}

func (s *summary) describeFailures(d *document) {
	for _, failure := range s.Failures {
		verb := map[string]string{runs.Error: "failed", runs.Stopped: "stopped"}[failure.Status]
		d.warnf("%s %s: %s", plural(failure.Forks, "fork"), verb, shorten(failure.Error, 600))
	}
}

// describePartings returns the command that looks into what it found.
func (s *summary) describePartings(d *document) (next string) {
	next = "forklab show --run " + s.Run
	for i, p := range s.Partings {
		if p.FirstStep == nil {
			d.add(heading(fmt.Sprintf("%s and %s did not part in %s of forks", p.A, p.B, plural(p.Compared, "pair"))))
			continue
		}
		d.add(heading(fmt.Sprintf("%s and %s parted in %d of %s of forks", p.A, p.B, p.Parted, plural(p.Compared, "pair"))))
		d.sayf("First at step %d, as in case %s, trial %d:", *p.FirstStep, p.Case, p.Trial)
		if d.add(comparison{p.A, p.ReplyA, p.B, p.ReplyB}); i == 0 {
			next = fmt.Sprintf("forklab diff %s %s --case %s --trial %d", terminal.Quote(p.A), terminal.Quote(p.B), terminal.Quote(p.Case), p.Trial)
		}
	}
	return next
}
