package scenarios

import (
	"fmt"

	"github.com/forklab/forklab/internal/base/tree"
)

// parseSteering reads a variant's `switch` and `inject`.
func (l *loader) parseSteering(v *Variant, settings *tree.Node) {
	if node := settings.Get("switch"); !node.Is(tree.Null) {
		tree.Decode(node, "switch", &v.Switch, l.problems)
		if v.Switch == nil || v.Switch.Call == 0 || len(v.Switch.Roles) == 0 {
			l.problems.Add(node.Problem("write both, as in {call: 7, llm_roles: {default: cheap}}", "a switch needs a call and llm_roles"))
			return
		}
		for role, model := range v.Switch.Roles {
			at := placeOf(node.Get("llm_roles").Get(role))
			l.checkRoute(role, model, v.Models, at)
			l.refuseFixedRole(role, at)
		}
	}
	tree.Decode(settings.Get("inject"), "inject", &v.Inject, l.problems)
	for i, injection := range v.Inject {
		node := settings.Nearest(fmt.Sprint("inject.", i))
		if injection.Tool == "" || node.Get("result") == nil {
			l.problems.Add(node.Problem("write both, as in {tool: refund, result: Service unavailable.}", "an injection needs a tool and a result"))
		}
	}
}
