// Package tape stores model calls as JSON lines, for recordings and journals alike.
//
// There are three kinds of line, each an object whose first key names the kind:
//
//	part     a message, a request without its messages, or an image in either; stored once
//	request  a part as frame, and its messages as parts and as ranges of an earlier request
//	answer   the response to a request, under its call key
//
// So a conversation takes space in proportion to its length, although every
// request repeats it. A line refers only to lines above it.
package tape

import (
	"encoding/json"
	"strings"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// Key names one call. Variant is empty unless variants do not share answers.
type Key struct {
	Scope   string
	Variant string
	Case    string
	Trial   int
	Hash    string
	// N counts the fork's answered calls with this scope and hash, from 1.
	N int
}

// Request is a request as it is hashed: canonical JSON, with no key in it.
type Request struct {
	Hash string
	// Model is the scenario's name for the model.
	Model string
	Path  string
	// Features are the headers that count in the hash.
	Features string
	Body     []byte
	// Splitter, if set, is shared by the requests of one conversation.
	Splitter *Splitter
}

// Answer is a response that may be replayed.
type Answer struct {
	Key
	Status      int
	ContentType string
	// Body is valid UTF-8.
	Body      []byte
	LatencyMS float64
	// Live marks, in a journal, an answer that the run paid for: Charged
	// dollars of its budget, over Attempts attempts.
	Live     bool
	Attempts int
	Charged  float64
	// Shared marks, in a journal, the copy of an answer that another variant paid for.
	Shared bool
	// Unmasked is a digest of the request that earned the answer, where masks blanked some of it.
	Unmasked    string
	Translation *Translation
}

// ListingScope is that of the answers in which tools say what they offer. They belong to no fork.
const ListingScope = "listing"

// BatchScope is that of the placeholders in which a journal keeps the batches that it has sent.
const BatchScope = "batch"

// In a journal, these statuses hold the place of a tool's answer. The last line under a key counts.
const (
	// Intended is a use that is being sent, and Withdrawn one that then never was.
	Intended  = 102
	Withdrawn = 103
)

// IsPlaceholder is true of a line that is no answer.
func (a Answer) IsPlaceholder() bool { return a.Status == Intended || a.Status == Withdrawn }

// IsModels is false for the answer of a tool, which costs nothing.
func (k Key) IsModels() bool {
	return k.Scope != ListingScope && k.Scope != BatchScope && k.Scope != ToolScope && !strings.HasSuffix(k.Scope, "/"+ToolScope)
}

// ToolScope is that of a declared tool's uses. Outside the main phase it follows the phase and a slash.
const ToolScope = "tool"

// Translation is what an answer in the caller's API cannot say about the provider's.
type Translation struct {
	// APIs names the two. It is empty where the request was only mended, and then Dropped is all there is.
	APIs    string     `json:"apis,omitempty"`
	Usage   wire.Usage `json:"usage,omitzero"`
	Outcome string     `json:"outcome,omitempty"`
	Served  string     `json:"served,omitempty"`
	// Dropped names the parts of the request that the model did not get.
	Dropped []string `json:"dropped,omitempty"`
	// Signed is the model's turn as its Endpoint must get it back.
	Signed   json.RawMessage `json:"signed,omitempty"`
	Endpoint string          `json:"endpoint,omitempty"`
	// Given says that no model wrote the answer: the user did.
	Given bool `json:"given,omitempty"`
}

// equalMark starts a Variant that is no variant's name.
const equalMark = "\x00"

// OfEqual returns the key that finds the answer of any variant whose request had this digest before masking.
func (k Key) OfEqual(unmasked string) Key {
	k.Variant = equalMark + unmasked
	return k
}
