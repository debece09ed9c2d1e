package dispatch

import (
	"context"
	"slices"

	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/recorder"
)

// Under a mask, two variants' requests can have one hash and yet differ, and a
// request that touches a server's state can be the same and yet mean something
// else. Such an answer is kept under the name of each variant that earned it.

// isOwned reports whether a call's answer is kept under its variants' names.
func (p *prepared) isOwned() bool {
	return len(p.Owners) > 0 && p.key.Variant == "" && (p.masked > 0 || p.isPrivate())
}

func (p *prepared) isPrivate() bool {
	return p.Private || !p.joins && p.endpoint.Stateful != nil && p.endpoint.Stateful(p.Path, p.written)
}

func (p *prepared) keyOf(owner string) tape.Key {
	key := p.key
	key.Variant = owner
	return key
}

func (g *Group) answerOwned(ctx context.Context, p *prepared) (Result, error) {
	result, err := g.findOwned(ctx, p)
	if err != nil {
		return result, err
	}
	for _, owner := range p.Owners {
		if err := g.recorder.keepCopy(p, result, p.keyOf(owner)); err != nil {
			return result, err
		}
	}
	return result, nil
}

// findOwned takes another variant's answer only if their requests were equal before masking.
func (g *Group) findOwned(ctx context.Context, p *prepared) (Result, error) {
	r := g.recorder
	own := p.keyOf(p.Owners[0])
	// The owners have been one fork so far, so what one of them earned the others would have.
	for _, owner := range slices.Concat(p.Owners, p.Kin) {
		if result, ok, err := r.recall(ctx, p, r.options.Sources, p.keyOf(owner), own); ok || err != nil {
			return result, err
		}
	}
	if p.Private {
		return r.live(ctx, p, own)
	}
	if result, ok, err := r.recallUnowned(ctx, p, own); ok || err != nil {
		return result, err
	}
	if p.isPrivate() {
		return r.live(ctx, p, own)
	}
	return g.answer(ctx, p, p.key.OfEqual(p.unmasked), own)
}

// A roster is a Source that knows which variants it was made for.
type roster interface{ Variants() []string }

// recallUnowned serves files from before answers had owners, to the variants that they were made for.
func (r *Recorder) recallUnowned(ctx context.Context, p *prepared, own tape.Key) (Result, bool, error) {
	var sources []Source
	for _, source := range r.options.Sources {
		listed, isRoster := source.(roster)
		if _, has, _ := source.Answer(p.key); !has || isRoster && !slices.Contains(listed.Variants(), own.Variant) {
			continue
		}
		if isRoster && len(listed.Variants()) == 1 || p.rules.Predates(rules.MaskedSharing) {
			sources = append(sources, source)
		}
	}
	return r.recall(ctx, p, sources, p.key, own)
}

// keepCopy journals an answer for one more variant.
func (r *Recorder) keepCopy(p *prepared, result Result, key tape.Key) error {
	if key == result.Key || r.options.Earlier != nil && r.options.Earlier.Has(key) {
		return nil
	}
	answer := result.Answer
	answer.Key = key
	answer.Live = false
	answer.Shared = result.Source != recorder.Recorded
	return r.journal(p, answer)
}
