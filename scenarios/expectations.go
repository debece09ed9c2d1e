package scenarios

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
)

var (
	// searchKinds could always take JSON text, so they take a cell for a list only where that is plain.
	searchKinds      = []string{"contains", "not_contains", "word"}
	answerKinds      = slices.Concat(searchKinds, []string{"number", "choice", "exact_match", "f1"})
	replyKinds       = slices.Concat(answerKinds, []string{"equals", "set", "matches", "json", "judge"})
	expectationKinds = slices.Concat(replyKinds, []string{"any", "not", "event", "no_event", "tool_called", "tools_in_order", "state", "command", "file", "run"})
	optionKeys       = []string{"name", "weight", "extract", "tolerance", "min_score", "files"}
)

// flattened lists expectations with all that `any` and `not` hold.
func flattened(expectations []Expectation) (all []Expectation) {
	for _, e := range expectations {
		all = append(all, e)
		all = append(all, flattened(e.Of)...)
	}
	return all
}

func parseExpectations(list *tree.Node, problems *problem.List) (expectations []Expectation) {
	for _, node := range list.Elements() {
		kind, ok := soleKind(node, "expectation", expectationKinds, optionKeys, problems)
		if !ok {
			continue
		}
		value := node.Get(kind)
		e := Expectation{Kind: kind, at: placeOf(value)}
		before := len(*problems)
		if value.Is(tree.Null) {
			problems.Add(value.Problem("give it one, in quotes if it starts with #", "%s has no value", kind))
		} else {
			e.parseValue(value, problems)
		}
		e.parseOptions(node, problems)
		if len(*problems) == before {
			expectations = append(expectations, e)
		}
	}
	return expectations
}

func (e *Expectation) parseOptions(node *tree.Node, problems *problem.List) {
	var options struct {
		Name      string   `json:"name"`
		Weight    *float64 `json:"weight" min:"0" max:"1000000"`
		Files     string   `json:"files"`
		Extract   string   `json:"extract"`
		Tolerance float64  `json:"tolerance" min:"0"`
		MinScore  *float64 `json:"min_score" min:"0" max:"1"`
	}
	for _, key := range optionKeys {
		if value := node.Get(key); value != nil {
			tree.Decode((*tree.Node)(nil).With(key, value), "", &options, problems)
		}
	}
	e.Name = options.Name
	e.Weight = options.Weight
	e.Files = options.Files
	e.Tolerance = options.Tolerance
	e.MinScore = options.MinScore
	if e.Name == "score" {
		problems.Add(node.Get("name").Problem("choose another name", "the metric `score` is the mean of all expectations"))
	}
	if value := node.Get("tolerance"); value != nil && e.Kind != "number" {
		problems.Add(value.Problem("put it beside a `number`", "%s has no tolerance", e.Kind))
	}
	if value := node.Get("files"); value != nil && e.Kind != "run" {
		problems.Add(value.Problem("put it beside a `run`", "%s has no files", e.Kind))
	}
	if value := node.Get("min_score"); value != nil && e.Kind != "f1" {
		problems.Add(value.Problem("put it beside an `f1`, or inside a `state`", "%s has no min_score", e.Kind))
	}
	switch value := node.Get("extract"); {
	case value == nil:
	case options.Extract == "":
		problems.Add(value.Problem(extractMend, "extract has no value"))
	case !e.setExtract(options.Extract):
		problems.Add(value.Problem("put it beside an expectation on text", "%s reads no reply, so there is nothing to extract", e.Kind))
	}
}

// setExtract passes through `any` and `not`, and reports whether any expectation reads text.
func (e *Expectation) setExtract(how string) (readsText bool) {
	for i := range e.Of {
		if e.Of[i].setExtract(how) {
			readsText = true
		}
	}
	if slices.Contains(replyKinds, e.Kind) {
		e.Extract = cmp.Or(e.Extract, how)
		return true
	}
	return readsText
}

func (e *Expectation) parseInner(value *tree.Node, problems *problem.List) {
	switch count := len(value.Elements()); {
	case count == 0:
		problems.Add(value.Problem("list at least one expectation", "%s is an empty list", e.Kind))
	case count > 1 && e.Kind == "not":
		problems.Add(value.Problem("write `not: {any: […]}`, or a `not` for each", "not holds several expectations"))
	}
	e.Of = parseExpectations(value, problems)
	for _, inner := range e.Of {
		if inner.Name != "" || inner.Weight != nil {
			problems.Add(inner.at.problem("put it beside `"+e.Kind+"`", "an expectation inside %s has a name or a weight", e.Kind))
		}
	}
}

func (e *Expectation) parseValue(value *tree.Node, problems *problem.List) {
	switch e.Kind {
	case "json":
		if e.Data = value.JSON(); string(e.Data) == "false" {
			problems.Add(value.Problem("write `true` or a map of fields, or use `equals` for that word", "json cannot be false"))
		}
	case "any", "not":
		e.parseInner(value, problems)
	case "command":
		e.Data = parseScorer(value, problems)
	case "set":
		var words []string
		tree.Decode(value, e.Kind, &words, problems)
		e.Text = strings.Join(words, " ")
	case "event", "no_event":
		e.Data = parseMatch(value, e.Kind, "type", &EventMatch{}, problems)
	case "tool_called":
		e.Data = parseToolCall(value, problems)
	case "tools_in_order":
		e.Data = parseToolOrder(value, problems)
	case "file":
		e.Data = parseMatch(value, e.Kind, "path", &fileMatch{}, problems)
	case "run":
		e.Data = parseRun(value, problems)
	case "judge":
		e.parseJudge(value, problems)
	case "state":
		e.Data = parseMatch(value, e.Kind, "contains", &StateMatch{}, problems)
	default:
		e.parseText(value, problems)
	}
}

func (e *Expectation) parseText(value *tree.Node, problems *problem.List) {
	switch {
	case !value.Is(tree.List):
		tree.Decode(value, e.Kind, &e.Text, problems)
	case !slices.Contains(answerKinds, e.Kind):
		problems.Add(value.Problem("use `any` for several answers, or quotes if the brackets are text", "%s cannot be a list", e.Kind))
	case len(value.Items) == 0:
		problems.Add(value.Problem("list at least one answer", "%s is an empty list", e.Kind))
	default:
		tree.Decode(value, e.Kind, &e.Answers, problems)
	}
}

// parseMatch reads a map, or a bare value that stands for its main key.
func parseMatch(value *tree.Node, kind, mainKey string, match any, problems *problem.List) json.RawMessage {
	if value.IsScalar() {
		value = (*tree.Node)(nil).With(mainKey, value)
	}
	before := len(*problems)
	tree.Decode(value, kind, match, problems)
	data, err := json.Marshal(match)
	required := kind != "state" && value.Get(mainKey).Is(tree.Null)
	if len(*problems) == before && (err != nil || required || string(data) == "{}") {
		problems.Add(value.Problem("add `"+mainKey+":`", "%s does not say what to look for", kind))
	}
	return data
}
