package wire

import "github.com/tidwall/gjson"

// Extras are the paths, in a response or in one of its events, of what a Reply has no room for.
type Extras struct{ Citations, Media, HostedTools []string }

// In names those that a response has, and that its translation therefore loses.
func (x Extras) In(body []byte) (names []string) {
	pieces := gjson.ParseBytes(body).Array()
	if IsStream(body) {
		pieces = nil
		for event := range Events(body) {
			pieces = append(pieces, gjson.ParseBytes(ParseEvent(event).Data))
		}
	}
	if hasAny(pieces, x.Citations) {
		names = append(names, "citations in a reply")
	}
	if hasAny(pieces, x.Media) {
		names = append(names, "images or audio in a reply")
	}
	if hasAny(pieces, x.HostedTools) {
		names = append(names, "a hosted tool's work in a reply")
	}
	return names
}

func hasAny(pieces []gjson.Result, paths []string) bool {
	for _, piece := range pieces {
		for _, path := range paths {
			if IsSet(piece.Get(path)) {
				return true
			}
		}
	}
	return false
}
