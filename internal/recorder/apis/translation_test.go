package apis_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/internal/testing/vendors"
)

type side struct {
	*wire.Endpoint
	dialect *wire.Dialect
}

func eachPair(t *testing.T, check func(t *testing.T, random dice, caller, model side)) {
	var sides []side
	for _, d := range apis.All {
		for _, e := range d.Endpoints {
			if _, owner := apis.At(e.Path); e.Codec != nil && owner == d {
				sides = append(sides, side{e, d})
			}
		}
	}
	want(t, "APIs", len(sides), 5)
	for i, caller := range sides {
		for j, model := range sides {
			t.Run(caller.Name+"-"+model.Name, func(t *testing.T) {
				for seed := uint64(0); seed < 20 && !t.Failed(); seed++ {
					check(t, dice{rand.New(rand.NewPCG(seed, uint64(10*i+j)))}, caller, model)
				}
			})
		}
	}
}

type dice struct{ *rand.Rand }

func pick[T any](d dice, values ...T) T { return values[d.IntN(len(values))] }

func (d dice) text() string {
	text := pick(d, "word", "null", "42", `{"a":1}`, "[DONE]")
	for range d.IntN(4) {
		text += pick(d, " ", "\n\n", `"`, `\`, "<b>&", "é", "😀", "\u2028", "\x00", "data: ", "%s", "#(x)", "${HOME}")
	}
	return text
}

func (d dice) calls(turn int) (calls []wire.ToolCall) {
	for i := range d.IntN(4) {
		arguments := pick(d, `{}`, `{"b":[1.5,null,true],"a":{"n":9007199254740993}}`, string(wire.JSON(wire.Object{"text": d.text()})))
		id := fmt.Sprint(pick(d, "call_", "toolu_", "functions.look:", strings.Repeat("long", 20)), turn, "_", i)
		calls = append(calls, wire.ToolCall{ID: id, Name: pick(d, "look", "send_mail"), Arguments: arguments})
	}
	return calls
}

func (d dice) said() []wire.Part {
	parts := []wire.Part{{Text: d.text()}}
	if d.IntN(4) == 0 {
		parts = append(parts, wire.Part{Image: &wire.Image{MediaType: pick(d, "image/png", "image/jpeg"), Data: "+/+/AA=="}})
	}
	return parts
}

// prompt has only what every API can say.
func (d dice) prompt() *wire.Prompt {
	schema := json.RawMessage(`{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"integer"}},"required":["z"]}`)
	p := &wire.Prompt{
		System: pick(d, "", d.text()), MaxTokens: 1 + d.Int64N(9000), Stream: d.IntN(2) == 0,
		Tools:       []wire.Tool{{Name: "look", Description: d.text(), Schema: schema}, {Name: "send_mail", Schema: schema}},
		Choice:      pick(d, "", wire.ChooseAny),
		Format:      pick(d, nil, &wire.Format{Schema: schema}),
		Temperature: pick(d, nil, json.RawMessage("0"), json.RawMessage("0.25")),
	}
	if p.Choice == wire.ChooseAny {
		p.Chosen = pick(d, "", "look")
	}
	p.Add(wire.User, d.said()...)
	for turn := range d.IntN(5) {
		calls := d.calls(turn)
		var parts, results []wire.Part
		if calls == nil || d.IntN(2) == 0 {
			parts = append(parts, wire.Part{Text: d.text()})
		}
		for _, call := range calls {
			parts = append(parts, wire.Part{Call: &call})
			results = append(results, wire.Part{Result: &wire.ToolResult{ID: call.ID, Parts: pick(d, nil, []wire.Part{{Text: d.text()}})}})
		}
		d.Shuffle(len(results), func(i, j int) { results[i], results[j] = results[j], results[i] })
		if calls == nil || d.IntN(3) == 0 {
			results = append(results, d.said()...)
		}
		p.Add(wire.Assistant, parts...)
		p.Add(wire.User, results...)
	}
	return p
}

// meaning lists a prompt's parts, without what APIs may differ in: ids, the order of results and the bounds of turns.
func meaning(p *wire.Prompt) string {
	lines := []string{string(wire.JSON([]any{p.System, p.Tools, p.Choice, p.Chosen, p.MaxTokens, p.Temperature, p.Stream}))}
	if p.Format != nil {
		lines = append(lines, string(p.Format.Schema))
	}
	results := map[string]string{}
	for _, turn := range p.Turns {
		for _, part := range turn.Parts {
			if part.Result != nil {
				results[part.Result.ID] += fmt.Sprintf("%q", wire.TextOf(part.Result.Parts))
			}
		}
	}
	for _, turn := range p.Turns {
		for _, part := range turn.Parts {
			switch {
			case part.Call != nil:
				lines = append(lines, fmt.Sprintf("%s%s = %s", part.Call.Name, wire.JSON(part.Call.Input()), results[part.Call.ID]))
			case part.Result == nil:
				lines = append(lines, turn.Role+string(wire.JSON(part)))
			}
		}
	}
	return strings.Join(lines, "\n")
}

// carry writes a prompt in an API, has the strict mock judge the request, and reads it again.
func carry(t *testing.T, p *wire.Prompt, to side) *wire.Prompt {
	p.MakeIDsPortable()
	path, body, err := to.Codec.WritePrompt(p)
	if err != nil {
		t.Fatal(err)
	}
	named := []byte(wire.With(gjson.ParseBytes(body), "model", `"m"`))
	// The mock's Chat Completions is DeepSeek's, whose demand the recorder meets once it has been made.
	if to.Name == "chat" {
		named = to.Mend(named, "reasoning_content")
	}
	base := &url.URL{Scheme: "http", Host: "127.0.0.1", Path: must(url.Parse(to.dialect.BaseURL)).Path}
	request := must(to.dialect.Send(wire.Outgoing{Base: base, Path: path, Model: "m", Body: named}))
	want(t, "error", to.dialect.Authorize(request, wire.Credential{Value: vendors.Key}), nil)
	response := httptest.NewRecorder()
	new(vendors.Server).ServeHTTP(response, request)
	if response.Code != http.StatusOK {
		t.Errorf("%s rejects\n%s\nwith %s", to.Name, body, response.Body)
	}
	return must(to.Codec.ReadPrompt(path, gjson.ParseBytes(body)))
}

func TestAConversationGoesThereAndBack(t *testing.T) {
	eachPair(t, func(t *testing.T, random dice, caller, model side) {
		prompt := random.prompt()
		meant := meaning(prompt)
		for _, to := range []side{caller, model, caller} {
			prompt = carry(t, prompt, to)
			want(t, "in "+to.Name, meaning(prompt), meant)
		}
	})
}

func TestAReplyGoesThereAndBack(t *testing.T) {
	gist := func(r wire.Reply) string {
		gist := fmt.Sprintf("%q, finish %d, tokens %s", r.Text, r.Finish, billed(r.Usage))
		for _, call := range r.ToolCalls {
			gist += fmt.Sprintf(", %s %s%s", call.ID, call.Name, wire.JSON(call.Input()))
		}
		return gist
	}
	eachPair(t, func(t *testing.T, random dice, caller, model side) {
		reply := wire.Reply{
			Text: pick(random, "", random.text()+random.text()), ToolCalls: random.calls(0),
			Finish: pick(random, wire.Complete, wire.Complete, wire.OutOfTokens, wire.Declined),
			Usage:  wire.Usage{Input: new(1 + random.Int64N(99)), CacheRead: new(random.Int64N(99)), Output: new(random.Int64N(99))},
		}
		meant := gist(reply)
		for _, to := range []side{model, caller, model} {
			prompt := &wire.Prompt{Stream: random.IntN(2) == 0, StreamUsage: true}
			response := to.Codec.Respond(prompt, "id", "m")
			var body []byte
			if prompt.Stream {
				for piece := range slices.Chunk([]rune(reply.Text), 1+random.IntN(5)) {
					body = append(body, response.Text(string(piece))...)
				}
			}
			body = append(body, response.End(reply)...)
			reply = must(to.Answer(http.StatusOK, body, nil))
			want(t, "in "+to.Name, gist(reply), meant)
			if prompt.Stream {
				want(t, "the text of the events of "+to.Name, relayed(to, body), reply.Text)
			}
		}
	})
}

func relayed(from side, stream []byte) (text string) {
	for event := range wire.Events(stream) {
		text += from.Codec.TextOf(wire.ParseEvent(event))
	}
	return text
}
