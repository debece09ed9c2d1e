package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/harness/internal/grade"
	"github.com/forklab/forklab/harness/internal/remote"
	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

// equipment is the declared tools of a scenario, and those of its warm-up.
type equipment struct{ own, warmup *toolbox.Box }

func (e equipment) of(phase string) *toolbox.Box {
	if phase == rundata.Warmup {
		return e.warmup
	}
	return e.own
}

// equip also offers the tools to the minds in other processes.
func equip(scenario *scenarios.Scenario, calls *dispatch.Recorder, dir string) (e equipment) {
	secrets := withholdKeys(scenario)
	offer := func(s *scenarios.Scenario) *toolbox.Box {
		box := toolbox.New(s.Tools, dir, slices.Concat(secrets.Keys, secrets.Others), calls.Lister(nil))
		if kind, ok := s.Kind.(interface{ Offer(*toolbox.Box) }); ok {
			kind.Offer(box)
		}
		return box
	}
	if scenario.Warmup != nil {
		e.warmup = offer(scenario.Warmup)
	}
	e.own = offer(scenario)
	return e
}

// useTool is Call for a declared tool. A tool that fails is an answer, and one that gives none is the fork's error.
func (h *host) useTool(ctx context.Context, request minds.Request) (minds.Response, error) {
	f := h.fork
	session := f.tools[request.Role]
	var body []byte
	var err error
	switch {
	case request.Role == toolbox.Functions && h.scope != scopeMind:
		err = errors.New("only a mind's functions are recorded, since a scorer runs again on every replay")
	case session == nil || h.scope != scopeMind:
		err = fmt.Errorf("there is no tool %q here; only a scenario's mind has its `tools`", request.Role)
	case toolbox.IsListing(request.Body):
		body, err = f.box.List(ctx, request.Role, request.Body)
		f.watch.offer(toolbox.Offered(body)...)
	default:
		body, err = h.makeUse(ctx, request, session)
	}
	if err != nil && ctx.Err() == nil {
		h.halt(err)
	}
	return minds.Response{Body: body}, err
}

func (h *host) makeUse(ctx context.Context, request minds.Request, session *toolbox.Session) ([]byte, error) {
	f := h.fork
	use := dispatch.Request{
		Scope: tape.ToolScope, Name: request.Role, Path: toolbox.Path, Body: request.Body, Header: request.Header, Dir: request.Dir,
		Masks: f.class.masks, Ignored: f.class.scenario.Ignore, Tool: session, Private: !session.Stateless(),
	}
	if f.record.Phase != rundata.Main {
		use.Scope = f.record.Phase + "/" + use.Scope
	}
	use.Owners, use.Kin = f.owners()
	use.Recorded = f.isBeforeSource()
	if f.injector != nil {
		used := toolbox.Read(request.Role, request.Body, nil)
		if injection := h.replaceUse(used, used.Name, request.Role); injection != nil {
			return toolbox.Answer(request.Body, injection.Result, injection.Failed), nil
		}
	}
	if f.prefix != nil {
		asked, _ := f.calls.Peek(ctx, use)
		if err := f.prefix.allowUse(ctx, asked); err != nil {
			return nil, err
		}
	}
	result, err := f.calls.Call(ctx, use)
	if result.Hash == "" {
		return nil, err
	}
	result.Reply.Outcome = wire.OK
	h.note(request.Role, use, 0, result, err)
	return result.Body, err
}

// noteDeclared adds the row of the fork's latest call, which is a tool's use.
func (h *host) noteDeclared(call rundata.Call, result dispatch.Result) {
	used := toolbox.Read(call.Model, result.Request.Body, result.Stored)
	h.fork.record.AddDeclared(h.step, used, call.Source, call.N > 0)
}

// noteTraffic reads the tool uses in one of the mind's calls. Most requests need no reading.
func (h *host) noteTraffic(result dispatch.Result) {
	f := h.fork
	if endpoint, _ := apis.At(result.Request.Path); endpoint.Traffic != nil && (f.record.AwaitsResults() || f.watch.wantsOffers()) {
		traffic := endpoint.Traffic(gjson.ParseBytes(result.Request.Body))
		f.record.SeeResults(traffic.Results)
		f.watch.offer(traffic.Offered...)
	}
	f.record.SeeCalls(h.step, result.Reply)
}

// toolWatch finds, over a whole run, the expectations on tools that cannot mean what they seem to. The nil one does not look.
type toolWatch struct {
	// namesTools says that some expectation may.
	namesTools bool

	mutex sync.Mutex
	seen  remote.ToolsSeen
}

func newToolWatch(s *scenarios.Scenario) *toolWatch {
	// A case may list expectations of its own.
	namesTools := len(grade.ToolsNamed(s.Expect)) > 0 || slices.ContainsFunc(s.Stimuli, func(stimulus scenarios.Stimulus) bool {
		return stimulus.Kind == "each" || len(grade.ToolsNamed(stimulus.Expect)) > 0
	})
	return &toolWatch{namesTools: namesTools, seen: remote.NoToolsSeen()}
}

func (w *toolWatch) wantsOffers() bool { return w != nil && w.namesTools }

func (w *toolWatch) offer(names ...string) {
	if !w.wantsOffers() {
		return
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, name := range names {
		w.seen.Known[name] = true
	}
}

// graded is told what a fork's expectations were held against. A mind that called no model was offered nothing that can be seen.
func (w *toolWatch) graded(expectations []scenarios.Expectation, evidence grade.Evidence, calledModels bool) {
	named := grade.ToolsNamed(expectations)
	if w == nil || named == nil && evidence.Uses == nil {
		return
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.seen.BlindJudge = w.seen.BlindJudge || evidence.Uses != nil && grade.HasBlindJudge(expectations)
	for _, use := range evidence.ToolsAskedFor() {
		w.seen.Known[use.Name] = true
		w.seen.Known[cmp.Or(use.Declared, use.Name)] = true
	}
	for _, name := range named {
		w.seen.Named[name] = w.seen.Named[name] || calledModels
	}
}
