package mockbatch

import "net/http"

const (
	anthropicPrefix  = "msgbatch_"
	anthropicBatches = "/v1/messages/batches"
	someTime         = "2026-01-01T00:00:00Z"
)

func (s *Server) routeAnthropic() {
	s.handle("POST "+anthropicBatches, Sending, s.createAnthropic)
	s.handle("GET "+anthropicBatches+"/{id}", Polling, func(r *http.Request) any { return s.poll(r, r.PathValue("id"), s.describeAnthropic) })
	s.handle("GET "+anthropicBatches+"/{id}/results", Fetching, s.anthropicResults)
	s.handle("GET "+anthropicBatches, Listing, func(r *http.Request) any {
		page, last := s.page(r, anthropicPrefix, r.FormValue("after_id"), s.describeAnthropic)
		return object{"data": page, "has_more": last != "", "last_id": last}
	})
}

func (s *Server) createAnthropic(r *http.Request) any {
	b := &batch{path: "/v1/messages"}
	for _, it := range readJSON(r).Get("requests").Array() {
		b.items = append(b.items, item{id: it.Get("custom_id").Str, request: it.Get("params").Raw})
	}
	return s.take(r, b, anthropicPrefix, 100_000, s.describeAnthropic)
}

func (s *Server) describeAnthropic(r *http.Request, b *batch) object {
	counts := object{"processing": len(b.items), "succeeded": 0, "errored": 0, "canceled": 0, "expired": 0}
	described := object{
		"id": b.id, "type": "message_batch", "processing_status": "in_progress", "request_counts": counts,
		"created_at": someTime, "expires_at": someTime, "ended_at": nil, "cancel_initiated_at": nil, "archived_at": nil, "results_url": nil,
	}
	if s.hasEnded(b) {
		counts["processing"] = 0
		counts["succeeded"] = b.count(isOK)
		counts["errored"] = b.count(isFailed)
		counts["expired"] = b.count(isExpired)
		described["processing_status"] = "ended"
		described["results_url"] = "http://" + r.Host + anthropicBatches + "/" + b.id + "/results"
	}
	return described
}

func (s *Server) anthropicResults(r *http.Request) any {
	b := s.find(r.PathValue("id"))
	if b == nil || !s.hasEnded(b) {
		return notFound
	}
	var results []object
	for _, it := range b.items {
		result := object{"type": "errored", "error": it.answer}
		if isOK(it.status) {
			result = object{"type": "succeeded", "message": it.answer}
		} else if isExpired(it.status) {
			result = object{"type": "expired"}
		}
		results = append(results, object{"custom_id": it.id, "result": result})
	}
	return lines(results)
}
