package dispatch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/recorder"
)

// translator lets a caller of one API use a model of another. What it returns, and so what is recorded, is the caller's side.
type translator struct{ inner upstream }

// translation is one call on its way there and back.
type translation struct {
	asked, sent *prepared
	// asRead is the caller's prompt, and dropped names what the model will not see of it.
	asRead   *wire.Prompt
	dropped  []string
	response wire.Response
	// relayed is what the caller has been sent of a stream, and text the part of the reply in that.
	relayed []byte
	text    strings.Builder
}

func (t translator) answer(ctx context.Context, p *prepared) (Result, *fault) {
	target := p.Model.Serving(p.endpoint)
	if target == p.endpoint {
		return t.inner.answer(ctx, p)
	}
	call := &translation{asked: p}
	err := call.write(target)
	if refused, ok := errors.AsType[*wire.Untranslatable](err); ok && refused.Rejection != nil {
		return askAnew(p, refused)
	}
	if err != nil {
		const form = "the model %q speaks %s and the request is in %s, but %v; leave that out, or use a model of the request's API"
		return Result{}, lasting(recorder.Untranslatable, fmt.Sprintf(form, p.Name, p.Model.Dialect().Title(target), p.dialect.Title(p.endpoint), err))
	}
	result, failure := t.inner.answer(ctx, call.sent)
	if failure != nil {
		return result, failure
	}
	return call.back(result)
}

// askAnew rejects a request as its own API would, without the model.
func askAnew(p *prepared, refused *wire.Untranslatable) (Result, *fault) {
	answer := tape.Answer{
		Status: http.StatusBadRequest, ContentType: "application/json", Body: refused.Rejection,
		Translation: &tape.Translation{Dropped: []string{refused.What}},
	}
	reply, failure := interpret(p, answer)
	return Result{Answer: answer, Reply: reply, Source: recorder.Live}, failure
}

func (t *translation) write(target *wire.Endpoint) error {
	asked := t.asked
	if asked.endpoint.Codec == nil || target.Codec == nil {
		return wire.Refuse("a request to %s", asked.Path)
	}
	var err error
	t.asRead, err = asked.endpoint.Codec.ReadPrompt(asked.Path, gjson.ParseBytes(asked.Model.WithoutRemoved(asked.written)))
	if err != nil {
		return err
	}
	prompt := *t.asRead
	prompt.ToVendor = asked.Model.IsVendors()
	prompt.DropIf(asked.stored.Features != "", "beta headers")
	// A limit in the params may go by another of its names.
	if target.OutputLimit(asked.Model.Params) > 0 {
		prompt.MaxTokens = 0
	}
	asked.thoughts.restore(&prompt, signer{asked.Model.ID, target.Name})
	prompt.MakeIDsPortable()
	path, body, err := target.Codec.WritePrompt(&prompt)
	if err != nil {
		return err
	}
	t.dropped = prompt.Dropped
	t.response = asked.endpoint.Codec.Respond(t.asRead, t.id(), asked.Model.ID)
	t.sent = new(*asked)
	t.sent.endpoint = target
	t.sent.Path = path
	t.sent.Body = asked.Model.Apply(body, nil)
	t.sent.Header = asked.Model.Chosen(asked.Header)
	t.sent.Stream = nil
	if asked.Stream != nil && prompt.Stream {
		t.sent.Stream = t.relay
	}
	return nil
}

func (t *translation) id(more ...string) string {
	key := t.asked.key
	return canon.Digest(append(more, key.Hash, strconv.Itoa(key.N))...)
}

// relay passes text on as it comes. Tool calls wait for the end, where they are whole.
func (t *translation) relay(event []byte) {
	added := t.sent.endpoint.Codec.TextOf(wire.ParseEvent(event))
	if added == "" {
		return
	}
	t.text.WriteString(added)
	for event := range wire.Events(t.response.Text(added)) {
		t.relayed = append(t.relayed, event...)
		t.asked.Stream(event)
	}
}

func (t *translation) back(result Result) (Result, *fault) {
	reply := result.Reply
	notes := &tape.Translation{
		APIs:  t.asked.dialect.Title(t.asked.endpoint) + " → " + t.asked.Model.Dialect().Title(t.sent.endpoint),
		Usage: reply.Usage, Outcome: reply.Outcome, Served: reply.Served,
		Dropped: slices.Concat(t.dropped, t.sent.endpoint.Extras.In(result.Body)),
		Signed:  t.asked.withoutDir(reply.Signed), Endpoint: t.sent.endpoint.Name,
	}
	if mended := result.Translation; mended != nil {
		notes.Dropped = append(notes.Dropped, mended.Dropped...)
	}
	result.Translation = notes
	result.ContentType = "application/json"
	switch {
	case reply.Outcome == recorder.Rejected && t.relayed != nil:
		return result, lasting(recorder.BackendFailed, reply.Reported.Error())
	case reply.Outcome == recorder.Rejected:
		rejection := *reply.Reported
		rejection.Status = http.StatusBadRequest
		result.Status = rejection.Status
		result.Body = t.asked.dialect.WriteError(rejection)
	default:
		t.respond(&result.Answer, reply)
	}
	var failure *fault
	result.Reply, failure = interpret(t.asked, result.Answer)
	return result, failure
}

func (t *translation) respond(answer *tape.Answer, reply wire.Reply) {
	for i, call := range reply.ToolCalls {
		if call.ID == "" {
			reply.ToolCalls[i].ID = "call_" + t.id(strconv.Itoa(i))
		}
	}
	body := bytes.Clone(t.relayed)
	if rest, ok := strings.CutPrefix(reply.Text, t.text.String()); t.asRead.Stream && ok && rest != "" {
		body = append(body, t.response.Text(rest)...)
	}
	answer.Body = append(body, t.response.End(reply)...)
	if wire.IsStream(answer.Body) {
		answer.ContentType = t.asked.endpoint.Frames().ContentType
	}
}
