// Package proxy records and replays the model calls and tool uses of a program that knows nothing of forklab.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/loopback"
	"github.com/forklab/forklab/internal/recorder/mask"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/recorder"
)

// A program's calls are those of one fork, under a scope of their own.
const (
	scope  = "proxy"
	caseID = "default"
)

// Options configure a Proxy.
type Options struct {
	Recording string
	// Calls is auto, live or recorded.
	Calls string
	// Models is the path of a models file, or empty.
	Models string
	// Tools is the path of a file that declares tools, or empty.
	Tools string
	// RetryErrors sends a tool's use again that an earlier run sent and got no answer to.
	RetryErrors bool
	Masks       []string
	Ignored     mask.Ignored
	// Prune says that Finish will be asked to prune, so the recording is made anew, by today's rules.
	Prune bool
	// Listener is the program's route to the proxy.
	Listener net.Listener
	// EndProgram, if set, is called when the program keeps retrying a call that missed.
	EndProgram func()

	// shared is a server that outlives the proxy, in place of Listener. The recording need not exist then.
	shared *loopback.Server
}

// Proxy serves one run of a program.
type Proxy struct {
	*loopback.Server
	options Options
	models  models
	masks   *mask.Set
	tools   tools

	old   *rundata.Log
	rules *rules.Set
	// pending holds live answers until they are saved in the recording.
	pending  *rundata.Pending
	saved    bool
	recorder *dispatch.Recorder
	fork     *dispatch.Fork
	detach   func()
	giveUp   context.CancelFunc

	mutex sync.Mutex
	tally tally
}

// Start opens the recording and listens. Finish must follow.
func Start(ctx context.Context, options Options) (*Proxy, error) {
	p := &Proxy{options: options, tally: newTally()}
	if err := p.open(); err != nil {
		p.close()
		return nil, err
	}
	ctx, p.giveUp = context.WithCancel(rules.With(ctx, p.rules))
	p.fork = p.recorder.Group(caseID, 1).Fork("")
	p.detach = p.Attach(ctx, p.call)
	return p, nil
}

func (p *Proxy) open() (err error) {
	if p.masks, err = mask.Compile(p.options.Masks...); err != nil {
		return err
	}
	if p.models, err = readModels(p.options.Models); err != nil {
		return err
	}
	if p.tools.specs, err = readTools(p.options.Tools); err != nil {
		return err
	}
	settings := dispatch.Options{Offline: p.options.Calls == recorder.Recorded, RepeatDoubtful: p.options.RetryErrors}
	// Under the lock, no other proxy can replace the recording after it has been read.
	if !settings.Offline {
		if err := p.openPending(); err != nil {
			return err
		}
		settings.Journal = p.pending
	}
	if err := p.openRecording(settings.Offline && p.options.shared == nil); err != nil {
		return err
	}
	if p.options.Calls == "auto" {
		settings.Sources = append(settings.Sources, dispatch.Unsaved{Source: p.pending.Earlier})
	}
	if p.options.Calls != recorder.Live && p.old != nil {
		settings.Sources = append(settings.Sources, p.old)
	}
	// What stays in the recording must replay as it did.
	if p.old != nil && (settings.Offline || !p.options.Prune) {
		p.rules = rules.Of(p.old.Header.Identity)
	}
	if p.recorder, err = dispatch.New(settings); err != nil {
		return err
	}
	p.Server = p.options.shared
	if p.Server == nil {
		p.Server = loopback.Serve(p.options.Listener, slices.Sorted(maps.Keys(p.models))...)
	}
	p.offerTools()
	return nil
}

func (p *Proxy) openRecording(required bool) (err error) {
	path := p.options.Recording
	switch p.old, err = rundata.OpenRecording(path); {
	case errors.Is(err, fs.ErrNotExist) && required:
		return fmt.Errorf("%s does not exist; make it by running once without --calls recorded", path)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && len(p.old.Forks()) > 0:
		return fmt.Errorf("%s is the recording of the scenario %q; give the proxy a file of its own", path, p.old.Header.Scenario)
	}
	return err
}

func (p *Proxy) pendingPath() string { return p.options.Recording + ".pending" }

// openPending also keeps two proxies from writing one recording.
func (p *Proxy) openPending() (err error) {
	impatient, cancel := context.WithCancel(context.Background())
	cancel()
	p.pending, err = rundata.OpenPending(impatient, p.pendingPath(), nil)
	switch {
	case errors.Is(err, rundata.ErrHeld):
		return fmt.Errorf("another forklab proxy is writing %s; wait for it, or give each program its own recording", p.options.Recording)
	case err != nil:
		return fmt.Errorf("%s cannot be written: %w", p.options.Recording, err)
	}
	return nil
}

// Environment returns the environment for the program.
func (p *Proxy) Environment(inherited []string) []string {
	return p.Environ(inherited, p.models.keyVariables(), p.tools.specs.Variables()...)
}

func (p *Proxy) call(ctx context.Context, request loopback.Request) (loopback.Response, error) {
	answer := p.callModel
	if request.Path == toolbox.Path {
		answer = p.useTool
	}
	if request.Path == toolbox.Path && toolbox.IsListing(request.Body) {
		body, err := p.tools.box.List(ctx, request.Role, request.Body)
		return loopback.Response{Body: body}, err
	}
	result, err := answer(ctx, request)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.tally.note(result, err, ctx.Err() != nil, time.Now())
	if p.tally.Stuck && p.options.EndProgram != nil {
		p.options.EndProgram()
	}
	return loopback.Response{Status: result.Status, ContentType: result.ContentType, Body: result.Body}, err
}

func (p *Proxy) callModel(ctx context.Context, request loopback.Request) (_ dispatch.Result, err error) {
	name, model := p.fork.Maker(ctx, request.Path, request.Body)
	if model == nil {
		name, model, err = p.models.route(request)
	}
	if err != nil {
		return dispatch.Result{}, err
	}
	return p.fork.Call(ctx, dispatch.Request{
		Scope: scope, Name: name, Model: model, Path: request.Path, Body: request.Body, Header: request.Header, Stream: request.Stream, Masks: p.masks,
		Ignored: p.options.Ignored, Sole: true,
	})
}

// Finish waits for the calls in flight and writes the recording. With prune,
// and if there were calls and all were answered, it drops the answers that were not asked for.
func (p *Proxy) Finish(prune bool) (summary Summary, err error) {
	p.detach()
	p.giveUp()
	defer p.close()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	summary, err = p.tally.summarise(p.old, p.options.Ignored)
	probes := p.judgeRefusals(&summary)
	summary.OldRules = p.rules.Flaws()
	summary.CaughtUp = p.tools.kit.CaughtUp()
	if p.pending == nil || err != nil {
		return summary, err
	}
	prune = prune && len(summary.Failures)+len(summary.Refusals) == 0 && len(p.tally.used) > 0
	if prune {
		summary.LeftOver = 0
	} else {
		probes = append(probes, p.recordedProbes()...)
	}
	slices.Sort(probes)
	summary.Pruned, err = p.save(slices.Compact(probes), func(key tape.Key) bool { return !prune || p.tally.used[key] })
	if err == nil && !prune {
		summary.InDoubt, err = p.usesInDoubt()
	}
	// Only the pending file remembers a use that is in doubt.
	p.saved = err == nil && summary.InDoubt == nil
	return summary, err
}

func (p *Proxy) close() {
	p.tools.kit.Close()
	if p.Server != nil {
		p.recorder.Close()
	}
	if p.Server != nil && p.options.shared == nil {
		p.Close()
	}
	p.old.Close()
	p.pending.Close(!p.saved)
}
