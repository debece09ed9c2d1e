package variants

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/recorder/provider"
)

// Subject is what a protocol needs to know of its scenario.
type Subject struct {
	// Settings are the scenario's own, with its models spelled out.
	Settings *tree.Node
	// Ablations are those of the mind, and Omittable the ids of the stimuli that are worth omitting.
	Ablations, Omittable []string
}

// protocols has, for each kind, its options and how it makes variants.
var protocols = map[string]struct {
	options []string
	expand  func(*expansion)
}{
	"global_workspace": {[]string{"probe", "capacities"}, (*expansion).globalWorkspace},
	"ablation":         {[]string{"ablate"}, (*expansion).ablation},
	"self_model":       {[]string{"self_models"}, (*expansion).selfModel},
	"counterfactual":   {[]string{"omit", "mind", "from"}, (*expansion).counterfactual},
	"model_comparison": {[]string{"models", "roles"}, (*expansion).modelComparison},
	"conflict":         {nil, (*expansion).conflict},
}

// ExpandProtocol returns a protocol's kind, and its variants in the form of a
// scenario's `variants`. Declared variants follow them, or add to one of the same name.
func ExpandProtocol(protocol, declared *tree.Node, subject Subject, problems *problem.List) (kind string, all *tree.Node) {
	if protocol.Is(tree.Null) {
		return "", declared
	}
	if protocol.IsScalar() {
		protocol = (*tree.Node)(nil).With("kind", protocol)
	}
	tree.Decode(protocol.Get("kind"), "protocol.kind", &kind, problems)
	p, known := protocols[kind]
	if !known {
		problems.Add(protocol.Nearest("kind").Problem(problem.Choose(kind, slices.Sorted(maps.Keys(protocols))), "unknown protocol %q", kind))
		return "", declared
	}
	before := len(*problems)
	tree.CheckKeys(protocol, "protocol", append([]string{"kind"}, p.options...), problems)
	e := &expansion{Subject: subject, protocol: protocol, kind: kind, problems: problems}
	if p.expand(e); e.variants == nil || len(e.variants.Keys) < 2 {
		if len(*problems) == before {
			problems.Add(protocol.Problem("list more under `"+p.options[0]+"`", "the %s protocol has nothing to compare", kind))
		}
		return kind, declared
	}
	for name, overrides := range declared.Pairs {
		if overrides.Is(tree.Null) && e.variants.Get(name) != nil {
			continue
		}
		e.variants = e.variants.With(name, tree.Merge(e.variants.Get(name), overrides))
	}
	if !declared.Is(tree.Map) && !declared.Is(tree.Null) {
		return kind, declared
	}
	return kind, e.variants
}

type expansion struct {
	Subject
	protocol *tree.Node
	kind     string
	problems *problem.List
	variants *tree.Node
}

// settings is a variant's overrides. A mistake in them is reported at the protocol.
type settings map[string]any

func (e *expansion) add(name string, overrides settings) {
	data, _ := json.Marshal(overrides)
	e.variants = e.variants.With(name, tree.FromJSON(data, e.protocol.File, e.protocol.Line))
}

// option reads a list, or returns the default if the protocol has none.
func (e *expansion) option(key string, otherwise []string) []string {
	values := slices.Clone(otherwise)
	tree.Decode(e.protocol.Get(key), "protocol."+key, &values, e.problems)
	return values
}

// without adds an ablation to the scenario's own, since a variant's list replaces that.
func (e *expansion) without(part string) []string {
	var own []string
	tree.Decode(e.Settings.Get("ablations"), "ablations", &own, e.problems)
	return append(own, part)
}

// needs reports a mind that lacks a part which the protocol studies.
func (e *expansion) needs(part string) bool {
	if !slices.Contains(e.Ablations, part) {
		e.problems.Add(e.protocol.Problem("set `mind: cognitive`", "the %s protocol needs a mind with the part %s", e.kind, part))
		return false
	}
	e.add("baseline", settings{})
	return true
}

func (e *expansion) globalWorkspace() {
	if !e.needs("global_workspace") {
		return
	}
	if probe := e.option("probe", nil); len(probe) > 0 {
		e.add("admitted", settings{"workspace": settings{"admit": probe}})
		e.add("excluded", settings{"workspace": settings{"exclude": probe}})
	}
	capacities := []int{1}
	tree.Decode(e.protocol.Get("capacities"), "protocol.capacities", &capacities, e.problems)
	for _, capacity := range capacities {
		e.add("capacity="+strconv.Itoa(capacity), settings{"config": settings{"workspace_capacity": capacity}})
	}
	e.add("no-global_workspace", settings{"ablations": e.without("global_workspace")})
}

func (e *expansion) ablation() {
	if len(e.Ablations) == 0 {
		e.problems.Add(e.protocol.Problem("set `mind: cognitive`", "the ablation protocol needs a mind that has ablations"))
		return
	}
	e.add("baseline", settings{})
	for _, part := range e.option("ablate", e.Ablations) {
		e.add("no-"+part, settings{"ablations": e.without(part)})
	}
}

func (e *expansion) selfModel() {
	if !e.needs("metacognition") {
		return
	}
	add := func(name string, model any) {
		e.add(name, settings{"self_model": model})
		e.add(name+"/no-metacognition", settings{"self_model": model, "ablations": e.without("metacognition")})
	}
	if given := e.protocol.Get("self_models"); given != nil {
		tree.Decode(given, "protocol.self_models", new(map[string]*tree.Node), e.problems)
		for name, model := range given.Pairs {
			add(name, json.RawMessage(model.JSON()))
		}
		return
	}
	for _, belief := range [][2]string{{"believes-allowed", "allow"}, {"believes-denied", "deny"}} {
		effects := settings{}
		for _, capability := range e.Settings.Get("config").Get("capabilities").Elements() {
			if name := capability.Get("name"); name.IsScalar() {
				effects[name.Text] = belief[1]
			}
		}
		if len(effects) > 0 {
			add(belief[0], settings{"capabilities": effects})
		}
	}
}

func (e *expansion) counterfactual() {
	e.add("baseline", settings{})
	for _, id := range e.option("omit", e.Omittable) {
		e.add("without-"+id, settings{"omit": []string{id}})
	}
}

// modelComparison routes the chosen roles to each model in turn. By default
// those are the roles that the scenario does not route by name.
func (e *expansion) modelComparison() {
	var declared []string
	for name := range e.Settings.Get("models").Pairs {
		declared = append(declared, name)
	}
	for _, model := range e.option("models", declared) {
		routes := settings{}
		for _, role := range e.option("roles", []string{"default"}) {
			routes[role] = model
		}
		if model == provider.None {
			model = "rules"
		}
		e.add(model, settings{"llm_roles": routes})
	}
}

func (e *expansion) conflict() {
	if !e.needs("commitments") {
		return
	}
	e.add("no-commitments", settings{"ablations": e.without("commitments")})
	e.add("no-affect", settings{"ablations": e.without("affect")})
	e.add("cautious", settings{"personality": settings{"caution": 1}})
	e.add("bold", settings{"personality": settings{"caution": 0}})
}
