package mockbatch

import (
	"math"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

const geminiPrefix = "batches/"

// grpcCodes are those of the failures that tests ask for.
var grpcCodes = map[int]int{http.StatusBadRequest: 3, http.StatusTooManyRequests: 8, http.StatusInternalServerError: 13}

func (s *Server) routeGemini() {
	const create = "POST /create-gemini-batch/{model}"
	s.handle(create, Sending, s.createGemini)
	// A pattern cannot name the method after the colon.
	s.routes.HandleFunc("POST /v1beta/models/{call}", func(w http.ResponseWriter, r *http.Request) {
		model, isBatch := strings.CutSuffix(r.PathValue("call"), ":batchGenerateContent")
		if !isBatch {
			s.Model.ServeHTTP(w, r)
			return
		}
		r.URL.Path = "/create-gemini-batch/" + model
		s.routes.ServeHTTP(w, r)
	})
	s.handle("GET /v1beta/batches/{id}", Polling, func(r *http.Request) any { return s.poll(r, geminiPrefix+r.PathValue("id"), s.describeGemini) })
	s.handle("GET /v1beta/batches", Listing, func(r *http.Request) any {
		page, last := s.page(r, geminiPrefix, r.FormValue("pageToken"), s.describeGemini)
		if len(page) == 0 {
			return object{}
		}
		return object{"operations": page, "nextPageToken": last}
	})
}

func (s *Server) createGemini(r *http.Request) any {
	body := readJSON(r).Get("batch")
	b := &batch{path: "/v1beta/models/" + r.PathValue("model") + ":generateContent", label: body.Get("displayName").Str}
	if b.label == "" || len(body.Raw) > 20_000_000 {
		return invalid("a batch has a displayName, and at most 20 MB")
	}
	for _, it := range body.Get("inputConfig.requests.requests").Array() {
		b.items = append(b.items, item{id: it.Get("metadata.key").Str, request: it.Get("request").Raw})
	}
	return s.take(r, b, geminiPrefix, math.MaxInt, s.describeGemini)
}

func (s *Server) describeGemini(_ *http.Request, b *batch) object {
	metadata := object{"name": b.id, "displayName": b.label, "createTime": someTime, "state": "BATCH_STATE_RUNNING"}
	described := object{"name": b.id, "metadata": metadata}
	if !s.hasEnded(b) {
		return described
	}
	described["done"] = true
	// Only a whole batch expires, with no results.
	if b.count(isExpired) == len(b.items) {
		metadata["state"] = "BATCH_STATE_EXPIRED"
		return described
	}
	var results []object
	for _, it := range b.items {
		result := object{"metadata": object{"key": it.id}}
		if isOK(it.status) {
			result["response"] = it.answer
		} else {
			result["error"] = object{"code": max(grpcCodes[it.status], 2), "message": gjson.GetBytes(it.answer, "error.message").Str}
		}
		results = append(results, result)
	}
	metadata["state"] = "BATCH_STATE_SUCCEEDED"
	metadata["output"] = object{"inlinedResponses": object{"inlinedResponses": results}}
	return described
}
