package harness

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/forklab/forklab/internal/minds/steering"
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
	// known has the recorded calls by their hashes, in the order in which they arrived.
	// A call keeps its recorded number, in whatever order parallel calls arrive.
	known map[string][]steering.Call
	taken map[int]bool
	// first is the lowest number that does not belong to the prefix.
	first int
	// borrows says that the numbers from first on are those of the source, whose calls may never come.
	// A new call then follows the highest that was answered, and the gaps are closed at the end.
	borrows  bool
	answered int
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
	n := &numbering{known: map[string][]steering.Call{}, taken: map[int]bool{}, first: 1}
	f.numbering = n
	id := f.record.ForkID
	id.Variant = v.Name
	recorded, err := f.numberedBy(id)
	var calls []steering.Call
	if f.source != nil {
		f.prefix = newPrefix(f.source, *v.Branch)
		n.first = f.prefix.calls + 1
		n.borrows = recorded == nil
		calls = filter(f.source.Calls, func(call steering.Call) bool { return call.Number > 0 && (call.Number < n.first || n.borrows) })
	}
	if recorded != nil {
		calls = append(calls, filter(numberedCalls(recorded), func(call steering.Call) bool { return call.Number >= n.first })...)
	}
	slices.SortStableFunc(calls, func(a, b steering.Call) int { return cmp.Compare(a.N, b.N) })
	for _, call := range calls {
		n.known[call.Hash] = append(n.known[call.Hash], call)
	}
	return err
}

func numberedCalls(fork *rundata.Fork) (calls []steering.Call) {
	for i, number := range fork.Numbers() {
		call := fork.Calls[i]
		calls = append(calls, steering.Call{Step: call.Step, Scope: call.Scope, Hash: call.Hash, N: call.N, Number: number})
	}
	return calls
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
	return &numbering{known: n.known, taken: maps.Clone(n.taken), first: n.first, borrows: n.borrows, answered: n.answered, switched: n.switched}
}

// claimKnown takes the recorded call with a hash whose number is free and fits. Without one it returns the zero Call.
func (n *numbering) claimKnown(hash string, fits func(number int) bool) steering.Call {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for _, call := range n.known[hash] {
		if !n.taken[call.Number] && fits(call.Number) {
			n.taken[call.Number] = true
			return call
		}
	}
	return steering.Call{}
}

func (n *numbering) claimNext() int {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	number := n.first
	if n.borrows {
		number = max(number, n.answered+1)
	}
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
	if answered {
		n.answered = max(n.answered, number)
		n.switched = n.switched || switched
	}
}

// routeAt is route for the mind's call with a number.
func (h *host) routeAt(role string, number int) (string, *provider.Model) {
	f := h.fork
	models := f.members[0].Models
	name := f.successorOf(provider.Route(role, f.rolesAt(number), models), h.step, number)
	return name, models[name]
}

// rolesAt applies the variant's `switch`.
func (f *fork) rolesAt(number int) map[string]string {
	change := f.members[0].Switch
	if change == nil || number < change.Call {
		return f.roles
	}
	roles := map[string]string{}
	maps.Copy(roles, f.roles)
	maps.Copy(roles, change.Roles)
	return roles
}

// successorOf names the model that a branch has put in the place of another, or else that one.
func (f *fork) successorOf(name string, step, number int) string {
	for _, s := range f.members[0].Switches {
		if name == s.From && step >= s.Step && number >= s.Call && f.record.Phase == rundata.Main {
			name = s.To
		}
	}
	return name
}

// rolesInForce are the routes after every switch that the fork has reached.
func (f *fork) rolesInForce() map[string]string {
	last := slices.Max(append(f.record.Numbers(), 0))
	roles := maps.Clone(f.rolesAt(last))
	for role, name := range roles {
		roles[role] = f.successorOf(name, f.lastStep(), last)
	}
	return roles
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
	number, matched, hashes := h.recordedNumber(ctx, routed)
	isPrefix := number > 0 && number < f.numbering.first
	if !isPrefix {
		if err := f.prefix.allowLive(ctx, asked, hashes); err != nil {
			return dispatch.Result{Request: asked}, 0, err
		}
	}
	*call = matched
	if number == 0 {
		number = f.numbering.claimNext()
		*call = routed(number)
	} else if !isPrefix && f.numbering.borrows && routed(number).Name != matched.Name {
		*call = routed(number)
	}
	if call.Model == nil {
		f.numbering.settle(number, false, false)
		return result, 0, errors.New("the switch routes it to no model")
	}
	call.Recorded = isPrefix
	if reply := f.prefix.replyTo(number); reply != nil {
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
func (h *host) recordedNumber(ctx context.Context, routed func(number int) dispatch.Request) (number int, matched dispatch.Request, hashes []string) {
	f := h.fork
	isBranch := f.source != nil
	for _, from := range append([]int{0}, changesAt(f.members[0])...) {
		call := routed(from)
		if call.Model == nil {
			continue
		}
		asked, _ := f.calls.Peek(ctx, call)
		hashes = append(hashes, asked.Hash)
		// A scenario's switch may have moved since it was recorded, and a branch's cannot.
		known := f.numbering.claimKnown(asked.Hash, func(number int) bool { return isBranch || routed(number).Name == call.Name })
		if known.Number == 0 {
			continue
		}
		// Of equal requests that ran at once, a later one may be the one before the cut.
		if isBranch {
			call.Occurrence = known.N
		}
		return known.Number, call, hashes
	}
	return 0, matched, hashes
}
