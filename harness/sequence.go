package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/forklab/forklab/harness/internal/stopping"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// sequenced is the part of a plan that stops once it is decided.
type sequenced struct {
	*stopping.Study
	first *runs.Sequence
}

// sequence shuffles the plan's cases and fixes its first round, if the job has a stopping rule.
func (p *plan) sequence(j *job) (err error) {
	repeated := j.repeatedSequence()
	switch margin := j.options.Margin; {
	case margin != 0 && !j.options.UntilDecided:
		return errors.New("--margin has no effect without --until-decided; add that, or leave it out")
	case !(margin >= 0 && margin < 1):
		return fmt.Errorf("the margin is %v; use a difference in score between 0 and 1", margin)
	case repeated == nil && !j.options.UntilDecided:
		return nil
	case p.shard != nil && repeated != nil:
		return fmt.Errorf("%s was recorded with --until-decided, which needs all cases in one run; leave out --shard", p.Path)
	case p.shard != nil:
		return errors.New("--until-decided needs all cases in one run, and a shard would decide on its own; leave out --shard, and spread the run over a fleet")
	}
	p.Cases = stopping.Shuffled(p.Cases, p.Seed)
	study, err := stopping.New(p.Scenario)
	if err != nil {
		return err
	}
	p.study = &sequenced{Study: study}
	if repeated != nil {
		p.study.first, err = study.Repeat(repeated)
	} else {
		p.study.first, err = study.Begin(j.options.Margin)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", p.Path, err)
	}
	// A dry run has no scores to stop on, so it counts the most that the run could take.
	if j.rehearsal != nil {
		p.study = nil
	}
	return nil
}

// repeatedSequence is where the recording or run that the job repeats stopped, if it stopped early.
func (j *job) repeatedSequence() *runs.Sequence {
	if j.reference == nil || !repeatsARun(j.command) {
		return nil
	}
	return j.reference.Header.Sequence
}

func repeatsARun(command string) bool { return command == "check" || command == "replay" }

// resumeSequence gives a restored plan its rule. Its cases were stored shuffled.
func (p *plan) resumeSequence(run *runs.Run) error {
	if run.Plan.Sequence == nil {
		return nil
	}
	if len(run.Plan.Sequence.Variants) != len(p.Variants) {
		return fmt.Errorf("the manifest of %s is damaged; restore it, or start again with `--reuse %[1]s`", run.ID)
	}
	study, err := stopping.New(p.Scenario)
	p.study = &sequenced{Study: study}
	return err
}

// see is for each fork that counts in the run.
func (s *sequenced) see(fork *rundata.Fork) {
	if s != nil {
		s.See(fork)
	}
}

// advance judges the released forks if they have all ended, and reports whether it released more.
func (s *sequenced) advance(w *rundata.Writer) (more bool, err error) {
	if !s.HasEnded(w.Plan.Sequence) {
		return false, nil
	}
	sequence := s.Judged(*w.Plan.Sequence)
	if next := s.Next(*sequence); next != nil && !repeatsARun(w.Command) {
		sequence = next
		more = true
	}
	return more, rundata.Release(w, sequence)
}

// runRounds runs each round to its end before the rule looks at it.
func (r *runner) runRounds(ctx context.Context, classes []*class, start origin) error {
	r.setups = map[groupID][]setupEnd{}
	for begun, more := 0, true; more; {
		for _, s := range stretches(r.writer.Plan.Sequence, begun) {
			r.runStretch(ctx, classes, s, start)
			begun = s.to
		}
		if r.part != nil {
			return nil
		}
		r.forgetSetups(begun)
		var err error
		if more, err = r.plan.study.advance(r.writer); err != nil {
			return err
		}
	}
	return nil
}

// stretch is a span of each case × each trial that the same variants take.
type stretch struct {
	from, to int
	variants map[string]bool
}

// stretches divides what is released, from a place on. There are several only in a replay, or in a resumed run.
func stretches(sequence *runs.Sequence, from int) (all []stretch) {
	var ends []int
	for _, standing := range sequence.Variants {
		ends = append(ends, standing.Released)
	}
	slices.Sort(ends)
	for _, to := range ends {
		if to <= from {
			continue
		}
		s := stretch{from, to, map[string]bool{}}
		for _, standing := range sequence.Variants {
			s.variants[standing.Variant] = standing.Released >= to
		}
		all = append(all, s)
		from = to
	}
	return all
}

func (r *runner) runStretch(ctx context.Context, classes []*class, s stretch, start origin) {
	part := *r.plan.Scenario
	part.Cases = part.Cases[s.from/part.Trials : (s.to-1)/part.Trials+1]
	order := newRounds(&part, r.jobs())
	if len(r.plan.Cases) == 1 {
		order.firstTrial = s.from + 1
		order.lastTrial = s.to
	}
	r.runForks(ctx, classesOf(classes, func(v *scenarios.Variant) bool { return s.variants[v.Name] }), order, start)
}

// classesOf keeps some of the variants.
func classesOf(classes []*class, keep func(*scenarios.Variant) bool) (kept []*class) {
	for _, c := range classes {
		part := *c
		part.variants = filter(c.variants, keep)
		part.lane = len(kept)
		if len(part.variants) > 0 {
			kept = append(kept, &part)
		}
	}
	return kept
}

// forgetSetups frees the states that no case past a place will start from.
func (r *runner) forgetSetups(begun int) {
	if len(r.setups) == 0 {
		return
	}
	needed := map[string]bool{}
	for _, c := range r.plan.Cases[begun/r.plan.Trials:] {
		needed[r.plan.Setup.RowOf(c)] = true
	}
	for id := range r.setups {
		if !needed[id.caseID] {
			delete(r.setups, id)
		}
	}
}
