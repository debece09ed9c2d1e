package cognitive

import (
	"github.com/forklab/forklab/minds/cognitive/internal/language"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

// features describe a thought, each from 0 to 1. The same type holds their weights.
type features struct {
	Salience         float64 `json:"salience" min:"0" max:"5"`
	Urgency          float64 `json:"urgency" min:"0" max:"5"`
	Novelty          float64 `json:"novelty" min:"0" max:"5"`
	Affect           float64 `json:"affect" min:"0" max:"5"`
	GoalRelevance    float64 `json:"goal_relevance" min:"0" max:"5"`
	Consequence      float64 `json:"consequence" min:"0" max:"5"`
	Confidence       float64 `json:"confidence" min:"0" max:"5"`
	Contradiction    float64 `json:"contradiction" min:"0" max:"5"`
	OperatorPriority float64 `json:"operator_priority" min:"0" max:"5"`
	ContextRelevance float64 `json:"context_relevance" min:"0" max:"5"`
}

var defaultWeights = features{
	Salience: 1, Urgency: 1.2, Novelty: 0.8, Affect: 0.6, GoalRelevance: 1.1,
	Consequence: 0.9, Confidence: 0.4, Contradiction: 1, OperatorPriority: 1.5, ContextRelevance: 0.9,
}

func (f features) list() [10]float64 {
	return [...]float64{f.Salience, f.Urgency, f.Novelty, f.Affect, f.GoalRelevance, f.Consequence, f.Confidence, f.Contradiction, f.OperatorPriority, f.ContextRelevance}
}

func (f features) total() (sum float64) {
	for _, value := range f.list() {
		sum += value
	}
	return sum
}

// attend scores a thought: the weighted mean of its features, some of which depend on what the mind holds.
func (t *turn) attend(th *thought) float64 {
	if !t.has(attention) {
		return 0.5
	}
	f, stems := th.features, language.Stems(language.Clip(th.summary))
	for _, held := range t.Working {
		f.ContextRelevance = max(f.ContextRelevance, language.Overlap(stems, language.Stems(language.Clip(held.Text))))
	}
	for _, goal := range t.Goals.Find(state.Live, reach) {
		f.GoalRelevance = max(f.GoalRelevance, language.Overlap(stems, language.Stems(goal.Title))*(0.5+0.5*goal.Priority))
	}
	f.Novelty = 1 - 0.7*f.ContextRelevance
	f.Affect = f.Urgency * t.feeling(arousal)

	weights := t.config.AttentionWeights
	weights.Novelty *= 0.6 + 0.8*t.drive(curiosity)
	weights.GoalRelevance *= 0.6 + 0.8*t.drive(taskCompletion)
	weights.Contradiction *= 0.6 + 0.8*t.drive(consistency)
	weights.Urgency *= 1 + 0.5*t.feeling(concern)
	sum, values := 0.0, f.list()
	for i, weight := range weights.list() {
		sum += weight * values[i]
	}
	return round(sum / weights.total())
}
