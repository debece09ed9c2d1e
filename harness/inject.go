package harness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/variants/steering"
)

// injector replaces tools' results in one fork. The step's host guards it. The nil one replaces nothing.
type injector struct {
	injections []steering.Injection
	// uses counts, for each injection, the uses of its tool that came through the harness.
	uses    []int
	applied []bool
	// retold has the injection for each row of a tool that is only seen, whose result every later request must repeat.
	retold map[int]int
}

func newInjector(injections []steering.Injection) *injector {
	if injections == nil {
		return nil
	}
	return &injector{injections, make([]int, len(injections)), make([]bool, len(injections)), map[int]int{}}
}

func (in *injector) clone() *injector {
	if in == nil {
		return nil
	}
	return &injector{in.injections, slices.Clone(in.uses), slices.Clone(in.applied), maps.Clone(in.retold)}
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
		body, err = in.retell(endpoint, body, h.fork.record.ToolUses)
	}
	for i, injection := range in.injections {
		if in.applied[i] {
			digest = canon.Digest(digest, injection.Tool, strconv.Itoa(injection.Use), injection.Result, strconv.FormatBool(injection.Failed))
		}
	}
	return body, digest, err
}

func (in *injector) retell(endpoint *wire.Endpoint, body []byte, uses []rundata.ToolUse) ([]byte, error) {
	results := endpoint.Traffic(gjson.ParseBytes(body)).Results
	replacements := map[int]steering.Injection{}
	counts := map[string]int{}
	for row, use := range uses {
		counts[use.Name]++
		i, isRetold := in.retold[row]
		if !isRetold {
			i = slices.IndexFunc(in.injections, func(injection steering.Injection) bool {
				return injection.Tool == use.Name && injection.Covers(counts[use.Name]) && use.Source != rundata.Injected
			})
		}
		if i < 0 {
			continue
		}
		place := placeOfResult(uses[:row+1], results)
		if place < 0 {
			continue
		}
		replacements[place] = in.injections[i]
		in.retold[row] = i
		in.applied[i] = true
		uses[row].Source = rundata.Injected
		uses[row].Declared = ""
		uses[row].Result = new(in.injections[i].Result)
		uses[row].Failed = in.injections[i].Failed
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

// placeOfResult finds the result of the last of some uses among those of a request, or returns -1.
// Where models give no ids, or the same again, the nth such use has the nth such result.
func placeOfResult(uses []rundata.ToolUse, results []wire.SentResult) int {
	last := uses[len(uses)-1]
	earlier := len(filter(uses, func(use rundata.ToolUse) bool { return use.ID == last.ID && (use.ID != "" || use.Name == last.Name) })) - 1
	for place, result := range results {
		isAlike := result.ID == last.ID
		if result.ID == "" || last.ID == "" {
			isAlike = cmp.Or(result.Name, last.Name) == last.Name
		}
		if isAlike && earlier == 0 {
			return place
		}
		if isAlike {
			earlier--
		}
	}
	return -1
}
