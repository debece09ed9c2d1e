// Package tape stores model calls as JSON lines, for recordings and journals alike.
//
// There are three kinds of line, each an object whose first key names the kind:
//
//	part     a message, or a request without its messages; stored once
//	request  a part as frame, and its messages as parts and as ranges of an earlier request
//	answer   the response to a request, under its call key
//
// So a conversation takes space in proportion to its length, although every
// request repeats it. A line refers only to lines above it.
package tape

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/tidwall/gjson"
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
}

type partID uint64

func idOf(part string) partID {
	sum := sha256.Sum256([]byte(part))
	return partID(binary.BigEndian.Uint64(sum[:]))
}

// Split is a request cut into parts, ready to be written.
type Split struct {
	hash, model, path, features string
	// list is the key under which the frame's messages belong, if it has any.
	list  string
	frame partID
	items []partID
	// part returns the text of the item at an index, or of the frame for -1.
	part func(index int) (string, error)
}

// Split does the costly half of writing a request, and needs no lock.
func (r Request) Split() Split {
	s := Split{hash: r.Hash, model: r.Model, path: r.Path, features: r.Features}
	frame := string(r.Body)
	var texts []string
	for _, key := range [...]string{"messages", "input"} {
		if list := gjson.Get(frame, key); list.IsArray() {
			list.ForEach(func(_, item gjson.Result) bool {
				texts, s.items = append(texts, item.Raw), append(s.items, idOf(item.Raw))
				return true
			})
			s.list, frame = key, frame[:list.Index]+"[]"+frame[list.Index+len(list.Raw):]
			break
		}
	}
	s.frame = idOf(frame)
	s.part = func(index int) (string, error) {
		if index < 0 {
			return frame, nil
		}
		return texts[index], nil
	}
	return s
}

// Model returns the scenario's name for the request's model, and the provider's.
func (s Split) Model() (name, id string) {
	frame, _ := s.part(-1)
	return s.model, gjson.Get(frame, "model").Str
}
