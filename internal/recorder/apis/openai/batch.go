package openai

import (
	"bytes"
	"cmp"
	"fmt"
	"mime/multipart"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

var batches = &wire.Batches{
	MaxItems: 50_000, MaxBytes: 200_000_000, Labelled: true,
	Item: batchItem, Create: createBatch, Read: readBatch, Poll: pollBatch, Results: batchResults,
	List: wire.ListByID("/batches", "after", readBatch),
}

func batchItem(id, path string, body []byte) []byte {
	return fmt.Appendf(nil, `{"custom_id":%s,"method":"POST","url":%s,"body":%s}`, wire.JSON(id), wire.JSON("/v1"+path), body)
}

func createBatch(ask wire.Asker, label, path string, items [][]byte) (wire.Errand, error) {
	// A buffer takes every write.
	var upload bytes.Buffer
	form := multipart.NewWriter(&upload)
	_ = form.WriteField("purpose", "batch")
	file, _ := form.CreateFormFile("file", label+".jsonl")
	for _, item := range items {
		_, _ = fmt.Fprintf(file, "%s\n", item)
	}
	_ = form.Close()
	stored, err := ask(wire.Errand{Path: "/files", ContentType: form.FormDataContentType(), Body: upload.Bytes()})
	return wire.Errand{Path: "/batches", Body: wire.JSON(wire.Object{
		"input_file_id": gjson.GetBytes(stored, "id").Str, "endpoint": "/v1" + path, "completion_window": "24h", "metadata": wire.Object{"forklab": label},
	})}, err
}

func readBatch(body []byte) wire.Batch {
	root := gjson.ParseBytes(body)
	status := root.Get("status").Str
	batch := wire.Batch{ID: root.Get("id").Str, Label: root.Get("metadata.forklab").Str, Body: body}
	batch.Ended = slices.Contains([]string{"completed", "failed", "expired", "cancelled"}, status)
	switch status {
	case "failed":
		batch.Refusal = cmp.Or(root.Get("errors.data.0.message").Str, "it failed")
	case "cancelled":
		batch.Refusal = wire.Cancelled
	}
	return batch
}

func pollBatch(id string) wire.Errand { return wire.Errand{Path: "GET /batches/" + id} }

func batchResults(ask wire.Asker, batch wire.Batch, take func(wire.BatchResult)) error {
	for _, file := range gjson.GetManyBytes(batch.Body, "output_file_id", "error_file_id") {
		if file.Str == "" {
			continue
		}
		lines, err := ask(wire.Errand{Path: "GET /files/" + file.Str + "/content"})
		if err != nil {
			return err
		}
		for line := range bytes.Lines(lines) {
			item := gjson.ParseBytes(line)
			body := cmp.Or(item.Get("response.body").Raw, item.Get("error").Raw)
			take(wire.BatchResult{ID: item.Get("custom_id").Str, Status: int(item.Get("response.status_code").Int()), Body: []byte(body)})
		}
	}
	return nil
}
