package child

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/minds"
)

// maxOutput bounds what a program writes to either stream for one request.
const maxOutput = 64 << 20

// Request is one call of a method.
type Request struct {
	Method string
	Params any
	// Host serves the model calls that the program makes meanwhile. Nil refuses them.
	Host minds.Host
	// Dir is the fork's folder, whose path is masked in those calls.
	Dir string
}

// Call returns the result of a request, which is valid JSON. After an error the
// program has been killed, since nobody knows what state it was left in.
func (p *Process) Call(ctx context.Context, request Request) (json.RawMessage, error) {
	p.requests++
	message, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": p.requests, "method": request.Method, "params": request.Params})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	session := attach(ctx, cancel, p.models, request)
	go p.watchForHang(ctx, cancel, session, p.failure(hung, "neither answered `%s` nor called a model for %s; end each answer with a newline and flush it, or raise the `timeout`", request.Method, p.timeout))
	spare := context.AfterFunc(ctx, p.kill)

	// A program that writes without reading would block a long request for ever.
	go func() { _, _ = p.stdin.Write(append(message, '\n')) }()
	result, err := p.await(request.Method)
	if !spare() {
		err = context.Cause(ctx)
	}
	if err != nil {
		cancel(nil)
	}
	var callErr error
	p.calledModel, callErr = session.end()
	if err = cmp.Or(callErr, err); err != nil {
		p.Kill()
		return nil, p.withWithheld(err)
	}
	p.answered = true
	return p.models.Steady(result), nil
}

func (p *Process) watchForHang(ctx context.Context, cancel context.CancelCauseFunc, session *session, failure error) {
	for left := p.timeout; left > 0; left = p.timeout - session.quietFor() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(left):
		}
	}
	cancel(failure)
}

func (p *Process) await(method string) (json.RawMessage, error) {
	line, err := p.readAnswer()
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, p.failure(flooded, "wrote more than %d MiB to standard output for one `%s`; keep large state in files in `dir`", maxOutput>>20, method)
	case err != nil:
		return nil, p.died(method)
	}
	answer := gjson.ParseBytes(line)
	result, failure := answer.Get("result"), answer.Get("error")
	switch {
	case !utf8.Valid(line):
		return nil, p.failure(ProtocolError, "wrote a line that is not UTF-8 to standard output: %.200q", line)
	case !json.Valid(line) && bytes.Contains(line, []byte(`"result"`)) && (bytes.Contains(line, []byte("NaN")) || bytes.Contains(line, []byte("Infinity"))):
		return nil, p.failure(ProtocolError, "answered `%s` with NaN or Infinity, which JSON lacks; send null: %.200q", method, line)
	case !json.Valid(line) || !answer.IsObject() || !answer.Get("id").Exists() && !result.Exists():
		return nil, p.failure(ProtocolError, "wrote %.200q to standard output, which is for JSON-RPC answers only; print to standard error instead", line)
	case failure.Type != gjson.Null:
		return nil, p.failure(raised, "answered `%s` with an error: %.2000s", method, cmp.Or(failure.Get("message").Str, failure.String()))
	case answer.Get("id").String() != strconv.Itoa(p.requests):
		return nil, p.failure(ProtocolError, "answered request %d (`%s`) with the id %.40s; answer each request once, with its own id", p.requests, method, cmp.Or(answer.Get("id").Raw, "missing"))
	case !result.Exists() && len(answer.Map()) > 2:
		return nil, p.failure(ProtocolError, "answered `%s` without a `result`: %.200q", method, line)
	}
	// JavaScript drops a result that is undefined.
	return json.RawMessage(cmp.Or(result.Raw, "null")), nil
}

// readLine returns the next line that is not blank.
func (p *Process) readLine() (line []byte, err error) {
	for read := 0; ; {
		part, err := p.lines.ReadSlice('\n')
		if read += len(part); read > maxOutput {
			return nil, bufio.ErrTooLong
		}
		line = append(line, part...)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if line = bytes.TrimSpace(line); err != nil || len(line) > 0 {
			return line, err
		}
	}
}

// Decode reads an object strictly: a misspelt key would otherwise pass for an empty reply.
func (p *Process) Decode(method string, result json.RawMessage, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(result))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(target)
	var mistyped *json.UnmarshalTypeError
	switch {
	case errors.As(err, &mistyped):
		want := map[string]string{"string": "text", "bool": "true or false", "float64": "a number", "slice": "a list"}[mistyped.Type.Kind().String()]
		return p.Invalid(method, "%s is a JSON %s, and must be %s", cmp.Or(mistyped.Field, "it"), mistyped.Value, cmp.Or(want, "an object"))
	case err != nil:
		return p.Invalid(method, "it has an %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// Invalid is the error for a result that breaks the protocol.
func (p *Process) Invalid(method, format string, args ...any) error {
	return p.failure(ProtocolError, "gave a wrong result for `%s`: %s; see docs/mind-protocol.md", method, fmt.Sprintf(format, args...))
}
