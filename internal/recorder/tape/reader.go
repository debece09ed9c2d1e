package tape

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/wire"
)

// maxRemembered bounds the requests whose messages are kept worked out.
const maxRemembered = 512

// maxMessages bounds one request's. Each line of a damaged file could otherwise double them.
const maxMessages = 1 << 20

// Span is where a line lies in its file.
type Span struct {
	Offset int64
	Length int
}

// Read returns the line.
func (s Span) Read(file io.ReaderAt) ([]byte, error) {
	line := make([]byte, s.Length)
	if n, err := file.ReadAt(line, s.Offset); n < s.Length {
		return nil, err
	}
	return line, nil
}

// Reader finds calls in a file. It keeps only their places in memory. Once the
// file is indexed, many goroutines may use it.
type Reader struct {
	file     io.ReaderAt
	parts    map[partID]Span
	requests map[string]Span
	answers  map[Key]Span
	// equals has the answers to masked requests again, under Key.OfEqual.
	equals map[Key]Span

	mutex    sync.Mutex
	resolved map[string][]partID
}

// NewReader returns a Reader that knows no line of the file yet.
func NewReader(file io.ReaderAt) *Reader {
	return &Reader{file: file, parts: map[partID]Span{}, requests: map[string]Span{}, answers: map[Key]Span{}, equals: map[Key]Span{}}
}

// Index notes a line of valid JSON whose first key is kind. It reports whether
// that kind is one of the tape's.
func (r *Reader) Index(kind string, line gjson.Result, at Span) bool {
	// No Writer makes such a line, and writing it again would change it.
	if !utf8.ValidString(line.Raw) {
		return false
	}
	switch kind {
	case "part":
		r.parts[parseID(line.Get(kind).Str)] = at
	case "request":
		// The first one stays, so a chain of bases always leads upwards.
		if hash := line.Get(kind).Str; r.requests[hash] == (Span{}) {
			r.requests[strings.Clone(hash)] = at
		}
	case "answer":
		a := parseAnswer(line, false)
		k := a.Key
		k.Scope, k.Variant, k.Case, k.Hash = strings.Clone(k.Scope), strings.Clone(k.Variant), strings.Clone(k.Case), strings.Clone(k.Hash)
		r.answers[k] = at
		if a.Unmasked != "" {
			r.equals[k.OfEqual(a.Unmasked)] = at
		}
	default:
		return false
	}
	return true
}

// FitsItsID reports whether a line of valid JSON, if it is a part, has the content that its id is the hash of.
func FitsItsID(line []byte) bool {
	if !bytes.HasPrefix(bytes.TrimLeft(line, `{ "`), []byte(`part"`)) {
		return true
	}
	id, content, _ := parsePart(line)
	// A tool may have changed the spacing or the escapes, and nothing else.
	return idOf(content) == id || idOf(string(canon.Append(nil, []byte(content)))) == id
}

// parsePart returns the content of a part's line, and the hash that it should have.
func parsePart(line []byte) (id partID, content string, isCut bool) {
	for key, value := range gjson.ParseBytes(line).ForEach {
		switch {
		case key.Str == "cut":
			id, isCut = parseID(value.Str), true
		case key.Str == "part" && !isCut:
			id = parseID(value.Str)
		case key.Str == "json":
			content = value.Raw
		}
	}
	return id, content, isCut
}

// amount reads a time or a price. One that cannot be true counts as nothing.
func amount(value gjson.Result) float64 {
	const most = 1e12
	if value.Num >= 0 && value.Num <= most {
		return value.Num
	}
	return 0
}

func parseTranslation(value gjson.Result) (t *Translation) {
	_ = json.Unmarshal([]byte(value.Raw), &t)
	if t != nil && !t.Usage.IsCredible() {
		t.Usage = wire.Usage{}
	}
	return t
}

func parseAnswer(line gjson.Result, whole bool) Answer {
	a := Answer{ContentType: jsonType}
	line.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "answer":
			a.Hash = value.Str
		case "scope":
			a.Scope = value.Str
		case "variant":
			a.Variant = value.Str
		case "case":
			a.Case = value.Str
		case "trial":
			a.Trial = int(value.Num)
		case "n":
			a.N = int(value.Num)
			return whole
		case "status":
			a.Status = int(value.Num)
		case "latency_ms":
			a.LatencyMS = amount(value)
		case "content_type":
			a.ContentType = value.Str
		case "live":
			a.Live = value.Bool()
		case "shared":
			a.Shared = value.Bool()
		case "unmasked":
			a.Unmasked = value.Str
		case "translation":
			a.Translation = parseTranslation(value)
		case "attempts":
			a.Attempts = int(value.Num)
		case "charged":
			a.Charged = amount(value)
		case "json":
			a.Body = []byte(value.Raw)
		case "text":
			a.Body = []byte(value.Str)
		}
		return true
	})
	return a
}

// Keys lists the answers in the order of the file.
func (r *Reader) Keys() []Key { return InFileOrder(r.answers) }

// InFileOrder lists the keys of an index by where their lines lie.
func InFileOrder[K comparable](index map[K]Span) []K {
	type place struct {
		offset int64
		key    int
	}
	keys, places := make([]K, 0, len(index)), make([]place, 0, len(index))
	for key, at := range index {
		keys, places = append(keys, key), append(places, place{at.Offset, len(keys)})
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(a.offset, b.offset) })
	sorted := make([]K, len(keys))
	for i, p := range places {
		sorted[i] = keys[p.key]
	}
	return sorted
}

// Has reports whether an answer is stored under key.
func (r *Reader) Has(key Key) bool {
	_, ok := r.answers[key]
	return ok
}

// Answer returns the answer stored under key, if there is one.
func (r *Reader) Answer(key Key) (Answer, bool, error) {
	at, ok := r.answers[key]
	if !ok {
		at, ok = r.equals[key]
	}
	if !ok {
		return Answer{}, false, nil
	}
	line, err := at.Read(r.file)
	return parseAnswer(gjson.ParseBytes(line), true), err == nil, err
}

// Split returns a stored request in the form that a Writer takes.
func (r *Reader) Split(hash string) (Split, error) {
	line, _, err := r.requestLine(hash)
	if err != nil {
		return Split{}, err
	}
	s := Split{hash: hash, model: line.Get("model").Str, path: line.Get("path").Str, features: line.Get("features").Str, list: line.Get("list").Str, frame: parseID(line.Get("frame").Str)}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	s.items, err = r.items(hash)
	s.part = func(index int) (string, error) {
		if index < 0 {
			return r.part(s.frame)
		}
		return r.part(s.items[index])
	}
	return s, err
}

// HasRequest reports whether a request is stored.
func (r *Reader) HasRequest(hash string) bool {
	_, ok := r.requests[hash]
	return ok
}

// Request puts a stored request together again.
func (r *Reader) Request(hash string) (Request, error) {
	s, err := r.Split(hash)
	if err != nil {
		return Request{}, err
	}
	texts := make([]string, len(s.items)+1)
	for i := range texts {
		if texts[i], err = s.part(i - 1); err != nil {
			return Request{}, err
		}
	}
	body := texts[0]
	if list := gjson.Get(body, s.list); s.list != "" && list.IsArray() {
		body = body[:list.Index+1] + strings.Join(texts[1:], ",") + body[list.Index+1:]
	}
	return Request{Hash: hash, Model: s.model, Path: s.path, Features: s.features, Body: []byte(body)}, nil
}

func (r *Reader) part(id partID) (string, error) {
	text, isCut, err := r.storedPart(id)
	if err != nil || !isCut {
		return text, err
	}
	return r.withImages(text)
}

func (r *Reader) storedPart(id partID) (text string, isCut bool, err error) {
	at, ok := r.parts[id]
	if !ok {
		return "", false, fmt.Errorf("the part %016x is missing", uint64(id))
	}
	line, err := at.Read(r.file)
	_, text, isCut = parsePart(line)
	if err == nil && text == "" {
		return "", false, fmt.Errorf("the part %016x has no content", uint64(id))
	}
	return text, isCut, err
}

func (r *Reader) requestLine(hash string) (gjson.Result, Span, error) {
	at, ok := r.requests[hash]
	if !ok {
		return gjson.Result{}, at, fmt.Errorf("the request %s is missing", hash)
	}
	line, err := at.Read(r.file)
	return gjson.ParseBytes(line), at, err
}

func (r *Reader) items(hash string) ([]partID, error) {
	if items, ok := r.resolved[hash]; ok {
		return items, nil
	}
	line, at, err := r.requestLine(hash)
	if err != nil {
		return nil, err
	}
	var items, baseItems []partID
	if baseHash := line.Get("base").Str; baseHash != "" {
		if r.requests[baseHash].Offset >= at.Offset {
			return nil, fmt.Errorf("the request %s builds on a later one", hash)
		}
		if baseItems, err = r.items(baseHash); err != nil {
			return nil, err
		}
	}
	for _, item := range line.Get("items").Array() {
		if item.Type == gjson.String {
			items = append(items, parseID(item.Str))
			continue
		}
		from, to := int(item.Get("0").Int()), int(item.Get("1").Int())
		if from < 0 || from > to || to > len(baseItems) {
			return nil, fmt.Errorf("the request %s cites messages that its base lacks", hash)
		}
		if len(items)+to-from > maxMessages {
			return nil, fmt.Errorf("the request %s cites more than %d messages", hash, maxMessages)
		}
		items = append(items, baseItems[from:to]...)
	}
	if r.resolved == nil || len(r.resolved) >= maxRemembered {
		r.resolved = map[string][]partID{}
	}
	r.resolved[hash] = items
	return items, nil
}
