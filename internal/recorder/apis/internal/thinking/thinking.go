// Package thinking takes Claude's signed reasoning out of requests, for the APIs that serve it.
package thinking

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// missed is a complaint that a turn which called tools has no thinking block.
var missed = regexp.MustCompile("(?i)must start with a thinking block|expected .thinking.")

// Blocks is how one API spells the content of its `messages`.
type Blocks struct {
	// Signature reports whether a block is reasoning. Its signature may be empty.
	Signature func(block gjson.Result) (signature string, isReasoning bool)
	// Result is the path of a tool's result in a message.
	Result string
	// Emptied is the content of a message that had only reasoning. Without one, the message goes.
	Emptied string
	// Misfits knows a complaint that reasoning does not fit where it stands.
	Misfits func(complaint string) bool
	// SwitchOff returns a request without its demand for thinking.
	SwitchOff func(request gjson.Result) string
}

// Unsign serves as an Endpoint's.
func (b Blocks) Unsign(request []byte, goes func(signature string) bool) []byte {
	return b.without(request, func(_ int, signature string) bool { return goes(signature) })
}

// Mend serves as an Endpoint's, and gives up as little as it can each time. First goes the reasoning of
// earlier turns, which an edit has cut loose; then that of the turn under way; then thinking itself.
func (b Blocks) Mend(request []byte, complaint string) []byte {
	all := func(string) bool { return true }
	if missed.MatchString(complaint) {
		return []byte(b.SwitchOff(gjson.ParseBytes(b.Unsign(request, all))))
	}
	if !b.Misfits(complaint) {
		return nil
	}
	underWay := b.lastWords(request)
	if mended := b.without(request, func(message int, _ string) bool { return message < underWay }); !bytes.Equal(mended, request) {
		return mended
	}
	return b.Unsign(request, all)
}

// lastWords is the index of the user's last message that answers no call.
func (b Blocks) lastWords(request []byte) int {
	for i, message := range slices.Backward(gjson.GetBytes(request, "messages").Array()) {
		if message.Get("role").Str == wire.User && !message.Get(b.Result).Exists() {
			return i
		}
	}
	return 0
}

func (b Blocks) without(request []byte, goes func(message int, signature string) bool) []byte {
	root := gjson.ParseBytes(request)
	found := false
	index := -1
	messages := wire.Rewrite(root.Get("messages"), func(_ string, message gjson.Result) string {
		index++
		content := wire.Rewrite(message.Get("content"), func(_ string, block gjson.Result) string {
			if signature, isReasoning := b.Signature(block); !isReasoning || !goes(index, signature) {
				return block.Raw
			}
			found = true
			return ""
		})
		switch {
		case content != "[]":
			return wire.With(message, "content", content)
		case b.Emptied != "":
			return wire.With(message, "content", b.Emptied)
		}
		return ""
	})
	if !found {
		return request
	}
	return []byte(wire.With(root, "messages", messages))
}
