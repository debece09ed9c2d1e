package cognitive

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

const (
	// patience is how many cycles a thought competes before it is dropped.
	patience = 3
	// forgotten is the activation below which an item is no longer held.
	forgotten = 0.05
)

// thought is something that a process wants the mind to take up. It has no effect unless it is admitted.
type thought struct {
	process string
	// subject tells a process's thoughts apart in the workspace. A step proposes
	// each subject once per occasion.
	subject, occasion string
	summary           string
	features          features
	causes            []string
	// insistent thoughts, such as a message and its reply, wait as long as it takes.
	insistent bool
	// effect gets the id of the event that admitted the thought.
	effect func(event string) error

	score  float64
	waited int
}

func (t *turn) propose(th *thought) {
	id := th.process + "\x00" + th.subject + "\x00" + th.occasion
	if t.proposed[id] {
		return
	}
	t.proposed[id] = true
	if mentions(th.summary, t.overrides.Exclude) {
		t.drop(th, "excluded")
		return
	}
	th.score = t.attend(th)
	t.agenda = append(t.agenda, th)
}

func (t *turn) drop(th *thought, reason string) {
	t.emit("thought_dropped", th.process+": "+th.summary, fields{"process": th.process, "reason": reason}, th.causes...)
}

func mentions(summary string, texts []string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(summary), strings.ToLower(text)) })
}

// settle runs cycles until no process has a thought left, or the limit is reached.
func (t *turn) settle() (settled bool, err error) {
	for cycle := 0; ; cycle++ {
		t.proposeIntentions()
		t.proposePlanWork()
		if len(t.agenda) == 0 {
			t.proposeReply()
		}
		if len(t.agenda) == 0 {
			return true, nil
		}
		if cycle == t.config.MaxCycles {
			t.emit("unsettled", fmt.Sprintf("%d thoughts still wait after %d cycles", len(t.agenda), cycle), nil)
			return false, nil
		}
		if err := cmp.Or(t.ctx.Err(), t.cycle()); err != nil {
			return false, err
		}
	}
}

// cycle broadcasts the winners of one competition, best first.
func (t *turn) cycle() error {
	t.Fork.Tallies["cycles"]++
	for _, th := range t.compete() {
		event := t.emit("thought_selected", th.process+": "+th.summary, fields{"process": th.process, "score": th.score}, th.causes...)
		if err := th.effect(event); err != nil {
			return err
		}
	}
	t.fade(t.config.Decay)
	if !t.has(globalWorkspace) {
		t.Workspace, t.Working = nil, nil
	}
	return nil
}

// compete fills the workspace from its incumbents and the agenda, and returns the newcomers.
func (t *turn) compete() (admitted []*thought) {
	type contender struct {
		held     state.Held
		strength float64
		newcomer *thought
	}
	var field []contender
	for _, th := range t.agenda {
		c := contender{state.Held{Kind: th.process, Header: state.Header{Key: th.subject}, Text: th.summary, Score: th.score, Activation: 1}, th.score, th}
		if mentions(th.summary, t.overrides.Admit) {
			c.strength++
		}
		field = append(field, c)
	}
	for _, held := range t.Workspace {
		renewed := slices.ContainsFunc(t.agenda, func(th *thought) bool { return th.process == held.Kind && th.subject == held.Key })
		if !renewed {
			field = append(field, contender{held: held, strength: held.Score * held.Activation})
		}
	}
	slices.SortStableFunc(field, func(a, b contender) int { return cmp.Compare(b.strength, a.strength) })

	t.Workspace, t.agenda = nil, nil
	for rank, c := range field {
		switch th := c.newcomer; {
		case rank < t.config.WorkspaceCapacity:
			if t.Workspace = append(t.Workspace, c.held); th != nil {
				admitted = append(admitted, th)
			}
		case th == nil:
		case th.insistent || th.waited+1 < patience:
			th.waited++
			t.agenda = append(t.agenda, th)
		default:
			t.drop(th, "outcompeted")
		}
	}
	return admitted
}

// fade lowers the activation of everything held.
func (t *turn) fade(factor float64) {
	for _, items := range []*[]state.Held{&t.Workspace, &t.Working} {
		for i := range *items {
			(*items)[i].Activation = round((*items)[i].Activation * factor)
		}
		*items = slices.DeleteFunc(*items, func(held state.Held) bool { return held.Activation < forgotten })
	}
}

// The sorts of item in working memory.
const (
	heldObservation = "observation"
	heldBelief      = "belief"
	heldMemory      = "memory"
)

// hold puts an item in working memory, which forgets its oldest to make room.
func (t *turn) hold(kind string, header state.Header, text string) {
	t.Working = slices.DeleteFunc(t.Working, func(held state.Held) bool { return held.Kind == kind && held.Key == header.Key })
	t.Working = append(t.Working, state.Held{Kind: kind, Header: header, Text: text, Activation: 1})
	t.Working = t.Working[max(len(t.Working)-t.config.WorkingMemoryCapacity, 0):]
}
