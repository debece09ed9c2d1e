package dispatch

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/recorder"
)

// Edited stands in the place of a model's name for an answer that the user wrote.
const Edited = "(edited)"

// answerAsGiven writes the request's Given reply in the caller's API.
func answerAsGiven(p *prepared) (Result, *fault) {
	if p.endpoint.Codec == nil {
		return Result{}, lasting(recorder.Untranslatable, fmt.Sprintf("a request to %s cannot be answered with a reply; choose another call", p.Path))
	}
	prompt, err := p.endpoint.Codec.ReadPrompt(p.Path, gjson.ParseBytes(p.Model.WithoutRemoved(p.written)))
	if err != nil {
		return Result{}, lasting(recorder.Untranslatable, fmt.Sprintf("the reply cannot be written for this request: %v", err))
	}
	call := &translation{asked: p, asRead: prompt}
	call.response = p.endpoint.Codec.Respond(prompt, call.id(), Edited)
	answer := tape.Answer{Status: http.StatusOK, ContentType: "application/json", Translation: &tape.Translation{Given: true}}
	call.respond(&answer, wire.Reply{Text: p.Given.Text, ToolCalls: slices.Clone(p.Given.ToolCalls), Finish: wire.Complete})
	reply, failure := interpret(p, answer)
	return Result{Answer: answer, Reply: reply, Source: recorder.Recorded}, failure
}
