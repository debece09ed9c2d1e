package tape

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/apis"
)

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

// A Splitter remembers the last request that it cut, so that one which goes on from it costs only its new messages.
type Splitter struct {
	mutex sync.Mutex
	last  listing
}

// listing has the places of a request's messages.
type listing struct {
	key  string
	body []byte
	// start and end are those of the list, with its brackets.
	start, end int
	ids        []partID
	spans      [][2]int
}

func (s *Splitter) find(body []byte, key string) (listing, bool) {
	if s == nil {
		s = &Splitter{}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	found := listing{key: key}
	var rest gjson.Result
	offset := s.last.sharedWith(body, key)
	if offset > 0 {
		found = s.last
		// The bracket takes the place of the last shared byte, and gjson passes over the comma after it.
		offset--
		rest = gjson.Get(`{"rest":[`+string(body[offset+1:]), "rest")
		rest = gjson.Parse(rest.Raw)
	} else if rest = gjson.GetBytes(body, key); rest.IsArray() {
		found.start = rest.Index
		offset = rest.Index
		rest = gjson.Parse(rest.Raw)
	} else {
		return found, false
	}
	rest.ForEach(func(_, item gjson.Result) bool {
		found.ids = append(found.ids, idOf(item.Raw))
		found.spans = append(found.spans, [2]int{offset + item.Index, offset + item.Index + len(item.Raw)})
		return true
	})
	found.body = body
	found.end = offset + len(rest.Raw)
	s.last = found
	return found, true
}

// sharedWith is where the last message ends, if a body is the same up to there, and else 0.
func (l listing) sharedWith(body []byte, key string) int {
	if len(l.spans) == 0 || l.key != key {
		return 0
	}
	end := l.spans[len(l.spans)-1][1]
	if l.body[end-1] != '}' || !bytes.HasPrefix(body, l.body[:end]) {
		return 0
	}
	return end
}

// Split does the costly half of writing a request, and needs no lock.
func (r Request) Split() Split {
	s := Split{hash: r.Hash, model: r.Model, path: r.Path, features: r.Features}
	var messages listing
	var hasList bool
	if e, _ := apis.At(r.Path); e != nil && e.List != "" {
		messages, hasList = r.Splitter.find(r.Body, e.List)
	}
	var frame string
	if hasList {
		s.list = messages.key
		s.items = messages.ids
		frame = string(r.Body[:messages.start]) + "[]" + string(r.Body[messages.end:])
	} else {
		frame = string(r.Body)
	}
	s.frame = idOf(frame)
	s.part = func(index int) (string, error) {
		if index < 0 {
			return frame, nil
		}
		span := messages.spans[index]
		return string(r.Body[span[0]:span[1]]), nil
	}
	return s
}

// Model returns the scenario's name for the request's model, and the provider's.
func (s Split) Model() (name, id string) {
	frame, _ := s.part(-1)
	return s.model, gjson.Get(frame, "model").Str
}
