package tape

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/wire"
)

// minBase is the fewest messages that make a request worth building on.
const minBase = 3

// hopsPerMessage bounds a chain of bases. Starting one anew costs a hash for each message.
const hopsPerMessage = 8

// Writer encodes calls, leaving out what it has written before. Its zero value
// is ready, and one goroutine uses it at a time.
type Writer struct {
	// Whole leaves images inside their messages, for lines that go on from those of an earlier release.
	Whole bool

	parts    map[partID]struct{}
	requests map[partID]struct{}
	// byItems finds a request by all its messages, and byTail by its last two.
	byItems map[uint64]*base
	byTail  map[[2]partID]*base
	// chains has a hash of each beginning of the messages of the request at hand.
	chains []uint64
}

type base struct {
	hash   string
	length int
	// hops counts the bases below it that were found by their ending.
	hops int
	// items is dropped once a later request extends this one and takes its place.
	items []partID
}

// Append appends the lines that store an answer and, if it is new, its request.
func (w *Writer) Append(out []byte, request Split, answer Answer) ([]byte, error) {
	out, err := w.AppendRequest(out, request)
	if err != nil {
		return nil, err
	}
	return appendAnswer(out, answer), nil
}

// AppendRequest appends the lines that store a request, if it is new.
func (w *Writer) AppendRequest(out []byte, request Split) ([]byte, error) {
	if w.parts == nil {
		w.parts, w.requests = map[partID]struct{}{}, map[partID]struct{}{}
		w.byItems, w.byTail = map[uint64]*base{}, map[[2]partID]*base{}
	}
	id := parseID(request.hash[:min(16, len(request.hash))])
	if _, written := w.requests[id]; !written {
		extended := w.longestExtended(request.items)
		var err error
		if out, err = w.appendParts(out, request, extended); err != nil {
			return nil, err
		}
		out = w.appendRequest(out, request, extended)
		w.requests[id] = struct{}{}
	}
	return out, nil
}

// longestExtended finds the longest earlier request whose messages begin these. It leaves their chains in w.chains.
func (w *Writer) longestExtended(items []partID) *base {
	w.chains = w.chains[:0]
	var chain uint64
	for _, id := range items {
		chain = (chain<<7|chain>>57)*0x9e3779b97f4a7c15 + uint64(id)
		w.chains = append(w.chains, chain)
	}
	for _, chain := range slices.Backward(w.chains) {
		if b := w.byItems[chain]; b != nil {
			return b
		}
	}
	return nil
}

func (w *Writer) appendParts(out []byte, request Split, extended *base) ([]byte, error) {
	for i := -1; i < len(request.items); i++ {
		if i == 0 && extended != nil {
			i = extended.length - 1
			continue
		}
		id := request.frame
		if i >= 0 {
			id = request.items[i]
		}
		if _, written := w.parts[id]; written {
			continue
		}
		text, err := request.part(i)
		if err != nil {
			return nil, err
		}
		var cut string
		out, cut = w.cutImages(out, text)
		out = w.appendPart(out, id, cut, cut != text)
	}
	return out, nil
}

// appendPart gives a part whose images are cut out a second hash, of what is left, so that its line can be checked alone.
func (w *Writer) appendPart(out []byte, id partID, text string, isCut bool) []byte {
	w.parts[id] = struct{}{}
	out = appendID(append(out, `{"part":`...), id)
	if isCut {
		out = appendID(append(out, `,"cut":`...), idOf(text))
	}
	out = append(out, `,"json":`...)
	out = append(out, text...)
	return append(out, "}\n"...)
}

func (w *Writer) appendRequest(out []byte, request Split, extended *base) []byte {
	out = canon.AppendString(append(out, `{"request":`...), request.hash)
	out = canon.AppendString(append(out, `,"model":`...), request.model)
	out = canon.AppendString(append(out, `,"path":`...), request.path)
	if request.features != "" {
		out = canon.AppendString(append(out, `,"features":`...), request.features)
	}
	out = appendID(append(out, `,"frame":`...), request.frame)
	if request.list != "" {
		out = canon.AppendString(append(out, `,"list":`...), request.list)
		baseHash, baseItems := w.findBase(request, extended)
		if baseHash != "" {
			out = canon.AppendString(append(out, `,"base":`...), baseHash)
		}
		out = appendItems(append(out, `,"items":`...), request.items, baseItems)
	}
	return append(out, "}\n"...)
}

// findBase picks the earlier request to build on, and offers this one to later
// requests. It prefers the longest that this one extends, and else takes one
// whose ending this one holds, as when a window slides or a system prompt changes.
func (w *Writer) findBase(request Split, extended *base) (hash string, items []partID) {
	all := request.items
	if len(all) < minBase {
		return "", nil
	}
	own := &base{hash: request.hash, length: len(all), items: all}
	if extended != nil {
		hash, items = extended.hash, all[:extended.length]
		own.hops = extended.hops
		extended.items = nil
	}
	for i := len(all); i >= 2 && extended == nil; i-- {
		// Unrelated conversations can end alike, and a reader must not have to walk through them all.
		if b := w.byTail[[2]partID(all[i-2:i])]; b != nil && b.items != nil && b.hops < hopsPerMessage*len(all) {
			hash, items = b.hash, b.items
			own.hops = b.hops + 1
			break
		}
	}
	w.byItems[w.chains[len(all)-1]], w.byTail[[2]partID(all[len(all)-2:])] = own, own
	return hash, items
}

func appendItems(out []byte, items, baseItems []partID) []byte {
	var positions map[partID]int
	out = append(out, '[')
	for i := 0; i < len(items); {
		if i > 0 {
			out = append(out, ',')
		}
		from, found := i, i < len(baseItems) && baseItems[i] == items[i]
		if !found && i < len(baseItems) && positions == nil {
			positions = make(map[partID]int, len(baseItems))
			for j := len(baseItems) - 1; j >= 0; j-- {
				positions[baseItems[j]] = j
			}
		}
		if !found {
			from, found = positions[items[i]]
		}
		if !found {
			out, i = appendID(out, items[i]), i+1
			continue
		}
		to := from
		for ; i < len(items) && to < len(baseItems) && baseItems[to] == items[i]; i++ {
			to++
		}
		out = strconv.AppendInt(append(out, '['), int64(from), 10)
		out = append(strconv.AppendInt(append(out, ','), int64(to), 10), ']')
	}
	return append(out, ']')
}

func appendAnswer(out []byte, a Answer) []byte {
	out = canon.AppendString(append(out, `{"answer":`...), a.Hash)
	out = canon.AppendString(append(out, `,"scope":`...), a.Scope)
	if a.Variant != "" {
		out = canon.AppendString(append(out, `,"variant":`...), a.Variant)
	}
	if a.Unmasked != "" {
		out = canon.AppendString(append(out, `,"unmasked":`...), a.Unmasked)
	}
	out = canon.AppendString(append(out, `,"case":`...), a.Case)
	out = strconv.AppendInt(append(out, `,"trial":`...), int64(a.Trial), 10)
	out = strconv.AppendInt(append(out, `,"n":`...), int64(a.N), 10)
	out = strconv.AppendInt(append(out, `,"status":`...), int64(a.Status), 10)
	out = strconv.AppendFloat(append(out, `,"latency_ms":`...), a.LatencyMS, 'f', -1, 64)
	if a.ContentType != jsonType {
		out = canon.AppendString(append(out, `,"content_type":`...), a.ContentType)
	}
	if a.Live {
		out = strconv.AppendInt(append(out, `,"live":true,"attempts":`...), int64(a.Attempts), 10)
		out = strconv.AppendFloat(append(out, `,"charged":`...), a.Charged, 'g', -1, 64)
	}
	if a.Shared {
		out = append(out, `,"shared":true`...)
	}
	if a.Translation != nil {
		out = append(out, `,"translation":`...)
		out = append(out, wire.JSON(a.Translation)...)
	}
	// A body goes in as JSON only where that gives back the very same bytes.
	if len(a.Body) > 0 && a.Body[0] == '{' && a.Body[len(a.Body)-1] == '}' && !bytes.ContainsAny(a.Body, "\r\n") && wire.IsJSON(a.Body) {
		out = append(append(out, `,"json":`...), a.Body...)
	} else {
		out = canon.AppendString(append(out, `,"text":`...), string(a.Body))
	}
	return append(out, "}\n"...)
}

const jsonType = "application/json"

func appendID(out []byte, id partID) []byte {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], uint64(id))
	return append(hex.AppendEncode(append(out, '"'), raw[:]), '"')
}

func parseID(text string) partID {
	id, _ := strconv.ParseUint(text, 16, 64)
	return partID(id)
}
