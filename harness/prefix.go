package harness

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/forklab/forklab/internal/minds/steering"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/mask"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/recorder"
	"github.com/forklab/forklab/scenarios"
)

// stragglerWait is how long a new call waits for those of the prefix that ran beside the first live one.
const stragglerWait = 5 * time.Second

// repeated is the stored fork that a run's forks repeat. It serves its answers to each variant, up to that one's cut.
type repeated struct {
	*steering.Source
	ignored mask.Ignored
	// journal is nil in a replay, which has the answers in its own.
	journal *rundata.Log
	served  map[servedCall]bool
}

type servedCall struct {
	variant, scope, hash string
	n                    int
}

func (r *runner) openSource() (err error) {
	s := r.plan.Scenario
	if s.Source == nil {
		return nil
	}
	r.source = newRepeated(s)
	if r.options.Calls == Recorded {
		return nil
	}
	if r.source.journal, err = r.open(s.Source.Dir); err != nil {
		return fmt.Errorf("the run that this one branches from cannot be read: %w", err)
	}
	r.sources = slices.Insert(r.sources, 0, dispatch.Source(r.source))
	return nil
}

func newRepeated(s *scenarios.Scenario) *repeated {
	r := &repeated{Source: s.Source, ignored: s.Ignore, served: map[servedCall]bool{}}
	for _, v := range s.Variants {
		for _, call := range s.Source.Before(*v.Branch) {
			r.served[servedCall{v.Name, call.Scope, call.Hash, call.N}] = true
		}
	}
	return r
}

func (r *repeated) Answer(key tape.Key) (tape.Answer, bool, error) {
	isMain := slices.Contains([]string{scopeMind, scopeJudge, scopeUser, tape.ToolScope}, key.Scope)
	if isMain && !r.served[servedCall{key.Variant, key.Scope, key.Hash, key.N}] {
		return tape.Answer{}, false, nil
	}
	// A warm-up's answers and a tool's listings belong to no variant and no trial.
	if key.Variant != "" {
		key.Trial = r.Trial
		key.Variant = r.Variant
	}
	if !r.journal.Has(key) {
		key.Variant = ""
	}
	return r.journal.Answer(key)
}

// prefix holds one fork to the calls that it must repeat. The nil one holds it to nothing.
type prefix struct {
	source *repeated
	cut    steering.Cut
	// calls counts the mind's calls before the cut.
	calls int
	// repeated is closed when they have all been made.
	repeated chan struct{}

	mutex   sync.Mutex
	awaited map[int]steering.Call
	// hasLeft says that the mind may have had an answer that the source did not.
	hasLeft bool
	// madeCut says that the call at the cut was answered.
	madeCut bool
}

func newPrefix(source *repeated, cut steering.Cut) *prefix {
	p := &prefix{source: source, cut: cut, awaited: map[int]steering.Call{}, repeated: make(chan struct{})}
	for _, call := range source.Before(cut) {
		if call.Number > 0 {
			p.awaited[call.Number] = call
		}
	}
	p.calls = len(p.awaited)
	if p.calls == 0 {
		close(p.repeated)
	}
	return p
}

func (p *prefix) made(number int) {
	if p == nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if number > p.calls {
		p.madeCut = p.madeCut || number == p.cut.Call
		return
	}
	delete(p.awaited, number)
	if len(p.awaited) == 0 {
		close(p.repeated)
	}
}

var errUnanswered = errors.New("this call got no answer in the run that is being repeated")

// allowLive decides on a request that is not of the prefix, and which has one of some hashes.
// It may go on once the prefix is whole, or at once if the source made it too: it then runs beside the rest.
func (p *prefix) allowLive(ctx context.Context, asked tape.Request, hashes []string) error {
	if p == nil {
		return nil
	}
	isLike := func(call steering.Call) bool { return slices.Contains(hashes, call.Hash) }
	before := p.source.Before(p.cut)
	like := filter(p.source.Calls, isLike)
	if slices.ContainsFunc(before, isLike) && !slices.ContainsFunc(like, func(call steering.Call) bool { return call.N > 0 }) {
		return errUnanswered
	}
	isLater := len(like) > len(filter(before, isLike))
	p.mutex.Lock()
	hasLeft := p.hasLeft
	isWhole := len(p.awaited) == 0
	p.hasLeft = hasLeft || isLater
	p.mutex.Unlock()
	switch {
	case p.cut.Call > 0 && (isWhole || isLater):
		return nil
	case !hasLeft:
		return p.miss(&asked)
	}
	select {
	case <-p.repeated:
		return nil
	case <-time.After(stragglerWait):
		return p.miss(nil)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// allowUse is allowLive for a declared tool, whose recorded uses the source finds by itself.
func (p *prefix) allowUse(ctx context.Context, asked tape.Request) error {
	isLike := func(call steering.Call) bool { return call.Hash == asked.Hash && call.N > 0 }
	if p == nil || slices.ContainsFunc(p.source.Calls, isLike) {
		return nil
	}
	return p.allowLive(ctx, asked, nil)
}

// replyTo returns the user's reply for the call at the cut.
func (p *prefix) replyTo(number int) *steering.Reply {
	if p == nil || number != p.cut.Call {
		return nil
	}
	return p.cut.Reply
}

// checkStep refuses a step that left out a call of the prefix, or that ended before the cut and not as it had.
func (p *prefix) checkStep(step rundata.Step) error {
	if p == nil {
		return nil
	}
	p.mutex.Lock()
	awaited := slices.Collect(maps.Values(p.awaited))
	isReplyLeft := p.cut.Reply != nil && !p.madeCut
	p.mutex.Unlock()
	if slices.ContainsFunc(awaited, func(call steering.Call) bool { return call.Step <= step.Step }) {
		return p.miss(nil)
	}
	if isReplyLeft && !p.source.Repeats(step.Step, p.cut) {
		return notRepeated("the mind did not make call %d, which the reply is for", p.cut.Call)
	}
	if digest, has := p.source.Digests[step.Step]; has && digest != step.Digest && p.source.Repeats(step.Step, p.cut) {
		return notRepeated("step %d had the same answers, but its reply, events or state differ", step.Step)
	}
	return nil
}

// miss says which call did not come, and how the request that came instead differs from it.
func (p *prefix) miss(asked *tape.Request) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.awaited) == 0 {
		return notRepeated("the mind made a call that it did not make then")
	}
	call := p.awaited[slices.Min(slices.Collect(maps.Keys(p.awaited)))]
	if asked == nil || p.source.journal == nil {
		return notRepeated("the mind did not make call %d", call.Number)
	}
	was, err := p.source.journal.Request(call.Hash)
	if err != nil {
		return err
	}
	differences := dispatch.AsMatched(was, p.source.ignored).Diff(dispatch.AsMatched(*asked, p.source.ignored))
	if len(differences) == 0 {
		return notRepeated("call %d went to the model %q, and now to %q", call.Number, was.Model, asked.Model)
	}
	first := excerpt(differences[0])
	const form = "call %d differs at %s, which was %q and is now %q; if that is noise, run the scenario again with `ignore` or a mask for it"
	return notRepeated(form, call.Number, first.Path, first.Was, first.Now)
}

func notRepeated(format string, args ...any) error {
	return &recorder.Failure{Type: recorder.Missed, Stops: true, Message: "the fork does not repeat: " + fmt.Sprintf(format, args...)}
}
