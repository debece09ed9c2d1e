package dispatch

import (
	"slices"

	"github.com/forklab/forklab/internal/recorder/tape"
)

// kinsAnswers finds an independent variant's answers under the name of one that it is a copy of.
type kinsAnswers struct {
	Source
	name string
}

func (k kinsAnswers) Answer(key tape.Key) (tape.Answer, bool, error) {
	key.Variant = k.name
	return k.Source.Answer(key)
}

// sourcesFor lists where a call's answer may be: under its own key, and then under its kin's.
func (r *Recorder) sourcesFor(p *prepared) []Source {
	sources := slices.Clip(r.options.Sources)
	if p.key.Variant == "" {
		return sources
	}
	for _, name := range p.Kin {
		for _, source := range r.options.Sources {
			sources = append(sources, kinsAnswers{source, name})
		}
	}
	return sources
}
