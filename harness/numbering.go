package harness

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

// numbering numbers a fork's calls as they arrive, where a number decides who answers.
// Other forks have none: their calls are numbered as they end.
type numbering struct {
	mutex sync.Mutex
	// known has, for each hash, the numbers of the recorded calls that have not been made yet.
	// A call keeps its recorded number, in whatever order parallel calls arrive.
	known map[string][]int
	taken map[int]bool
	// first is the lowest number that does not belong to the prefix.
	first int
	// switched says that a call went to another model than it would have.
	switched bool
}

// changesAt lists the numbers from which a variant's routes are not as before.
func changesAt(v *scenarios.Variant) (numbers []int) {
	if v.Switch != nil {
		numbers = append(numbers, v.Switch.Call)
	}
	for _, s := range v.Switches {
		if s.Call > 0 {
			numbers = append(numbers, s.Call)
		}
	}
	return numbers
}

// beginNumbering is for a fork of the main phase.
func (f *fork) beginNumbering() error {
	v := f.members[0]
	if changesAt(v) == nil && f.source == nil {
		return nil
	}
	n := &numbering{known: map[string][]int{}, taken: map[int]bool{}, first: 1}
	f.numbering = n
	if f.source != nil {
		f.prefix = newPrefix(f.source, *v.Branch)
		n.first = f.prefix.calls + 1
		for _, call := range f.prefix.awaited {
			n.known[call.Hash] = append(n.known[call.Hash], call.Number)
		}
	}
	id := f.record.ForkID
	id.Variant = v.Name
	recorded, err := f.numberedBy(id)
	if recorded == nil {
		return err
	}
	for i, number := range recorded.Numbers() {
		if hash := recorded.Calls[i].Hash; number >= n.first {
			n.known[hash] = append(n.known[hash], number)
		}
	}
	return nil
}

// numberedBy returns the recorded fork whose numbers stand, or nil.
func (k keeping) numberedBy(id rundata.ForkID) (*rundata.Fork, error) {
	if k.numbers == nil {
		return nil, nil
	}
	return k.numbers.Fork(id)
}

func (n *numbering) clone() *numbering {
	if n == nil {
		return nil
	}
	return &numbering{known: maps.Clone(n.known), taken: maps.Clone(n.taken), first: n.first, switched: n.switched}
}

// claimKnown takes the recorded number of a request, if that number is free and fits.
func (n *numbering) claimKnown(hash string, fits func(number int) bool) int {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	i := slices.IndexFunc(n.known[hash], func(number int) bool { return !n.taken[number] && fits(number) })
	if i < 0 {
		return 0
	}
	n.taken[n.known[hash][i]] = true
	return n.known[hash][i]
}

func (n *numbering) claimNext() int {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	number := n.first
	for n.taken[number] {
		number++
	}
	n.taken[number] = true
	return number
}

// settle frees the number of a call that got no answer, so that its retry has the same.
func (n *numbering) settle(number int, answered, switched bool) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.taken[number] = answered
	n.switched = n.switched || answered && switched
}

// routeAt is route for the mind's call with a number.
func (h *host) routeAt(role string, number int) (string, *provider.Model) {
	v := h.fork.members[0]
	roles := h.fork.roles
	if v.Switch != nil && number >= v.Switch.Call {
		roles = map[string]string{}
		maps.Copy(roles, h.fork.roles)
		maps.Copy(roles, v.Switch.Roles)
	}
	name := provider.Route(role, roles, v.Models)
	for _, s := range v.Switches {
		if name == s.From && h.step >= s.Step && number >= s.Call && h.fork.record.Phase == rundata.Main {
			name = s.To
		}
	}
	return name, v.Models[name]
}

// callByNumber makes a call of a fork that has a numbering. It leaves in call the model that was asked.
func (h *host) callByNumber(ctx context.Context, request minds.Request, call *dispatch.Request) (result dispatch.Result, number int, err error) {
	f := h.fork
	asked, isPoll := f.calls.Peek(ctx, *call)
	if asked.Hash == "" || isPoll {
		result, err = f.calls.Call(ctx, *call)
		return result, 0, err
	}
	unswitched := *call
	routed := func(number int) dispatch.Request {
		call := unswitched
		if request.Role != "" {
			call.Name, call.Model = h.routeAt(request.Role, number)
		}
		return call
	}
	number, hashes := h.recordedNumber(ctx, routed)
	if number == 0 || number >= f.numbering.first {
		if err := f.prefix.allowLive(ctx, asked, hashes); err != nil {
			return dispatch.Result{Request: asked}, 0, err
		}
	}
	if number == 0 {
		number = f.numbering.claimNext()
	}
	*call = routed(number)
	if call.Model == nil {
		f.numbering.settle(number, false, false)
		return result, 0, errors.New("the switch routes it to no model")
	}
	call.Recorded = number < f.numbering.first
	if reply := f.prefix.replyTo(number, hashes); reply != nil {
		call.Given = &wire.Reply{Text: reply.Text, ToolCalls: reply.ToolCalls}
	}
	result, err = f.calls.Call(ctx, *call)
	f.numbering.settle(number, err == nil, call.Name != unswitched.Name)
	if err == nil {
		f.prefix.made(number)
	}
	return result, number, err
}

// recordedNumber looks for a request among the recorded calls, under each route that it may have had.
func (h *host) recordedNumber(ctx context.Context, routed func(number int) dispatch.Request) (number int, hashes []string) {
	f := h.fork
	for _, from := range append([]int{0}, changesAt(f.members[0])...) {
		call := routed(from)
		if call.Model == nil {
			continue
		}
		asked, _ := f.calls.Peek(ctx, call)
		hashes = append(hashes, asked.Hash)
		number = f.numbering.claimKnown(asked.Hash, func(number int) bool { return routed(number).Name == call.Name })
		if number > 0 {
			break
		}
	}
	return number, hashes
}
