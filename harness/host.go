package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/recorder"
)

// The scopes of calls in the main phase.
const (
	scopeMind  = rundata.MindScope
	scopeJudge = "judge"
	scopeUser  = "user"
)

// host is the harness as the mind, the judge or the simulated user sees it during one step.
type host struct {
	fork   *fork
	step   int
	scope  string
	ids    rand.PCG
	random *rand.Rand
	events []rundata.Event

	// mutex guards the fields below, and the fork's calls while the step lasts.
	mutex   sync.Mutex
	ended   bool
	err     error
	answers answers
}

func (f *fork) newHost(step int, scope string) *host {
	h := &host{fork: f, step: step, scope: scope}
	h.ids.Seed(f.seed[0], f.seed[1]+uint64(step)*0x9e3779b97f4a7c15)
	return h
}

func (h *host) Now() time.Time { return h.fork.now }

func (h *host) NewID(prefix string) string { return formatID(prefix, h.ids.Uint64()) }

// Rand has a stream of its own, so one more event does not change what a mind draws.
func (h *host) Rand() *rand.Rand {
	if h.random == nil {
		h.random = rand.New(rand.NewPCG(h.fork.seed[1], h.fork.seed[0]+uint64(h.step)*0x9e3779b97f4a7c15))
	}
	return h.random
}

func (h *host) Emit(event minds.Event) string {
	if len(event.Payload) > 0 && !tree.IsJSON(event.Payload, tree.MaxStoredDepth) {
		h.halt(fmt.Errorf("the payload of the event %q is not JSON, or nests more than %d deep", event.Type, tree.MaxStoredDepth))
		event.Payload = nil
	}
	stored := digestEvent(event)
	stored.ID = h.NewID("event")
	h.events = append(h.events, stored)
	return stored.ID
}

func (h *host) halt(err error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.err = cmp.Or(h.err, err)
}

// end refuses further calls, and returns what must stop the fork whatever the mind made of it.
func (h *host) end() error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.ended = true
	return h.err
}

// route serves the judge and the simulated user from the scenario's own settings.
// The mind is never told of a switch at a call, so that its requests stay as they were.
func (h *host) route(role string) (string, *provider.Model) {
	if h.scope == scopeMind {
		return h.routeAt(role, 0)
	}
	base := h.fork.class.scenario.Base
	name := provider.Route(role, base.Roles, base.Models)
	return name, base.Models[name]
}

func (h *host) Model(role string) (minds.Model, bool) {
	if _, model := h.route(role); model != nil {
		return minds.Model{API: model.API, ID: model.ID}, true
	}
	return minds.Model{}, false
}

func (h *host) keyScope() string {
	switch phase := h.fork.record.Phase; {
	case phase == rundata.Main:
		return h.scope
	case h.scope == scopeMind:
		return phase
	default:
		return phase + "/" + h.scope
	}
}

func (h *host) Call(ctx context.Context, request minds.Request) (minds.Response, error) {
	if request.Path == toolbox.Path {
		return h.useTool(ctx, request)
	}
	name, model := h.routeRequest(ctx, request)
	if model == nil {
		return minds.Response{}, fmt.Errorf("no model serves the role %q; name one in llm_roles", request.Role)
	}
	if h.scope != scopeMind {
		model = h.fork.class.bystanderModel(ctx, name, model)
	}
	if _, routed := h.fork.roles[request.Role]; !routed && apis.Embeds(request.Path) && model.ID != request.Role {
		err := fmt.Errorf("an embedding model needs a role of its own; declare the model, and add `%s: NAME` to llm_roles", request.Role)
		h.halt(err)
		return minds.Response{}, err
	}
	call := dispatch.Request{
		Scope: h.keyScope(), Name: name, Model: model,
		Path: request.Path, Body: request.Body, Header: request.Header, Stream: request.Stream, Dir: request.Dir,
	}
	// The judge and the simulated user see what differs between forks, so nothing is masked for them.
	if h.scope == scopeMind {
		call.Masks = h.fork.class.masks
		call.Ignored = h.fork.class.scenario.Ignore
	}
	call.Owners, call.Kin = h.fork.owners()
	if h.fork.seat != nil {
		call.Seat = h.fork.seat
	}
	result, number, err := h.send(ctx, request, &call)
	var failure *recorder.Failure
	switch {
	case result.Repeated, errors.Is(err, errUnanswered):
	case result.Hash == "":
		// The request cannot be sent as it stands, and a mind must not hide that.
		err = fmt.Errorf("the role %q: %w", request.Role, err)
		h.halt(err)
	case ctx.Err() != nil && errors.As(err, &failure) && failure.Type == recorder.Stopped:
		// The mind gave the call up, and may try again. If the fork itself is stopping, its step says so.
		h.note(request.Role, call, 0, result, ctx.Err())
	default:
		h.note(request.Role, call, number, result, err)
	}
	return minds.Response{Status: result.Status, ContentType: result.ContentType, Body: result.Body}, err
}

// send has a call answered as the variant says. It returns the call's number if that decided anything.
func (h *host) send(ctx context.Context, request minds.Request, call *dispatch.Request) (result dispatch.Result, number int, err error) {
	f := h.fork
	call.Body, call.Injected, err = h.retell(call.Path, call.Body)
	if err != nil {
		return result, 0, err
	}
	if h.scope == scopeMind && f.numbering != nil {
		return h.callByNumber(ctx, request, call)
	}
	call.Recorded = f.isBeforeSource()
	result, err = f.calls.Call(ctx, *call)
	return result, 0, err
}

// isBeforeSource is true of the warm-up and the setup of a branch, which only repeat.
func (f *fork) isBeforeSource() bool { return f.source != nil && f.record.Phase != rundata.Main }

func (h *host) note(role string, asked dispatch.Request, number int, result dispatch.Result, err error) {
	price := result.Price
	call := rundata.Call{Step: h.step, Scope: result.Scope, Role: role, Model: asked.Name, Number: number, Hash: result.Hash, Masked: result.Masked, Owned: result.Owned}
	if t := result.Translation; t != nil {
		call.Translated = t.APIs
		call.Dropped = t.Dropped
	}
	if result.Source != recorder.Shared {
		call.Attempts = result.Attempts
	}
	if err == nil {
		reply := result.Reply
		call.N, call.Source, call.Outcome, call.Served = result.N, result.Source, reply.Outcome, reply.Served
		// A pointer into the result would keep every request of a conversation in memory.
		call.Usage, call.Cost, call.LatencyMS = reply.Usage, price.Cost(reply.Usage), new(result.LatencyMS)
		call.TextDigest = canon.Digest(reply.Text)
		if reply.Outcome == recorder.Rejected && price != nil {
			call.Cost = new(0.0)
		}
		if t := result.Translation; t != nil && t.Given {
			call.Model = dispatch.Edited
			call.Cost = new(0.0)
		}
	} else {
		_, call.Outcome = statusOf(err)
		call.Source = sourceOfFailure(result)
	}

	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.ended {
		return
	}
	f := h.fork
	f.record.Calls = append(f.record.Calls, call)
	if err != nil && f.keepUnanswered != nil && result.Request.Hash != "" {
		f.keepUnanswered(result.Request)
	}
	if call.Source != recorder.Recorded && f.firstMiss == nil && f.labelled {
		f.firstMiss = new(result.Request)
	}
	var failure *recorder.Failure
	if errors.As(err, &failure) && (failure.Stops || failure.Type == recorder.Untranslatable || failure.Type == recorder.ServerState) {
		h.err = cmp.Or(h.err, err)
	}
	if call.IsTool() {
		h.noteDeclared(call, result)
		return
	}
	if h.scope == scopeMind {
		h.noteTraffic(result)
		f.dates.look(result.Request.Body)
	}
	if err == nil {
		h.answers = append(h.answers, answer{result.Reply, len(result.Request.Body), result.Hash, result.N})
	}
}

// sourceOfFailure is empty for a call that was neither sent nor is known to have failed before.
func sourceOfFailure(result dispatch.Result) string {
	switch {
	case result.Attempts > 0:
		return recorder.Live
	case result.Source == recorder.Recorded:
		return recorder.Recorded
	}
	return ""
}

// actions are what the mind's events ask for. A mind that reports none is taken
// to ask for the tools that its models called.
func (h *host) actions() (actions []rundata.Action) {
	for _, event := range h.events {
		if event.Type == minds.CapabilityRequested {
			payload := gjson.ParseBytes(event.Payload)
			actions = append(actions, rundata.Action{Name: cmp.Or(payload.Get("name").Str, event.Summary), Arguments: payload.Get("arguments").Raw})
		}
	}
	if actions == nil {
		return h.answers.toolCalls()
	}
	return actions
}
