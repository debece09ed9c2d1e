package dispatch

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/tape"
)

// Conversations grow, shrink, change and break at random, in any spelling.
func TestAThreadChangesNoRequestHashOrStoredLine(t *testing.T) {
	models := []*provider.Model{
		{API: "openai", ID: "a"},
		{API: "openai", ID: "b", Params: []byte(`{"temperature":0,"metadata":{"a":1}}`)},
		{API: "openai", ID: "c", Params: []byte(`{"messages":[{"role":"user","content":"fixed"}]}`)},
		{API: "anthropic", ID: "d", Params: []byte(`{"max_tokens":9}`)},
		{API: "gemini", ID: "e", Params: []byte(`{"generation_config":{"max_output_tokens":9}}`)},
	}
	items := []string{
		`{"role":"user","content":"` + strings.Repeat(`a \"}]\u00e9\n`, 90) + `"}`, `{ "content": "/fork/x", "role": "tool" }`,
		`{"parts":[{"function_call":{"args":{"b":1.0,"a":[]}}}]}`, `{"parameters":{"z":1,"a":{"y":2,"b":3}}}`, `12`, `"text"`, `[{}]`,
	}
	shortened := 0
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		request := Request{Name: "m", Model: models[random.IntN(len(models))], Path: "/chat/completions", Dir: pick("", "/fork")}
		head := pick(`{"messages":[`, "{ \"z\": 1,\n \"messages\" : [ ", `{"a":{"messages":[1]},"messages":[`)
		if seed%5 == 0 {
			request.Path = "/v1beta/models/{model}:generateContent"
			head = `{"contents":[`
		}
		comma := pick(",", " ,\n ")
		messages := []string{items[0], items[0]}
		var earlier *thread
		var splitter tape.Splitter
		var threadedTape, wholeTape tape.Writer
		for range 25 {
			switch random.IntN(12) {
			case 0:
				messages = messages[:1+random.IntN(len(messages))]
			case 1:
				messages[random.IntN(len(messages))] = pick(items...)
			case 2:
				request.Model = models[random.IntN(len(models))]
			case 3:
			default:
				messages = append(messages, pick(items...))
			}
			tail := pick("]}", "]}", "]}", ` ],"a":2,"model":"x"}`, `],"messages":[{}]}`, "3]}", ",]}", "]", "}]}", `,{"a":"`+"\xff"+`"}]}`)
			request.Body = []byte(head + strings.Join(messages, comma) + tail)
			whole, wholeErr := prepare(request, nil, nil)
			threaded, err := prepare(request, nil, earlier)
			if fmt.Sprint(err) != fmt.Sprint(wholeErr) {
				t.Fatalf("seed %d: %v, but alone %v: %s", seed, err, wholeErr, request.Body)
			}
			if err != nil {
				continue
			}
			if _, ok := earlier.abridge(request); ok {
				shortened++
			}
			threaded.stored.Splitter = &splitter
			got, _ := threadedTape.AppendRequest(nil, threaded.stored.Split())
			want, _ := wholeTape.AppendRequest(nil, whole.stored.Split())
			if !bytes.Equal(threaded.Body, whole.Body) || !bytes.Equal(threaded.stored.Body, whole.stored.Body) || threaded.stored.Hash != whole.stored.Hash || !bytes.Equal(got, want) {
				t.Fatalf("seed %d:\n%s\n%s\nbut alone:\n%s\n%s", seed, threaded.Body, got, whole.Body, want)
			}
			earlier = threaded.thread
			clear(request.Body)
		}
	}
	if shortened < 300 {
		t.Errorf("only %d requests went on from a thread", shortened)
	}
}
