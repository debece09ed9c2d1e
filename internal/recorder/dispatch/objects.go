package dispatch

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/recorder"
)

// objects is what one fork's answers have left on servers. A response never
// changes, so forks may build on the same one. A conversation is one fork's alone.
type objects struct {
	mutex sync.Mutex
	byID  map[string]object
	// items are the parts of replies, which a later request may name by their ids.
	items map[string]string
	// jobs are those in the background whose callers have left, and may ask again.
	jobs map[tape.Key]*wire.Pending
}

type object struct {
	// name and model are its maker's.
	name  string
	model *provider.Model
	// tokens is how much it adds to a request that builds on it.
	tokens int64
	// ended is what polling gives, if it was a job in the background.
	ended []byte
	// own says that this fork made it, and shared that others may hold it too.
	own, shared bool
	// replayed says that some use of it was not sent to the server by this run.
	replayed bool
}

func newObjects() *objects {
	return &objects{byID: map[string]object{}, items: map[string]string{}, jobs: map[tape.Key]*wire.Pending{}}
}

func (o *objects) get(id string) object {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.byID[id]
}

// branch leaves each conversation with the fork that goes on.
func (o *objects) branch() *objects {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	branch := newObjects()
	maps.Copy(branch.items, o.items)
	for id, known := range o.byID {
		known.shared = true
		o.byID[id] = known
		known.own = false
		branch.byID[id] = known
	}
	return branch
}

// Maker returns the model that made the object which a request uses, if the request itself names none. Else it returns nil.
func (f *Fork) Maker(ctx context.Context, path string, body []byte) (name string, model *provider.Model) {
	endpoint, _ := apis.At(path)
	if endpoint == nil || endpoint.Storage == nil || gjson.GetBytes(body, "model").Str != "" {
		return "", nil
	}
	known := f.objects.get(endpoint.Reference(path, body).ID)
	if known.model == nil || endpoint.Use == wire.Generate && rules.From(ctx).Predates(rules.MakersModel) {
		return "", nil
	}
	return known.name, known.model
}

// admit refuses a conversation that is not the fork's own. An older recording may still answer for one.
func (o *objects) admit(p *prepared) error {
	p.objects = o
	p.uses = p.endpoint.Reference(p.Path, p.Body)
	p.used = o.get(p.uses.ID)
	if !p.uses.Conversation || p.uses.ID == "" || p.used.own || p.Sole {
		return nil
	}
	if p.rules.Predates(rules.OwnConversations) {
		p.joins = true
		return nil
	}
	return notOwn(p)
}

func notOwn(p *prepared) *fault {
	const form = "this fork did not create the conversation %.80q, and forks that shared it would read each other's turns; " +
		"create one in each fork, after any snapshot, setup or omitted stimulus, or use `previous_response_id`"
	return lasting(recorder.ServerState, fmt.Sprintf(form, p.uses.ID))
}

// repeated answers a poll of a job that has ended. That is no call, so it does not matter how often it is asked.
func (p *prepared) repeated() (Result, bool) {
	if !p.uses.Polls || p.used.ended == nil {
		return Result{}, false
	}
	answer := tape.Answer{Status: http.StatusOK, ContentType: "application/json", Body: p.withDir(p.used.ended)}
	return Result{Answer: answer, Repeated: true}, true
}

func (o *objects) learn(p *prepared, result Result) {
	if p.endpoint.Storage == nil {
		return
	}
	reply := result.Reply
	made := object{name: p.Name, model: p.Model, own: true, replayed: p.live == nil}
	made.shared = len(p.Owners) > 0 && p.key.Variant == "" && !p.isPrivate()
	var kept wire.Kept
	if p.endpoint.Use == wire.Generate {
		kept = p.endpoint.Storage.Keep(result.Body)
		made.ended = p.withoutDir(kept.Ended)
		made.tokens = wire.Tokens(reply.Usage.Input, reply.Usage.CacheRead, reply.Usage.CacheWrite, reply.Usage.Output)
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	maps.Copy(o.items, kept.Items)
	if creates := p.endpoint.Use == wire.Generate || p.uses.ID == ""; creates && reply.ID != "" {
		o.byID[reply.ID] = made
	}
	switch known := o.byID[p.uses.ID]; {
	case p.uses.Deletes:
		known.ended = nil
		o.byID[p.uses.ID] = known
	case p.uses.Conversation && p.uses.ID != "":
		known.name = p.Name
		known.model = p.Model
		known.tokens = max(known.tokens, made.tokens)
		known.replayed = known.replayed || made.replayed
		o.byID[p.uses.ID] = known
	}
}

func (o *objects) inlined(p *prepared) []byte {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return p.endpoint.Storage.Inline(p.written, o.items)
}

// keeper keeps a live call from touching what another fork or run holds on the server.
type keeper struct{ inner upstream }

func (k keeper) answer(ctx context.Context, p *prepared) (Result, *fault) {
	switch {
	case p.endpoint.Storage == nil:
	case p.Model.Serving(p.endpoint) != p.endpoint:
		inlined := *p
		inlined.written = p.objects.inlined(p)
		return k.inner.answer(ctx, &inlined)
	case p.joins:
		return Result{}, notOwn(p)
	case p.uses.Conversation && p.used.replayed:
		const form = "the conversation %.80q was replayed up to here, and its server holds the turns of the run that recorded it; " +
			"start it anew with `--calls live`"
		return Result{}, lasting(recorder.ServerState, fmt.Sprintf(form, p.uses.ID))
	case p.uses.Deletes && !p.Sole && (p.used.shared || !p.used.own):
		return feignDeletion(p), nil
	}
	return k.inner.answer(ctx, p)
}

func feignDeletion(p *prepared) Result {
	answer := tape.Answer{
		Status: http.StatusOK, ContentType: "application/json", Body: p.endpoint.Storage.Deleted(p.uses.ID),
		Translation: &tape.Translation{Dropped: []string{"the deletion of a response that other forks may hold"}},
	}
	return Result{Answer: answer, Reply: wire.Reply{Outcome: wire.OK, Usage: wire.Free()}, Source: recorder.Live}
}
