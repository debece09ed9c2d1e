package harness

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/minds/steering"
	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/internal/runs/rundata"
)

// injector replaces tools' results in one fork. The step's host guards it. The nil one replaces nothing.
type injector struct {
	injections []steering.Injection
	// uses counts, for each injection, the uses of its tool that came through the harness.
	uses    []int
	applied []bool
	// retold has the injection for each row of a tool that is only seen, whose result every later request must repeat.
	retold map[int]int
	// sent has each row's result as the mind first sent it to a model.
	sent map[int]wire.SentResult
}

func newInjector(injections []steering.Injection) *injector {
	if injections == nil {
		return nil
	}
	return &injector{injections, make([]int, len(injections)), make([]bool, len(injections)), map[int]int{}, map[int]wire.SentResult{}}
}

func (in *injector) clone() *injector {
	if in == nil {
		return nil
	}
	return &injector{in.injections, slices.Clone(in.uses), slices.Clone(in.applied), maps.Clone(in.retold), maps.Clone(in.sent)}
}

// replaceUse counts a use of a tool that goes by some names, and returns the injection that stands in for it.
func (h *host) replaceUse(used toolbox.Use, names ...string) (found *steering.Injection) {
	in := h.fork.injector
	if in == nil {
		return nil
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for i, injection := range in.injections {
		if !slices.Contains(names, injection.Tool) {
			continue
		}
		in.uses[i]++
		if found == nil && injection.Covers(in.uses[i]) {
			found = &injection
			in.applied[i] = true
		}
	}
	if found != nil && !h.ended {
		used.Result = found.Result
		used.Failed = found.Failed
		h.fork.record.AddDeclared(h.step, used, rundata.Injected, true)
	}
	return found
}

// Injected is for the chat mind's scripted tools, which do not come through Call.
func (h *host) Injected(tool, arguments string) (result string, failed, ok bool) {
	injection := h.replaceUse(toolbox.Use{Name: tool, Arguments: arguments}, tool)
	if injection == nil {
		return "", false, false
	}
	return injection.Result, injection.Failed, true
}

// retell returns a request with the results of seen tools replaced, and a digest of all that has been injected so far.
func (h *host) retell(path string, body []byte) (_ []byte, digest string, err error) {
	in := h.fork.injector
	if in == nil || h.scope != scopeMind {
		return body, "", nil
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if endpoint, _ := apis.At(path); endpoint != nil && endpoint.Retell != nil {
		body, err = in.retell(endpoint, body, &h.fork.record)
	}
	for i, injection := range in.injections {
		if in.applied[i] {
			digest = canon.Digest(digest, injection.Tool, strconv.Itoa(injection.Use), injection.Result, strconv.FormatBool(injection.Failed))
		}
	}
	return body, digest, err
}

func (in *injector) retell(endpoint *wire.Endpoint, body []byte, record *rundata.Fork) ([]byte, error) {
	results := endpoint.Traffic(gjson.ParseBytes(body)).Results
	for row, place := range record.PlacesOfResults(results) {
		if _, isKnown := in.sent[row]; !isKnown {
			in.sent[row] = results[place]
			in.claim(record.ToolUses[:row+1])
		}
	}
	replacements := map[int]steering.Injection{}
	for place, row := range in.rowsOf(results) {
		if i, isRetold := in.retold[row]; isRetold {
			replacements[place] = in.injections[i]
		}
	}
	if len(replacements) == 0 {
		return body, nil
	}
	place := -1
	body = endpoint.RewriteResults(body, func(object gjson.Result, fields []string) string {
		place++
		if injection, ok := replacements[place]; ok {
			return wire.Replacing(object, fields, endpoint.Retell(injection.Result, injection.Failed))
		}
		return object.Raw
	})
	if place+1 != len(results) {
		return nil, fmt.Errorf("inject cannot tell which of the request's %d tool results to replace; declare the tool under `tools`", len(results))
	}
	return body, nil
}

// claim gives the last of some uses to the injection that covers it, unless that one's tool comes through the harness.
func (in *injector) claim(uses []rundata.ToolUse) {
	row := len(uses) - 1
	use := &uses[row]
	nth := len(filter(uses, func(other rundata.ToolUse) bool { return other.Name == use.Name }))
	for i, injection := range in.injections {
		if injection.Tool != use.Name || !injection.Covers(nth) || in.uses[i] > 0 || use.Source == rundata.Injected {
			continue
		}
		in.retold[row] = i
		in.applied[i] = true
		use.Source = rundata.Injected
		use.Declared = ""
		use.Result = new(injection.Result)
		use.Failed = injection.Failed
	}
}

// rowsOf finds the use behind each of a request's results. Where models give no ids, or the
// same again, it goes by the text and from the newest, since a mind forgets the oldest first.
func (in *injector) rowsOf(results []wire.SentResult) map[int]int {
	waiting := map[string][]int{}
	for _, row := range slices.Sorted(maps.Keys(in.sent)) {
		id := in.sent[row].ID
		waiting[id] = append(waiting[id], row)
	}
	isUnique := map[string]bool{}
	for id, rows := range waiting {
		isUnique[id] = id != "" && len(rows) == 1
	}
	found := map[int]int{}
	for place, result := range slices.Backward(results) {
		rows := waiting[result.ID]
		for i, row := range slices.Backward(rows) {
			if sent := in.sent[row]; isUnique[result.ID] || sent.Name == result.Name && sent.Text == result.Text {
				found[place] = row
				waiting[result.ID] = slices.Delete(rows, i, i+1)
				break
			}
		}
	}
	return found
}
