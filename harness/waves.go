package harness

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/forklab/forklab/scenarios"
)

// mostInWaves bounds the forks that wait for batches at once, since each keeps its mind in memory. No provider takes more in one.
const mostInWaves = 100_000

// batchedModel names a model with `batch: true` that a job may call, if there is one.
func batchedModel(s *scenarios.Scenario, j *job) string {
	if j.options.Calls == Recorded {
		return ""
	}
	for ; s != nil; s = s.Warmup {
		for _, v := range append(slices.Clip(s.Variants), s.Base) {
			for _, name := range slices.Sorted(maps.Keys(v.Models)) {
				if v.Models[name].Batch && isCalled(s, v, name) {
					return name
				}
			}
		}
	}
	return ""
}

// isCalled is false for a model that is only declared, as in a file that many scenarios share.
func isCalled(s *scenarios.Scenario, v scenarios.Variant, model string) bool {
	steered, _ := plainJSON([]any{v.Switch, v.Switches})
	stimuli := slices.Clone(s.Stimuli)
	if s.Setup != nil {
		stimuli = append(stimuli, s.Setup.Stimuli...)
	}
	name, _ := plainJSON(model)
	return len(v.Models) == 1 || routesTo(v.Roles, model) || bytes.Contains(steered, bytes.TrimSpace(name)) ||
		slices.ContainsFunc(stimuli, func(stimulus scenarios.Stimulus) bool { return routesTo(stimulus.Route, model) })
}

// checkBatches refuses what cannot wait for a batch, before anything is spent.
func checkBatches(p *plan, j *job) error {
	name := batchedModel(p.Scenario, j)
	refuse := func(reason string) error {
		return fmt.Errorf("%s: the model %q has `batch: true`, %s", p.Path, name, reason)
	}
	if name == "" {
		return nil
	}
	if j.options.UntilDecided {
		return refuse("and --until-decided would wait up to a day for each of its rounds; use one or the other")
	}
	for s := p.Scenario; s != nil; s = s.Warmup {
		if len(s.Mind.Command) > 0 || s.Mind.Program != nil {
			return refuse("and a mind that is a program cannot wait up to a day for an answer: its client would time out, and each fork would keep a process; remove `batch`, or use a built-in mind")
		}
		if s.Tools.KeepSessions() {
			return refuse("and each fork would keep its MCP server or session for up to a day while it waits; remove `batch`, or that tool")
		}
	}
	return nil
}

// workInWaves starts every fork that it can, with one job at a time for each that is not waiting. When all wait, their calls go out.
func (r *runner) workInWaves(ctx context.Context) {
	jobs := make(chan struct{}, r.jobs())
	var forks sync.WaitGroup
	defer forks.Wait()
	for ctx.Err() == nil && r.recorder.Halted() == nil {
		t, allWait := r.queue.take()
		if allWait {
			r.recorder.AwaitBatches(ctx)
			continue
		}
		if t == nil {
			return
		}
		s := &seat{queue: r.queue, jobs: jobs}
		s.Resume()
		t.seat = s
		forks.Go(func() {
			t.run(ctx)
			s.leave()
			r.queue.done(t)
		})
	}
}
