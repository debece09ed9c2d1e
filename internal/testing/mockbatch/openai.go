package mockbatch

import (
	"bytes"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

const openAIPrefix = "batch_"

func (s *Server) routeOpenAI() {
	s.handle("POST /v1/files", "", s.upload)
	s.handle("GET /v1/files/{id}/content", Fetching, s.openAIResults)
	s.handle("POST /v1/batches", Sending, s.createOpenAI)
	s.handle("GET /v1/batches/{id}", Polling, func(r *http.Request) any { return s.poll(r, r.PathValue("id"), s.describeOpenAI) })
	s.handle("GET /v1/batches", Listing, func(r *http.Request) any {
		page, last := s.page(r, openAIPrefix, r.FormValue("after"), s.describeOpenAI)
		return object{"object": "list", "data": page, "has_more": last != ""}
	})
}

func (s *Server) upload(r *http.Request) any {
	file, header, err := r.FormFile("file")
	if err != nil || r.FormValue("purpose") != "batch" || !strings.HasSuffix(header.Filename, ".jsonl") {
		return invalid("a batch takes a .jsonl file with the purpose `batch`")
	}
	id := "file-" + strconv.Itoa(len(s.files)+1)
	s.files[id], _ = io.ReadAll(file)
	return object{"id": id, "object": "file", "bytes": header.Size, "created_at": 1, "filename": header.Filename, "purpose": "batch", "status": "processed"}
}

func (s *Server) createOpenAI(r *http.Request) any {
	body := readJSON(r)
	b := &batch{path: body.Get("endpoint").Str, label: body.Get("metadata").Raw, inputFile: body.Get("input_file_id").Str}
	if body.Get("completion_window").Str != "24h" {
		return invalid("completion_window must be 24h")
	}
	for line := range bytes.Lines(s.files[b.inputFile]) {
		it := gjson.ParseBytes(line)
		if !gjson.ValidBytes(line) || it.Get("method").Str != http.MethodPost || it.Get("url").Str != b.path {
			return invalid("each line must be a POST to the batch's endpoint")
		}
		b.items = append(b.items, item{id: it.Get("custom_id").Str, request: it.Get("body").Raw})
	}
	return s.take(r, b, openAIPrefix, 50_000, s.describeOpenAI)
}

func (s *Server) describeOpenAI(_ *http.Request, b *batch) object {
	described := object{
		"id": b.id, "object": "batch", "endpoint": b.path, "input_file_id": b.inputFile, "completion_window": "24h", "created_at": 1,
		"status": "in_progress", "metadata": gjson.Parse(b.label).Value(), "output_file_id": nil, "error_file_id": nil,
	}
	if !s.hasEnded(b) {
		return described
	}
	answered := b.count(isOK)
	described["request_counts"] = object{"total": len(b.items), "completed": answered, "failed": len(b.items) - answered}
	described["status"] = "completed"
	if b.count(isExpired) > 0 {
		described["status"] = "expired"
	}
	if answered > 0 {
		described["output_file_id"] = "output-" + b.id
	}
	if answered < len(b.items) {
		described["error_file_id"] = "errors-" + b.id
	}
	return described
}

func (s *Server) openAIResults(r *http.Request) any {
	kind, id, _ := strings.Cut(r.PathValue("id"), "-")
	b := s.find(id)
	if b == nil || !s.hasEnded(b) {
		return notFound
	}
	var results []object
	for _, it := range b.items {
		result := object{"id": "batch_req_" + it.id, "custom_id": it.id, "error": nil, "response": object{"status_code": it.status, "request_id": it.id, "body": it.answer}}
		if isExpired(it.status) {
			result["response"] = nil
			result["error"] = object{"code": "batch_expired", "message": "The completion window ended first."}
		}
		if isOK(it.status) == (kind == "output") {
			results = append(results, result)
		}
	}
	return lines(results)
}
