package dispatch

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/recorder"
)

// maxMends bounds the requests that are tried in place of a rejected one.
const maxMends = 3

// thoughts is the signed reasoning in one fork's answers. It goes back to the
// model that signed it and to no other, whatever the caller's API has room for.
type thoughts struct {
	mutex sync.Mutex
	// turns has what translated replies could not carry, by turnKey. A model may say the same many times.
	turns map[string][]signedTurn
	// signedBy has the model behind each signature that the caller was given.
	signedBy map[string]string
	// run knows those that came with a warm-up's or a setup's snapshot.
	run *authors
}

// authors has the models behind every signature in a run. Its zero value is empty.
type authors struct {
	mutex sync.Mutex
	of    map[string][]string
	// all names each model once, so that a run with one need look into no request.
	all []string
}

func (a *authors) add(digest, model string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.of == nil {
		a.of = map[string][]string{}
	}
	if !slices.Contains(a.of[digest], model) {
		a.of[digest] = append(a.of[digest], model)
	}
	if !slices.Contains(a.all, model) {
		a.all = append(a.all, model)
	}
}

func (a *authors) anyBut(model string) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return slices.ContainsFunc(a.all, func(other string) bool { return other != model })
}

func (a *authors) onlyOthersSigned(digest, model string) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.of[digest] != nil && !slices.Contains(a.of[digest], model)
}

type signer struct{ model, endpoint string }

type signedTurn struct {
	signer
	text   string
	signed json.RawMessage
}

// turnKey knows a turn again after a client has respelt its arguments, or lost the text beside its calls.
func turnKey(text string, calls []wire.ToolCall) string {
	if len(calls) == 0 {
		return canon.Digest(strings.TrimSpace(text))
	}
	var fields []string
	for _, call := range calls {
		fields = append(fields, call.ID, call.Name, string(canon.Append(nil, call.Input())))
	}
	return canon.Digest(fields...)
}

func (t *thoughts) learn(p *prepared, result Result) {
	notes, reply := result.Translation, result.Reply
	if reply.Signatures == nil && (notes == nil || len(notes.Signed) == 0) {
		return
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.turns == nil {
		t.turns = map[string][]signedTurn{}
		t.signedBy = map[string]string{}
	}
	for _, signature := range reply.Signatures {
		digest := canon.Digest(signature)
		t.signedBy[digest] = p.Model.ID
		t.run.add(digest, p.Model.ID)
	}
	if notes != nil && len(notes.Signed) > 0 {
		turn := signedTurn{signer{p.Model.ID, notes.Endpoint}, strings.TrimSpace(reply.Text), p.withDir(notes.Signed)}
		key := turnKey(reply.Text, reply.ToolCalls)
		// A branch shares the list.
		t.turns[key] = append(slices.Clip(t.turns[key]), turn)
	}
}

// restore gives a model's turns back as it signed them, unless the caller has edited them.
// Equal turns are matched from the last, since a caller that forgets loses the first.
func (t *thoughts) restore(prompt *wire.Prompt, to signer) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	prompt.Turns = slices.Clone(prompt.Turns)
	seen := map[string]int{}
	for i, turn := range slices.Backward(prompt.Turns) {
		if turn.Role != wire.Assistant || t.turns == nil {
			continue
		}
		text := strings.TrimSpace(wire.TextOf(turn.Parts))
		key := turnKey(text, turn.Calls())
		seen[key]++
		equal := t.turns[key]
		if seen[key] > len(equal) {
			continue
		}
		known := equal[len(equal)-seen[key]]
		if known.signer == to && (text == "" || text == known.text) {
			prompt.Turns[i].Signed = known.signed
		}
	}
}

// withoutForeign takes from a request what any other model signed.
func (t *thoughts) withoutForeign(p *prepared) []byte {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if p.endpoint.Unsign == nil || !t.run.anyBut(p.Model.ID) {
		return p.Body
	}
	return p.endpoint.Unsign(p.Body, func(signature string) bool {
		digest := canon.Digest(signature)
		if model, known := t.signedBy[digest]; known {
			return model != p.Model.ID
		}
		return t.run.onlyOthersSigned(digest, p.Model.ID)
	})
}

func (t *thoughts) clone() *thoughts {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return &thoughts{turns: maps.Clone(t.turns), signedBy: maps.Clone(t.signedBy), run: t.run}
}

// mender keeps a fork from dying of signed reasoning that no longer fits, as after a change of model or of prompt.
type mender struct{ inner upstream }

func (m mender) answer(ctx context.Context, p *prepared) (Result, *fault) {
	attempt := *p
	attempt.Body = p.thoughts.withoutForeign(p)
	result, failure := m.inner.answer(ctx, &attempt)
	for range maxMends {
		if failure != nil || result.Reply.Outcome != recorder.Rejected || p.endpoint.Mend == nil || p.relayed.Load() {
			break
		}
		mended := p.endpoint.Mend(attempt.Body, result.Reply.Reported.Message)
		if mended == nil || bytes.Equal(mended, attempt.Body) {
			break
		}
		attempts := result.Attempts
		attempt.Body = mended
		result, failure = m.inner.answer(ctx, &attempt)
		result.Attempts += attempts
	}
	if !bytes.Equal(attempt.Body, p.Body) {
		result.Translation = &tape.Translation{Dropped: []string{"signed reasoning that no longer fits"}}
	}
	return result, failure
}
