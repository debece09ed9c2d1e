package cognitive

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/minds"
)

// The jobs that a model can do in place of the rules.
const (
	rolePerceive    = "perceive"
	roleRespond     = "respond"
	roleHypothesise = "hypothesise"
	rolePlan        = "plan"
)

func (t *turn) hasModel(role string) bool {
	_, served := t.host.Model(role)
	return served
}

// shapes builds JSON schemas as text, since a model writes properties in the schema's order.
type shapes struct {
	// bounded adds size limits, which keep a small model from running on.
	// Anthropic's API refuses them.
	bounded bool
}

func (s shapes) limit(keyword string, most int) string {
	if !s.bounded {
		return ""
	}
	return fmt.Sprintf(`,%q:%d`, keyword, most)
}

func (s shapes) text(most int) string { return `{"type":"string"` + s.limit("maxLength", most) + `}` }

func (s shapes) list(item string, most int) string {
	return `{"type":"array","items":` + item + s.limit("maxItems", most) + `}`
}

func (shapes) choice(values ...string) string {
	list, _ := json.Marshal(values)
	return `{"type":"string","enum":` + string(list) + `}`
}

// object takes names and schemas by turns. All are required.
func (shapes) object(pairs ...string) string {
	var properties, names []string
	for i := 0; i < len(pairs); i += 2 {
		names = append(names, `"`+pairs[i]+`"`)
		properties = append(properties, `"`+pairs[i]+`":`+pairs[i+1])
	}
	return `{"type":"object","properties":{` + strings.Join(properties, ",") + `},"required":[` + strings.Join(names, ",") + `],"additionalProperties":false}`
}

// consult asks a role's model, and decodes its answer into result if it fits the schema.
func (t *turn) consult(role string, prompt minds.Prompt, schema func(shapes) string, result any) error {
	model, _ := t.host.Model(role)
	prompt.Schema = json.RawMessage(schema(shapes{bounded: cmp.Or(apis.Named(model.API), apis.All[0]).BoundsSchemas}))
	answer, err := minds.Ask(t.ctx, t.host, role, prompt)
	if err != nil {
		return err
	}
	if err = validate(answer.Text, schema(shapes{})); err == nil {
		err = json.Unmarshal([]byte(answer.Text), result)
	}
	if err == nil {
		return nil
	}
	mend := "use a model that supports JSON schemas, or route the role to none"
	if answer.Outcome == wire.Truncated {
		mend = "raise the model's max_tokens"
	}
	reason := strings.Join(strings.Fields(err.Error()), " ")
	return &minds.Failure{Type: "invalid_output", Message: fmt.Sprintf("the %s role answered %.120q, which does not fit its schema (%s); %s", role, answer.Text, reason, mend)}
}

func validate(text, schema string) error {
	const location = "forklab:answer"
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(schema))
	if err != nil {
		return err
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource(location, document); err != nil {
		return err
	}
	compiled, err := compiler.Compile(location)
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return err
	}
	return compiled.Validate(value)
}

// dialogue makes a prompt from turns that alternate between the user and the model.
func dialogue(system string, turns ...string) minds.Prompt {
	prompt := minds.Prompt{System: system}
	for i, text := range turns {
		prompt.Messages = append(prompt.Messages, minds.Message{Role: []string{minds.User, minds.Assistant}[i%2], Text: text})
	}
	return prompt
}

func bullets(lines []string) string {
	if len(lines) == 0 {
		return "(none)"
	}
	return "- " + strings.Join(lines, "\n- ")
}
