package gemini

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// Requests and results go inline, not through the Files API.
var batches = &wire.Batches{
	MaxBytes: 20_000_000, Labelled: true,
	Item: batchItem, Create: createBatch, Read: readBatch, Poll: pollBatch, List: listBatches, Results: batchResults,
}

// httpStatuses has the HTTP status of each gRPC code that is no fault of the server.
var httpStatuses = map[int64]int{
	3: http.StatusBadRequest, 5: http.StatusNotFound, 7: http.StatusForbidden, 8: http.StatusTooManyRequests,
	9: http.StatusBadRequest, 11: http.StatusBadRequest, 16: http.StatusUnauthorized,
}

func batchItem(id, _ string, body []byte) []byte {
	return fmt.Appendf(nil, `{"request":%s,"metadata":{"key":%s}}`, wire.With(gjson.ParseBytes(body), "model", ""), wire.JSON(id))
}

func createBatch(_ wire.Asker, label, _ string, items [][]byte) (wire.Errand, error) {
	body := fmt.Appendf(nil, `{"batch":{"displayName":%s,"inputConfig":{"requests":{"requests":[%s]}}}}`, wire.JSON(label), bytes.Join(items, []byte(",")))
	return wire.Errand{Path: ownVersion + modelPath + ":batchGenerateContent", Body: body}, nil
}

func readBatch(body []byte) wire.Batch {
	root := gjson.ParseBytes(body)
	batch := wire.Batch{ID: root.Get("name").Str, Label: root.Get("metadata.displayName").Str, Ended: true, Body: body}
	_, state, _ := strings.Cut(root.Get("metadata.state").Str, "_STATE_")
	switch state {
	case "SUCCEEDED", "EXPIRED":
	case "FAILED":
		batch.Refusal = cmp.Or(root.Get("error.message").Str, "it failed")
	case "CANCELLED":
		batch.Refusal = wire.Cancelled
	default:
		batch.Ended = root.Get("done").Bool()
	}
	return batch
}

func pollBatch(id string) wire.Errand { return wire.Errand{Path: "GET " + ownVersion + "/" + id} }

func listBatches(ask wire.Asker, cursor string) (page []wire.Batch, next string, err error) {
	path := "GET " + ownVersion + "/batches?pageSize=100"
	if cursor != "" {
		path += "&pageToken=" + url.QueryEscape(cursor)
	}
	body, err := ask(wire.Errand{Path: path})
	// An empty list is left out.
	if !wire.IsObject(body) {
		return nil, "", cmp.Or(err, wire.ErrNoList)
	}
	for _, batch := range gjson.GetBytes(body, "operations").Array() {
		page = append(page, readBatch([]byte(batch.Raw)))
	}
	return page, gjson.GetBytes(body, "nextPageToken").Str, nil
}

func batchResults(_ wire.Asker, batch wire.Batch, take func(wire.BatchResult)) error {
	const list = ".inlinedResponses.inlinedResponses"
	items := gjson.GetBytes(batch.Body, "metadata.output"+list)
	if !items.Exists() {
		items = gjson.GetBytes(batch.Body, "response"+list)
	}
	for _, item := range items.Array() {
		result := wire.BatchResult{ID: item.Get("metadata.key").Str, Status: http.StatusOK, Body: []byte(item.Get("response").Raw)}
		if failure := item.Get("error"); failure.IsObject() {
			code := failure.Get("code").Int()
			result.Status = cmp.Or(httpStatuses[code], http.StatusInternalServerError)
			if code >= http.StatusBadRequest {
				result.Status = int(code)
			}
			result.Body = writeError(wire.Error{Status: result.Status, Message: failure.Get("message").Str})
		}
		take(result)
	}
	return nil
}
