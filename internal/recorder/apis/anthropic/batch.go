package anthropic

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

const batchesPath = MessagesPath + "/batches"

var batches = &wire.Batches{
	MaxItems: 100_000, MaxBytes: 256_000_000,
	Item: batchItem, Create: createBatch, Read: readBatch, Poll: pollBatch, Results: batchResults,
	List: wire.ListByID(batchesPath, "after_id", readBatch),
}

func batchItem(id, _ string, body []byte) []byte {
	return fmt.Appendf(nil, `{"custom_id":%s,"params":%s}`, wire.JSON(id), body)
}

func createBatch(_ wire.Asker, _, _ string, items [][]byte) (wire.Errand, error) {
	return wire.Errand{Path: batchesPath, Body: fmt.Appendf(nil, `{"requests":[%s]}`, bytes.Join(items, []byte(",")))}, nil
}

func readBatch(body []byte) wire.Batch {
	root := gjson.ParseBytes(body)
	batch := wire.Batch{ID: root.Get("id").Str, Ended: root.Get("processing_status").Str == "ended", Body: body}
	for _, count := range root.Get("request_counts").Map() {
		batch.Size += int(count.Int())
	}
	if root.Get("cancel_initiated_at").Str != "" {
		batch.Refusal = wire.Cancelled
	}
	return batch
}

func pollBatch(id string) wire.Errand { return wire.Errand{Path: "GET " + batchesPath + "/" + id} }

func batchResults(ask wire.Asker, batch wire.Batch, take func(wire.BatchResult)) error {
	lines, err := ask(wire.Errand{Path: pollBatch(batch.ID).Path + "/results", URL: gjson.GetBytes(batch.Body, "results_url").Str})
	if err != nil {
		return err
	}
	for line := range bytes.Lines(lines) {
		item := gjson.ParseBytes(line)
		outcome := item.Get("result")
		result := wire.BatchResult{ID: item.Get("custom_id").Str, Body: wire.JSON(wire.Object{"message": outcome.Get("type").Str})}
		switch outcome.Get("type").Str {
		case "succeeded":
			result.Status = http.StatusOK
			result.Body = []byte(outcome.Get("message").Raw)
		case "errored":
			result.Body = []byte(outcome.Get("error").Raw)
			result.Status = cmp.Or(wire.ReadError(0, result.Body).Status, http.StatusInternalServerError)
		}
		take(result)
	}
	return nil
}
