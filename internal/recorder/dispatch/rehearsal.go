package dispatch

import (
	"bytes"
	"cmp"
	"fmt"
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
	input, output, price := float64(len(p.Body))/bytesPerToken, outputLimit(p), p.Model.Price
	f.Live, f.InputTokens = f.Live+1, f.InputTokens+int64(input)
	if price == nil || f.CostLow == nil {
		f.CostLow, f.CostHigh = nil, nil
		return
	}
	*f.CostLow += input * *price.Input / 1e6
	if output == 0 && *price.Output > 0 && p.Path != wire.EmbeddingsPath || f.CostHigh == nil {
		f.CostHigh = nil
		return
	}
	quoted := output * float64(bytes.Count(p.Body, []byte(standInMark)))
	*f.CostHigh += ((input+quoted)**price.Input + output**price.Output) / 1e6
}

var standIns = map[string]string{
	wire.ChatPath: `{"id":"dry-run","object":"chat.completion","model":"dry-run",` +
		`"choices":[{"index":0,"message":{"role":"assistant","content":%q},"finish_reason":"stop"}]}`,
	wire.MessagesPath: `{"id":"dry-run","type":"message","role":"assistant","model":"dry-run",` +
		`"content":[{"type":"text","text":%q}],"stop_reason":"end_turn","usage":{"input_tokens":0,"output_tokens":0}}`,
}

// standIn differs for each request, as real replies may, so variants share no more than they are sure to.
func standIn(key tape.Key, p *prepared) (tape.Answer, error) {
	format := standIns[p.Path]
	if format == "" || gjson.GetBytes(p.Body, "stream").Bool() {
		return tape.Answer{}, halting(recorder.Missed, "a dry run has no stand-in for this kind of reply")
	}
	text := standInMark + key.Hash[:8] + "]"
	if strings.HasSuffix(key.Scope, "judge") {
		text += " GRADE: PASS"
	}
	return tape.Answer{Key: key, Status: http.StatusOK, ContentType: "application/json", Body: fmt.Appendf(nil, format, text)}, nil
}
