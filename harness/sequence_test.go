package harness_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
)

const untilDecided = loneModel + `
cases: cases.csv
stimuli: [{say: "{{id}}", expect: [{contains: right}]}]
variants: {base: {}, far: {models: {m: {model: far}}}, near: {models: {m: {model: near}}}}
`

// bySkill has the baseline right in 1 of 10 cases, near in 5 and far in all.
func bySkill(r mockmodel.Request) string {
	skill := map[string]byte{"id": '0', "near": '4', "far": '9'}[r.Body.Get("model").Str]
	if text := r.LastText(); text[len(text)-1] <= skill {
		return "right"
	}
	return "wrong"
}

func (s *study) writeTopics(cases int) {
	table := "id,topic,cluster\n"
	for i := range cases {
		table += fmt.Sprintf("%d,t%d,c%[1]d\n", i, i%3)
	}
	s.write("cases.csv", table)
}

func TestAStudyStopsAtOneCaseHoweverItRuns(t *testing.T) {
	t.Parallel()
	for name, more := range map[string]string{
		"plain":  "",
		"trials": "trials: 2",
		"setups": "setup: {cases: [{id: t0}, {id: t1}, {id: t2}], key: topic, stimuli: [{say: 'about {{id}}'}]}",
	} {
		t.Run(name, func(t *testing.T) {
			var interrupt atomic.Pointer[context.CancelFunc]
			s := newStudy(t, mockmodel.Say(func(r mockmodel.Request) string {
				if cancel := interrupt.Load(); cancel != nil && r.Number%37 == 0 {
					(*cancel)()
				}
				return bySkill(r)
			}))
			s.writeTopics(300)
			scenario := untilDecided + more
			options := harness.Options{UntilDecided: true, Jobs: 1, Calls: harness.Live}
			first := s.record(scenario, options)
			standings := first.Plan.Sequence.Variants
			base, far, near := standings[0], standings[1], standings[2]
			s.want("verdicts", far.Verdict+" "+near.Verdict, "better better")
			if far.Released >= near.Released || base.Released != near.Released || first.Plan.Cases > 60 {
				t.Errorf("released: %+v", standings)
			}
			forks := base.Released + far.Released + near.Released
			s.want("the run", []any{first.Status, first.Totals.Planned, first.Totals.Done}, []any{runs.Done, forks, forks})
			setups := 0
			if name == "setups" {
				setups = 9
			}
			s.wantUpstream(forks + setups)

			options.Jobs = 32
			s.want("with 32 jobs", s.run(scenario, options).Plan.Sequence, first.Plan.Sequence)

			ctx, cancel := context.WithCancel(t.Context())
			interrupt.Store(&cancel)
			run := s.collect(s.Lab.Run(ctx, s.load(scenario), options))
			s.want("the interrupted run", run.Status, runs.Stopped)
			for run.Status != runs.Done {
				ctx, cancel := context.WithCancel(t.Context())
				interrupt.Store(&cancel)
				run = s.collect(s.Resume(ctx, run.Run, harness.ResumeOptions{Jobs: 3}))
			}
			s.want("after interruptions", run.Plan.Sequence, first.Plan.Sequence)
			s.want("its outcome", run.Totals.Outcome, first.Totals.Outcome)

			for _, again := range []result{s.check(scenario), s.collect(s.Replay(t.Context(), first.Run, harness.Options{}))} {
				s.want(again.Command, []any{again.Totals.Label, again.Totals.Outcome, again.Plan.Sequence}, []any{runs.Exact, first.Totals.Outcome, first.Plan.Sequence})
			}
		})
	}
}

func TestTheTrialsOfOneCaseStopToo(t *testing.T) {
	t.Parallel()
	s := newStudy(t, mockmodel.Say(bySkill))
	s.write("cases.csv", "id\n7\n")
	scenario := untilDecided + "trials: 500"
	run := s.record(scenario, harness.Options{UntilDecided: true, Margin: 0.1})
	far, near := run.Plan.Sequence.Variants[1], run.Plan.Sequence.Variants[2]
	s.want("verdicts", far.Verdict+" "+near.Verdict, "better equivalent")
	s.wantUpstream(far.Released + 2*near.Released)
	s.want("check", s.check(scenario).Totals.Outcome, run.Totals.Outcome)
}

func TestACheckOfAnEarlyStopSeesItsCasesChange(t *testing.T) {
	t.Parallel()
	s := newStudy(t, mockmodel.Say(bySkill))
	s.writeTopics(100)
	s.record(untilDecided, harness.Options{UntilDecided: true})
	s.want("a changed prompt", s.check(strings.Replace(untilDecided, `"{{id}}"`, `"q{{id}}"`, 1)).Totals.Label, runs.Approximate)
	s.writeTopics(50)
	s.want("fewer cases", s.check(untilDecided).Totals.Label, runs.Diverged)
	s.writeTopics(200)
	s.want("more cases", s.check(untilDecided).Totals.Label, runs.Approximate)
}
