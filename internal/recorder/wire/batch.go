package wire

import (
	"cmp"
	"errors"
	"net/url"

	"github.com/tidwall/gjson"
)

// Batches is an API's way to take many requests at once, and answer them later at a lower price.
type Batches struct {
	// MaxItems and MaxBytes bound one batch. Zero is no bound.
	MaxItems, MaxBytes int
	// Labelled says that a listed batch has the label that it was sent with.
	Labelled bool
	// Item writes one request to a path as a batch holds it.
	Item func(id, path string, body []byte) []byte
	// Create returns the request that starts a batch, after any that cost nothing.
	Create func(ask Asker, label, path string, items [][]byte) (Errand, error)
	// Read reads a batch as Create's request and Poll's return it.
	Read func(body []byte) Batch
	Poll func(id string) Errand
	// List returns one page of the account's batches, newest first, and the cursor of the next.
	List func(ask Asker, cursor string) (page []Batch, next string, err error)
	// Results gives each item of an ended batch to take.
	Results func(ask Asker, batch Batch, take func(BatchResult)) error
}

// An Errand is a request about a batch.
type Errand struct {
	// Path is in the form of Endpoint.Path. URL stands in its place if it is on the model's own server.
	Path, URL   string
	ContentType string
	Body        []byte
}

// An Asker sends an errand. Its error is an *Error if the provider refused it.
type Asker func(Errand) ([]byte, error)

// A Batch is as its provider describes it.
type Batch struct {
	ID, Label string
	// Size counts its items, where the API has no labels.
	Size  int
	Ended bool
	// Refusal says why it ended before its items were tried, if sending them again would end the same way.
	Refusal string
	// Body is the whole description.
	Body []byte
}

// A BatchResult is the response that one item would have had alone. Status is zero if it was never tried.
type BatchResult struct {
	ID     string
	Status int
	Body   []byte
}

// Cancelled is the Refusal of a batch that somebody has stopped.
const Cancelled = "it was cancelled"

// ErrNoList is a response to List that holds no list, and so proves no batch absent.
var ErrNoList = errors.New("the response is not a list of batches")

// ListByID is a Batches.List for pages of `data` with `has_more`, whose cursor is the last id, sent in the parameter after.
func ListByID(path, after string, read func([]byte) Batch) func(Asker, string) ([]Batch, string, error) {
	return func(ask Asker, cursor string) (page []Batch, next string, err error) {
		query := "?limit=100"
		if cursor != "" {
			query += "&" + after + "=" + url.QueryEscape(cursor)
		}
		body, err := ask(Errand{Path: "GET " + path + query})
		list := gjson.GetBytes(body, "data")
		if !list.IsArray() {
			return nil, "", cmp.Or(err, ErrNoList)
		}
		for _, batch := range list.Array() {
			page = append(page, read([]byte(batch.Raw)))
		}
		if gjson.GetBytes(body, "has_more").Bool() && page != nil {
			next = page[len(page)-1].ID
		}
		return page, next, nil
	}
}
