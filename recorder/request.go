package recorder

import (
	"errors"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/canon"
	"github.com/forklab/forklab/internal/provider"
	"github.com/forklab/forklab/internal/tape"
)

// Request is one call as a mind wrote it.
type Request struct {
	// Scope keeps apart the calls of the mind, the judge and so on.
	Scope string
	// Name is the scenario's name for Model.
	Name  string
	Model *provider.Model
	Path  string
	Body  []byte
}

// prepared is a request with the model's id and params in its Body.
type prepared struct {
	Request
	stored tape.Request
}

func prepare(request Request) (*prepared, error) {
	if !gjson.ValidBytes(request.Body) || !gjson.ParseBytes(request.Body).IsObject() {
		return nil, errors.New("the request's body is not a JSON object")
	}
	request.Body = withModel(request.Body, request.Model)
	body := canon.Append(make([]byte, 0, len(request.Body)), request.Body)
	hash := canon.Hash(request.Name, request.Path, string(body))
	return &prepared{request, tape.Request{Hash: hash, Model: request.Name, Path: request.Path, Body: body}}, nil
}

// withModel keeps the bytes of every other field, since the order inside a
// schema matters to a model. A param that is null removes its field.
func withModel(body []byte, model *provider.Model) []byte {
	out := make([]byte, 0, len(body)+len(model.ID)+len(model.Params)+16)
	out = canon.AppendString(append(out, `{"model":`...), model.ID)
	appendField := func(key, value gjson.Result) {
		out = append(append(append(append(out, ','), key.Raw...), ':'), value.Raw...)
	}
	params := gjson.ParseBytes(model.Params)
	gjson.ParseBytes(body).ForEach(func(key, value gjson.Result) bool {
		if key.Str != "model" && !params.Get(gjson.Escape(key.Str)).Exists() {
			appendField(key, value)
		}
		return true
	})
	params.ForEach(func(key, value gjson.Result) bool {
		if value.Type != gjson.Null {
			appendField(key, value)
		}
		return true
	})
	return append(out, '}')
}
