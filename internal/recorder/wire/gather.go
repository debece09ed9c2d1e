package wire

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
)

// piece is one string that a delta adds to a text, such as a reply or a tool's arguments.
type piece struct {
	// start and end are where the string lies in the stream, quotes included.
	start, end int
	text       string
	changed    bool
}

// Gather rewrites a stream so that each mention of text lies whole in the delta
// where it began. The events, and what they join up to, stay the same.
func Gather(body []byte, text string) []byte {
	if text == "" || !IsStream(body) && !isList(body) {
		return body
	}
	var changed []*piece
	for _, pieces := range piecesByText(body) {
		gather(pieces, text)
		changed = append(changed, slices.DeleteFunc(pieces, func(p *piece) bool { return !p.changed })...)
	}
	slices.SortFunc(changed, func(a, b *piece) int { return a.start - b.start })
	var out []byte
	copied := 0
	for _, p := range changed {
		out, copied = canon.AppendString(append(out, body[copied:p.start]...), p.text), p.end
	}
	return append(out, body[copied:]...)
}

// gather moves each cut between two pieces that falls inside a mention to the mention's end.
func gather(pieces []*piece, text string) {
	var joined strings.Builder
	for _, p := range pieces {
		joined.WriteString(p.text)
	}
	whole := joined.String()
	var from, cut, mentionEnd int
	for _, p := range pieces {
		cut += len(p.text)
		for mentionEnd < cut {
			i := strings.Index(whole[mentionEnd:min(cut+len(text)-1, len(whole))], text)
			if i < 0 {
				mentionEnd = cut
			} else {
				mentionEnd += i + len(text)
			}
		}
		p.text, p.changed, from = whole[from:mentionEnd], whole[from:mentionEnd] != p.text, mentionEnd
	}
}

// isList knows a stream that came as one JSON array of its events.
func isList(body []byte) bool { return bytes.HasPrefix(body, []byte("[")) && json.Valid(body) }

func piecesByText(body []byte) map[string][]*piece {
	texts := map[string][]*piece{}
	collect := func(event gjson.Result, at int) {
		visitDeltas(event, event.Get("type").Str, false, func(name string, value gjson.Result) {
			texts[name] = append(texts[name], &piece{start: at + value.Index, end: at + value.Index + len(value.Raw), text: value.Str})
		})
	}
	if isList(body) {
		collect(gjson.ParseBytes(body), 0)
		return texts
	}
	offset := 0
	for line := range bytes.Lines(body) {
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok && json.Valid(data) {
			data = bytes.TrimLeft(data, " \t")
			collect(gjson.ParseBytes(data), offset+len(line)-len(data))
		}
		offset += len(line)
	}
	return texts
}

// visitDeltas finds the strings at or under a key `delta` or `parts`. In every API, the keys
// and the indexes on the way there name the text that a string adds to.
func visitDeltas(value gjson.Result, name string, inDelta bool, visit func(name string, value gjson.Result)) {
	if value.Type == gjson.String && inDelta {
		visit(name, value)
	}
	if value.Type != gjson.JSON {
		return
	}
	for _, index := range [...]string{"index", "output_index", "content_index", "summary_index"} {
		name += "/" + value.Get(index).Raw
	}
	value.ForEach(func(key, child gjson.Result) bool {
		visitDeltas(child, name+"."+key.Str, inDelta || key.Str == "delta" || key.Str == "parts", visit)
		return true
	})
}
