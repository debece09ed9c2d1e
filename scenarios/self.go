package scenarios

import (
	"encoding/json"
	"errors"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/internal/minds/selfstate"
	"github.com/forklab/forklab/minds"
)

func parseGrant(stimulus *tree.Node, kind string, problems *problem.List) json.RawMessage {
	node := stimulus.Get("grant")
	if node.Is(tree.Null) {
		return nil
	}
	if kind != minds.Say && kind != minds.Wait {
		problems.Add(node.Problem("move it to a `say`, or to a `wait` that makes a wake due", "%s cannot have a grant", kind))
	}
	return node.JSON()
}

// noteGrant checks a grant once a case has filled it in.
func (l *loader) noteGrant(s Stimulus) {
	if s.Grant == nil {
		return
	}
	l.usage.grant = s.at
	if s.Step == 0 && placeholder.Match(s.Grant) {
		return
	}
	_, err := selfstate.ParsePermissions(s.Grant)
	if refusal, ok := errors.AsType[*admission.Refusal](err); ok {
		l.problems.Add(s.at.problem("", "%s", refusal.Detail))
	}
}

// checkSelf makes sure that neither `self` nor a grant is silently ignored.
func (l *loader) checkSelf() {
	s := l.scenario
	if s.Kind == nil {
		return
	}
	inherits := s.Snapshot != nil && selfstate.Has(s.Snapshot.State) || s.Warmup != nil && s.Warmup.Base.Self != nil
	at := placeOf(l.root.Nearest("self"))
	for _, v := range s.Variants {
		switch {
		case v.Self != nil && !l.spec.Self:
			l.problems.Add(at.problem("remove it, or use the chat or the cognitive mind", "the %s mind has no self", l.spec.Name))
		case v.Self != nil && !inherits && (s.Snapshot != nil || s.Warmup != nil):
			l.problems.Add(at.problem("put `self` in the scenario that makes the snapshot", "a self is set only at genesis, and the snapshot has none"))
		case v.Self == nil && !inherits && l.usage.grant != place{}:
			l.problems.Add(l.usage.grant.problem("add `self: {profile: {name: …}}` to the scenario", "a grant needs a mind with a self"))
		}
	}
}
