package dispatch

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/mask"
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/wire"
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
	// Header, Stream and Dir are as in minds.Request.
	Header http.Header
	Stream func(event []byte)
	Dir    string
	// Masks blank parts of the request for its hash. The provider gets them as they are.
	Masks *mask.Set
}

// dirMark stands for a fork's folder in stored requests and answers.
const dirMark = "<forklab:dir>"

// prepared is a request with the model's id and params in its Body.
type prepared struct {
	Request
	stored tape.Request
	// masked counts the places that masks blanked.
	masked int
	// relayed says that Stream has been called, and live is the answer as it came.
	relayed bool
	live    []byte
}

func prepare(request Request) (*prepared, error) {
	if !gjson.ValidBytes(request.Body) || !gjson.ParseBytes(request.Body).IsObject() {
		return nil, errors.New("the request's body is not a JSON object")
	}
	if api := wire.APIOf(request.Path); api != request.Model.API && api != "" {
		return nil, fmt.Errorf("the request is for %s of the %s API, but the model %q speaks the %s API, and requests are not translated; use a model with `api: %s`",
			request.Path, api, request.Name, request.Model.API, api)
	}
	p := &prepared{Request: request}
	p.Body, p.Header = withModel(request.Body, request.Model), wire.Forwarded(request.Header)
	body := p.Body
	if request.Dir != "" || request.Masks != nil {
		// Masks cover what the mind wrote, never the params that tell variants apart.
		body, p.masked = request.Masks.Apply(p.withoutDir(canon.Append(nil, request.Body)))
		body = withModel(body, request.Model)
	}
	body = withoutKey(canon.Append(make([]byte, 0, len(body)), body), request.Model)
	p.stored = tape.Request{Model: request.Name, Path: request.Path, Features: wire.Features(p.Header), Body: body}
	p.stored.Hash = canon.Hash(request.Name, request.Path+p.stored.Features, string(body))
	return p, nil
}

// withoutKey keeps a key that a mind has quoted out of every file.
func withoutKey(body []byte, model *provider.Model) []byte {
	if model.KeyEnv == "" {
		return body
	}
	return (&endpoint{key: strings.TrimSpace(os.Getenv(model.KeyEnv))}).redact(body)
}

func (p *prepared) dirInJSON() []byte {
	quoted := canon.AppendString(nil, p.Dir)
	return quoted[1 : len(quoted)-1]
}

func (p *prepared) withoutDir(body []byte) []byte {
	if p.Dir == "" {
		return body
	}
	return bytes.ReplaceAll(body, p.dirInJSON(), []byte(dirMark))
}

// withDir makes another fork's answer name this fork's folder where it named its own.
func (p *prepared) withDir(body []byte) []byte {
	if p.Dir == "" {
		return body
	}
	return bytes.ReplaceAll(body, []byte(dirMark), p.dirInJSON())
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
