package cognitive

import (
	"slices"

	"github.com/forklab/forklab/minds/cognitive/internal/language"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

// maxInvestigations bounds the questions that curiosity keeps open. The oldest gives way.
const maxInvestigations = 8

// setGoal carries out the operator's `goal`. Setting a goal again takes up suspended work.
func (t *turn) setGoal(g goalAction, cause string) {
	key := language.Key(g.Title)
	goal, known := t.Goals.Get(key)
	switch {
	case !t.has(goals):
		t.ignore("goals are ablated", cause)
	case g.Status == state.Completed || g.Status == state.Abandoned:
		if !known || goal.Status != state.Active {
			t.ignore("no active goal is titled "+g.Title, cause)
			return
		}
		t.closeGoal(key, g.Status, cause)
	default:
		goal.Title, goal.Priority = g.Title, valueOr(g.Priority, 0.5)
		if steps := g.plannedSteps(); steps != nil {
			goal.Steps = steps
		}
		t.pursue(t.openGoal(goal, cause), "goal")
	}
}

func (t *turn) openGoal(goal state.Goal, cause string) state.Goal {
	eventType := "goal_created"
	if goal.Status == state.Active {
		eventType = "goal_updated"
	}
	event := t.emit(eventType, goal.Title, fields{"priority": goal.Priority}, cause)
	goal.Header, goal.Status = t.header(language.Key(goal.Title), event), state.Active
	put(t, &t.Goals, goal)
	if !slices.Contains(t.Self.CurrentGoals, goal.Title) {
		t.Self.CurrentGoals = append(t.Self.CurrentGoals, goal.Title)
	}
	t.stir(taskCompletion, 0.05, event)
	return goal
}

// pursue derives a want from a goal.
func (t *turn) pursue(goal state.Goal, origin string) {
	want := state.Want{Description: goal.Title, Origin: origin, Goal: goal.Key, Strength: 0.4 + 0.5*goal.Priority, Urgency: language.Urgency(goal.Title)}
	if goal.Question == "" {
		want.Action = t.actionFor(goal.Title)
	}
	// What a goal stands for is its last request, to which the others lead up.
	for _, step := range goal.Steps {
		if step.Capability != "" {
			want.Action = step.Action
		}
	}
	t.want(want, goal.Event)
}

func (t *turn) closeGoal(key, status, cause string) {
	goal, _ := t.Goals.Get(key)
	if goal.Status != state.Active {
		return
	}
	goal.Status = status
	event := t.emit("goal_"+status, goal.Title, nil, cause, goal.Event)
	put(t, &t.Goals, goal)
	t.Self.CurrentGoals = slices.DeleteFunc(t.Self.CurrentGoals, func(title string) bool { return language.Key(title) == key })
	t.stir(taskCompletion, -0.05, event)
	t.giveUp(key, "its goal is "+status, event)
}

// monitorGoals takes up a stalled goal again when an observation bears on it.
func (t *turn) monitorGoals(observation, cause string) {
	if !t.has(goals) {
		return
	}
	stems := language.Stems(observation)
	for _, goal := range t.Goals.Find(state.Live, reach) {
		want, _ := t.Wants.Get(goal.Key)
		stalled := want.Status == state.Expired || want.Status == state.Declined
		if !stalled || goal.Question != "" || language.Overlap(stems, language.Stems(goal.Title)) < 0.5 {
			continue
		}
		t.propose(&thought{
			process: "monitor", subject: goal.Key, summary: "Stalled: " + goal.Title, causes: []string{cause, goal.Event},
			features: features{Salience: 0.6, Consequence: goal.Priority, OperatorPriority: fromOperator.priority},
			effect: func(cause string) error {
				if goal, _ := t.Goals.Get(goal.Key); goal.Status == state.Active {
					goal.Event = cause
					t.pursue(goal, "goal")
				}
				return nil
			},
		})
	}
}

// wonder proposes to investigate something. The question is the key of what is in doubt.
func (t *turn) wonder(title, question string, claim features, cause string) {
	if goal, _ := t.Goals.Get(language.Key(title)); !t.has(curiosity) || goal.Status == state.Active {
		return
	}
	claim.Salience, claim.Consequence = t.drive(curiosity), 0.5
	t.propose(&thought{process: "wonder", subject: language.Key(title), summary: title, features: claim, causes: []string{cause}, effect: func(cause string) error {
		if !t.has(goals) {
			t.want(state.Want{Description: title, Origin: curiosity, Strength: 0.4 + 0.3*t.drive(curiosity), Urgency: language.Urgency(title)}, cause)
			return nil
		}
		open := slices.DeleteFunc(live(t.Goals), func(goal state.Goal) bool { return goal.Question == "" })
		if len(open) >= maxInvestigations {
			t.closeGoal(open[0].Key, state.Abandoned, cause)
		}
		t.pursue(t.openGoal(state.Goal{Title: title, Priority: round(0.6 * t.drive(curiosity)), Question: question}, cause), curiosity)
		return nil
	}})
}

// answerInvestigations completes those that a belief's fate has settled.
func (t *turn) answerInvestigations(question, cause string) {
	for _, goal := range live(t.Goals) {
		if goal.Question == question {
			t.closeGoal(goal.Key, state.Completed, cause)
		}
	}
}
