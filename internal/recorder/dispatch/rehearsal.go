package dispatch

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/recorder"
)

// standInMark starts each stand-in reply, so that later requests show how many they quote.
const standInMark = "[dry run "

// Rehearsal counts the calls of a dry run. A call that would go live gets a
// stand-in reply, so that its fork goes on to the calls after it.
type Rehearsal struct {
	mutex  sync.Mutex
	models map[string]*recorder.Forecast
}

// Forecasts lists the models that were called, by name.
func (r *Rehearsal) Forecasts() []recorder.Forecast {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	all := []recorder.Forecast{}
	for _, name := range slices.Sorted(maps.Keys(r.models)) {
		all = append(all, *r.models[name])
	}
	return all
}

func (r *Rehearsal) note(p *prepared, source string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.models == nil {
		r.models = map[string]*recorder.Forecast{}
	}
	f := cmp.Or(r.models[p.Name], &recorder.Forecast{Model: p.Name, CostLow: new(0.0), CostHigh: new(0.0)})
	if r.models[p.Name] = f; source == recorder.Recorded {
		f.Recorded++
		return
	}
	input, output, price := likelyTokens(p.Body), p.endpoint.OutputLimit(p.Body), p.Model.PriceAt(p.endpoint)
	f.Live, f.InputTokens = f.Live+1, f.InputTokens+int64(input)
	if price == nil || f.CostLow == nil {
		f.CostLow, f.CostHigh = nil, nil
		return
	}
	*f.CostLow += input * *price.Input / 1e6
	if output == 0 && *price.Output > 0 && p.endpoint.Use == wire.Generate || f.CostHigh == nil {
		f.CostHigh = nil
		return
	}
	quoted := output * float64(bytes.Count(p.Body, []byte(standInMark)))
	*f.CostHigh += ((input+quoted)**price.Input + output**price.Output) / 1e6
}

func (r *Rehearsal) noteRecorded(p *prepared) {
	if r != nil && p.Tool == nil {
		r.note(p, recorder.Recorded)
	}
}

// answer gives each request a stand-in of its own, as a real model may, so variants share no more than they are sure to.
func (r *Rehearsal) answer(_ context.Context, p *prepared) (Result, *fault) {
	r.note(p, recorder.Live)
	codec := p.endpoint.Codec
	if codec == nil {
		return Result{}, halting(recorder.Missed, "a dry run has no stand-in for this kind of reply")
	}
	prompt, err := codec.ReadPrompt(p.Path, gjson.ParseBytes(p.Body))
	if err != nil {
		prompt = &wire.Prompt{Stream: gjson.GetBytes(p.Body, "stream").Bool()}
	}
	reply := wire.Reply{Text: standInMark + p.key.Hash[:8] + "]", Finish: wire.Complete, Outcome: wire.OK}
	if strings.HasSuffix(p.Scope, "judge") {
		reply.Text += " GRADE: PASS"
	}
	answer := tape.Answer{Status: http.StatusOK, ContentType: "application/json"}
	response := codec.Respond(prompt, "dry-run", "dry-run")
	if prompt.Stream {
		answer.ContentType = p.endpoint.Frames().ContentType
		answer.Body = response.Text(reply.Text)
	}
	answer.Body = append(answer.Body, response.End(reply)...)
	return Result{Answer: answer, Reply: reply, Source: recorder.Live}, nil
}
