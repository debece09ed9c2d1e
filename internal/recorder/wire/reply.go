package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/rules"
)

// Outcomes of a call that the model answered.
const (
	OK        = "ok"
	ToolOnly  = "tool_only"
	Truncated = "truncated"
	Empty     = "empty"
	Refused   = "refused"
	// UnknownFinish is a reply that ended for a reason which forklab does not know.
	UnknownFinish = "unknown_finish"
)

// maxTokens is far beyond any model's context, and small enough to be summed over any run.
const maxTokens = 1 << 31

// Usage counts tokens in buckets that do not overlap. Unknown counts are nil.
type Usage struct {
	Input      *int64 `json:"input_tokens,omitempty"`
	CacheRead  *int64 `json:"cache_read_tokens,omitempty"`
	CacheWrite *int64 `json:"cache_write_tokens,omitempty"`
	Output     *int64 `json:"output_tokens,omitempty"`
	// LongCacheWrite is the part of CacheWrite that is kept for an hour, at a higher price.
	LongCacheWrite int64 `json:"long_cache_write_tokens,omitempty"`
}

// Free is the usage of a call that is not paid for.
func Free() Usage { return Usage{Input: new(int64(0)), Output: new(int64(0))} }

// IsCredible reports whether no count is negative, or larger than any model takes.
func (u Usage) IsCredible() bool {
	return !slices.ContainsFunc([]*int64{u.Input, u.CacheRead, u.CacheWrite, u.Output, &u.LongCacheWrite}, func(n *int64) bool {
		return n != nil && (*n < 0 || *n > maxTokens)
	})
}

// Count reads a number of tokens, which is nil if it is absent.
func Count(value gjson.Result) *int64 {
	if value.Type != gjson.Number {
		return nil
	}
	return new(int64(max(min(value.Num, 2*maxTokens), -1)))
}

// Tokens adds up counts, of which the unknown ones add nothing.
func Tokens(counts ...*int64) (sum int64) {
	for _, count := range counts {
		if count != nil {
			sum += *count
		}
	}
	return sum
}

// ToolCall is a model's request to use a tool.
type ToolCall struct {
	ID   string
	Name string
	// Arguments is the text that the model wrote, which need not be valid JSON.
	Arguments string
}

// Reply is what a response says.
type Reply struct {
	Text      string
	ToolCalls []ToolCall
	Outcome   string
	Usage     Usage
	// ID is the response's, and Served the model that the provider says answered.
	ID, Served string
	// Signed is the whole turn, in the API's own form, of a reply whose reasoning
	// must go back to the same model unchanged. Signatures are those in it.
	Signed     json.RawMessage
	Signatures []string

	// Finish is why it ended, and Reason the API's own word for that.
	Finish Finish
	Reason string
	// Reported is the error that came with an Aborted reply, or in place of any.
	Reported *Error
}

// Finish is why a model stopped writing.
type Finish int

// An API's reader sorts each of its reasons into one of these.
const (
	// Unheard is a reason that the reader does not know.
	Unheard Finish = iota
	Complete
	OutOfTokens
	Declined
	// Aborted is the server giving up, which says nothing about the model.
	Aborted
)

// Reasons are an API's words for why a reply ended.
type Reasons struct{ Complete, CallsTools, OutOfTokens, Declined string }

// Of picks the one for a reply.
func (words Reasons) Of(reply Reply) string {
	switch {
	case reply.Finish == OutOfTokens:
		return words.OutOfTokens
	case reply.Finish == Declined:
		return words.Declined
	case len(reply.ToolCalls) > 0:
		return words.CallsTools
	}
	return words.Complete
}

// Answer reads a response, streamed or not. What a provider reports as an error is an *Error.
func (e *Endpoint) Answer(status int, body []byte, inForce *rules.Set) (Reply, error) {
	if status != http.StatusOK {
		return Reply{}, ReadError(status, body)
	}
	reply, err := e.read(body)
	if err != nil {
		return Reply{}, err
	}
	if reply.Finish == Aborted && !inForce.Predates(rules.FinishReasons) {
		return Reply{}, cmp.Or(reply.Reported, &Error{Message: "the server gave up on the reply: " + reply.Reason})
	}
	if !reply.Usage.IsCredible() {
		reply.Usage = Usage{}
	}
	reply.Outcome = e.outcome(reply, inForce)
	return reply, nil
}

func (e *Endpoint) read(body []byte) (Reply, error) {
	if IsStream(body) {
		return e.readStream(body)
	}
	if !IsJSON(body) {
		return Reply{}, fmt.Errorf("the response is not JSON: %.200q", body)
	}
	root := gjson.ParseBytes(body)
	if strings.Contains(root.Raw, `"error"`) && root.Get("error").Type != gjson.Null {
		return Reply{}, ReadError(0, body)
	}
	return e.Read(root)
}

func (e *Endpoint) outcome(r Reply, inForce *rules.Set) string {
	blank := strings.TrimSpace(r.Text) == ""
	switch {
	case e.Use != Generate:
		return OK
	case r.Finish == Declined:
		return Refused
	case r.Finish == OutOfTokens:
		return Truncated
	case r.Finish == Unheard && r.Reason != "" && !inForce.Predates(rules.FinishReasons):
		return UnknownFinish
	case blank && len(r.ToolCalls) > 0:
		return ToolOnly
	case blank:
		return Empty
	}
	return OK
}
