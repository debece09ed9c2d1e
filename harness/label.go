package harness

import (
	"cmp"
	"slices"

	"github.com/forklab/forklab/harness/internal/grade"
	"github.com/forklab/forklab/internal/recorder/mask"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/recorder"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

const digestsDiffer = "the step's reply, events or state differ"

// labeller compares one fork with its entry in a recording or in an earlier run.
type labeller struct {
	reference *rundata.Log
	origins   *origins
	byShape   bool
	firstMiss *tape.Request
	ignored   mask.Ignored
	// isReplay says that the reference is a run, which is repeated offline.
	isReplay bool

	// wasCutOff says that the replayed run had stopped the fork too, at the step lastRecorded.
	wasCutOff    bool
	lastRecorded int
	// isNew says that the reference has no entry for the fork.
	isNew bool
	// sharingChanged says that `independent` is not as it was, and so no call has its recorded key.
	sharingChanged       bool
	recordedSteps        map[int]rundata.Step
	calls, recordedCalls map[int][]rundata.Call
	files, recordedFiles map[string]string
}

func byStep(calls []rundata.Call) map[int][]rundata.Call {
	grouped := make(map[int][]rundata.Call, len(calls))
	for _, call := range calls {
		grouped[call.Step] = append(grouped[call.Step], call)
	}
	return grouped
}

// label labels every step of a fork, and adds the steps that it should have run but did not.
func (l *labeller) label(fork *rundata.Fork, unplayed []scenarios.Stimulus) error {
	if fork.Status == runs.Done && len(unplayed) == 0 && !slices.ContainsFunc(fork.Calls, isMiss) && l.reference.Records(fork) {
		fork.Steps, fork.Label, fork.RecordedScore = slices.Clone(fork.Steps), runs.Exact, fork.Score
		for i := range fork.Steps {
			fork.Steps[i].Label = runs.Exact
		}
		markDrift(fork, fork, l.reference)
		return nil
	}
	recorded, err := l.reference.Fork(fork.ForkID)
	if err != nil {
		return err
	}
	if l.isNew = recorded == nil; l.isNew {
		recorded = &rundata.Fork{}
	}
	markDrift(fork, recorded, l.reference)
	l.files = fork.DigestsOfFiles()
	l.recordedFiles = recorded.DigestsOfFiles()
	l.wasCutOff = l.isReplay && fork.Status == runs.Stopped && (l.isNew || recorded.Status == runs.Stopped)
	fork.NumberAs(recorded)
	l.sharingChanged = recorded.Independent != fork.Independent
	l.calls, l.recordedCalls, l.recordedSteps = byStep(fork.Calls), byStep(recorded.Calls), make(map[int]rundata.Step, len(recorded.Steps))
	for _, step := range recorded.Steps {
		if step.Digest != "" {
			l.recordedSteps[step.Step] = step
			l.lastRecorded = step.Step
		}
	}
	fork.Steps, fork.RecordedScore = l.withAbsentSteps(fork, recorded, unplayed), recorded.Score
	for i := range fork.Steps {
		step := &fork.Steps[i]
		var reason string
		if step.Label == "" {
			step.Label, reason = l.judge(*step)
		}
		fork.Label = rundata.WorseLabel(fork.Label, step.Label)
		if reason != "" && fork.Mismatch == nil {
			if fork.Mismatch, err = l.explain(fork.ForkID, *step, reason); err != nil {
				return err
			}
		}
	}
	// These hold even for a fork without steps, and for one that failed after its last.
	if l.wasCutOff {
		fork.Label = rundata.WorseLabel(fork.Label, runs.NotRun)
	} else if slices.ContainsFunc(fork.Calls, isMiss) {
		fork.Label = rundata.WorseLabel(fork.Label, runs.Approximate)
	}
	if fork.Status != runs.Done && fork.Status != recorded.Status {
		fork.Label = rundata.WorseLabel(fork.Label, runs.NotRun)
	}
	fork.Label = cmp.Or(fork.Label, runs.Exact)
	if err := l.judgeProbes(fork); err != nil {
		return err
	}
	fork.Rescored = fork.Label == runs.Exact && l.reference.Header.Identity[gradersKey] == grade.Version && failsUnchanged(recorded, fork)
	return nil
}

// failsUnchanged is true of a fork that passed, and now fails an expectation which is as it was.
// With the same steps and graders, only something outside the recording can have done that.
func failsUnchanged(recorded, fork *rundata.Fork) bool {
	return recorded.Passed != nil && *recorded.Passed && slices.ContainsFunc(fork.Expectations, func(now rundata.Expectation) bool {
		return !now.Passed && slices.ContainsFunc(recorded.Expectations, func(then rundata.Expectation) bool {
			return then.Digest == now.Digest && then.Step == now.Step
		})
	})
}

// withAbsentSteps returns a copy of the steps, since variants that branched share them.
func (l *labeller) withAbsentSteps(fork, recorded *rundata.Fork, unplayed []scenarios.Stimulus) []rundata.Step {
	steps := slices.Clone(fork.Steps)
	seen, last := make(map[int]bool, len(steps)), 0
	for _, step := range steps {
		seen[step.Step], last = true, step.Step
	}
	finished := fork.Status == runs.Done || fork.Status == rundata.Removed
	for _, s := range unplayed {
		if !seen[s.Step] {
			seen[s.Step] = true
			steps = append(steps, rundata.Step{Step: s.Step, StimulusID: s.ID, Kind: s.Kind, Input: s.Text, Label: runs.NotRun})
		}
	}
	for _, step := range recorded.Steps {
		if seen[step.Step] || step.Digest == "" {
			continue
		}
		absent := rundata.Step{Step: step.Step, StimulusID: step.StimulusID}
		if !finished && step.Step > last {
			absent.Label = runs.NotRun
		}
		steps = append(steps, absent)
	}
	slices.SortFunc(steps, func(a, b rundata.Step) int { return a.Step - b.Step })
	return steps
}

// isMiss is false for a call that was given up before it was looked for or sent.
func isMiss(call rundata.Call) bool {
	return call.Source != recorder.Recorded && (call.Source != "" || call.Outcome != recorder.Stopped)
}

func (l *labeller) judge(step rundata.Step) (label, reason string) {
	recorded, wasRecorded := l.recordedSteps[step.Step]
	switch {
	case l.endsAsRecorded(step):
		return runs.NotRun, ""
	case slices.ContainsFunc(l.calls[step.Step], isMiss):
		return runs.Approximate, "a call missed the recording"
	case step.Outcome == runs.Stopped:
		return runs.NotRun, ""
	case l.isNew:
		return runs.Diverged, "the recording has no such fork"
	case !wasRecorded:
		return runs.Diverged, "the step was added"
	case step.Digest == "":
		return runs.Diverged, "the step was removed"
	case step.Digest != recorded.Digest && step.Outcome == runs.Error && slices.ContainsFunc(l.calls[step.Step], isRepeatedFailure):
		// Calls that ran beside the failed one may have ended in another order.
		return runs.NotRun, ""
	case step.Digest != recorded.Digest && step.Outcome == runs.Error:
		return runs.Diverged, "the step failed"
	case step.Digest != recorded.Digest:
		return runs.Diverged, digestsDiffer
	case len(l.leftOver(step.Step)) > 0:
		return runs.Diverged, "a recorded call was left over"
	}
	return runs.Exact, ""
}

// endsAsRecorded is true of a step that lacks only what the replayed run was stopped before.
func (l *labeller) endsAsRecorded(step rundata.Step) bool {
	if !l.wasCutOff || step.Step < l.lastRecorded || len(l.leftOver(step.Step)) > 0 {
		return false
	}
	return step.Step > l.lastRecorded || slices.ContainsFunc(l.calls[step.Step], isMiss)
}

func (l *labeller) leftOver(step int) []rundata.Call {
	return filter(l.recordedCalls[step], func(recorded rundata.Call) bool {
		return recorded.N > 0 && !slices.ContainsFunc(l.calls[step], func(made rundata.Call) bool {
			return made.Hash == recorded.Hash && made.N == recorded.N && made.Scope == recorded.Scope
		})
	})
}

// reportRemoved keeps a check from passing when cases, variants or trials have
// dropped out of the scenario unnoticed.
func (j *job) reportRemoved(planned *plan, w *rundata.Writer) error {
	p := planned.audited()
	if j.command != "check" || p == nil || j.reference == nil || j.part != nil {
		return nil
	}
	for _, id := range j.reference.Forks() {
		if p.has(id) || j.earlier.ended[id] || p.filtered && !p.selects(id) {
			continue
		}
		fork := &rundata.Fork{ForkID: id, Status: rundata.Removed}
		if err := (&labeller{reference: j.reference}).label(fork, nil); err != nil {
			return err
		}
		fork.Label, fork.Mismatch = runs.Diverged, &rundata.Mismatch{Label: runs.Diverged, Reason: "the fork is in the recording but no longer in the scenario"}
		if err := w.AppendFork(fork); err != nil {
			return err
		}
	}
	return nil
}
