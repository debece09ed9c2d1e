package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"reflect"
	"slices"
	"strconv"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/runs/stored"
)

const (
	maxBodyBytes = 1 << 20
	defaultLimit = 100
	maxLimit     = 1000
)

// route is one operation. The OpenAPI document is made from the same values that serve it.
type route struct {
	method, path, summary string
	status                int
	// params are the names that the query string may have.
	params []string
	// in is nil for an operation without a body.
	in, out reflect.Type
	// media is the response's type where that is not JSON.
	media  string
	handle func(*http.Request) (any, error)
}

type (
	// none is the body of a request that has none.
	none struct{}
	// upload is a body that is handed on as it came.
	upload []byte
	// download is a response that a browser saves.
	download struct {
		name string
		data []byte
	}
	failure struct {
		status  int
		Message string `json:"error"`
	}
)

func (f failure) Error() string { return f.Message }

func refuse(status int, format string, args ...any) error {
	return failure{status, fmt.Sprintf(format, args...)}
}

func get[Out any](path, summary string, handle func(*http.Request) (Out, error), params ...string) route {
	return route{
		method: http.MethodGet, path: path, summary: summary, status: http.StatusOK, params: params, out: reflect.TypeFor[Out](),
		handle: func(r *http.Request) (any, error) { return handle(r) },
	}
}

func post[In, Out any](path string, status int, summary string, handle func(*http.Request, In) (Out, error), params ...string) route {
	op := route{method: http.MethodPost, path: path, summary: summary, status: status, params: params, out: reflect.TypeFor[Out]()}
	if reflect.TypeFor[In]() != reflect.TypeFor[none]() {
		op.in = reflect.TypeFor[In]()
	}
	op.handle = func(r *http.Request) (any, error) {
		var in In
		if err := readBody(r, &in); err != nil {
			return nil, err
		}
		return handle(r, in)
	}
	return op
}

func (op route) as(media string) route {
	op.media = media
	return op
}

func readBody(r *http.Request, in any) error {
	raw, isUpload := in.(*upload)
	limit := int64(maxBodyBytes)
	if isUpload {
		limit = stored.MaxArchiveSize
	}
	tooLarge := refuse(http.StatusRequestEntityTooLarge, "the request is larger than %d MiB; the command line takes more", limit>>20)
	if r.ContentLength > limit {
		return tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(r.Body, limit+1))
	switch {
	case err != nil:
		return refuse(http.StatusBadRequest, "reading the request: %v", err)
	case int64(len(data)) > limit:
		return tooLarge
	case isUpload:
		*raw = data
		return nil
	case len(bytes.TrimSpace(data)) == 0:
		return nil
	case !json.Valid(data):
		return refuse(http.StatusBadRequest, "the body is not JSON; send one JSON object")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(in); err != nil {
		return refuse(http.StatusBadRequest, "%v; %s/openapi.json describes the body", err, apiPrefix)
	}
	return nil
}

func (op route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := op.checkParams(r); err != nil {
		writeError(w, err)
		return
	}
	out, err := op.handle(r)
	if err != nil {
		writeError(w, err)
		return
	}
	file, isFile := out.(download)
	if !isFile {
		writeJSON(w, op.status, out)
		return
	}
	w.Header().Set("Content-Type", op.mediaType())
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file.name}))
	_, _ = w.Write(file.data)
}

func (op route) mediaType() string {
	if op.media == "" {
		return "application/json"
	}
	return op.media
}

// ranges are the bounds of the parameters that are numbers.
var ranges = map[string][2]int{"offset": {0, 1<<31 - 1}, "limit": {1, maxLimit}, "trial": {1, 1<<31 - 1}, "call": {1, 1<<31 - 1}}

func (op route) checkParams(r *http.Request) error {
	for name, values := range r.URL.Query() {
		if len(op.params) == 0 {
			return refuse(http.StatusBadRequest, "unknown parameter %q; this route takes none", name)
		} else if !slices.Contains(op.params, name) {
			return refuse(http.StatusBadRequest, "unknown parameter %q; %s", name, problem.Choose(name, op.params))
		}
		if bounds, isNumber := ranges[name]; isNumber {
			if n, err := strconv.Atoi(values[0]); err != nil || n < bounds[0] || n > bounds[1] {
				return refuse(http.StatusBadRequest, "%s is %q; use a whole number from %d to %d", name, values[0], bounds[0], bounds[1])
			}
		}
	}
	return nil
}

func text(r *http.Request, name string) string { return r.URL.Query().Get(name) }

// number reads a parameter that checkParams has passed.
func number(r *http.Request, name string, fallback int) int {
	if n, err := strconv.Atoi(text(r, name)); err == nil {
		return n
	}
	return fallback
}

func pageOf(r *http.Request) stored.Page {
	return stored.Page{Offset: number(r, "offset", 0), Limit: number(r, "limit", defaultLimit)}
}

func paged[T any](r *http.Request, all []T) stored.Paged[T] {
	page := pageOf(r)
	rest := all[min(page.Offset, len(all)):]
	return stored.Paged[T]{Items: append([]T{}, rest[:min(page.Limit, len(rest))]...), Total: len(all)}
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	data, err := json.Marshal(value)
	if err != nil {
		writeError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(data, '\n'))
}

func writeError(w http.ResponseWriter, err error) {
	f := failure{http.StatusInternalServerError, withoutFlags.Replace(err.Error())}
	switch {
	case errors.As(err, &f):
	case errors.Is(err, stored.ErrNotFound):
		f.status = http.StatusNotFound
	case errors.Is(err, stored.ErrConflict):
		f.status = http.StatusConflict
	case errors.As(err, new(*stored.AttemptError)), errors.Is(err, stored.ErrDamaged), errors.Is(err, stored.ErrIncompatible):
		f.status = http.StatusUnprocessableEntity
	case errors.Is(err, stored.ErrBadInput), errors.As(err, new(problem.List)):
		f.status = http.StatusBadRequest
	}
	writeJSON(w, f.status, f)
}
