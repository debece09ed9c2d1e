package vendors

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	user      = "user"
	assistant = "assistant"
	toolName  = "weather"
	thought   = "Let me think."

	inputTokens  = 20
	outputTokens = 7
)

// An exchange is a request in no API, and the first thing that is wrong with it.
type exchange struct {
	Visit
	tools []string
	turns []turn
	// signsOnlyCalls says that the API takes back no reasoning of a turn without calls.
	signsOnlyCalls bool
	// wantsUsage and wantsEncryption are what a request to OpenAI has opted into.
	wantsUsage, wantsEncryption bool
}

type turn struct {
	role, text, signature string
	calls                 []call
	results               []result
}

type call struct{ id, name, arguments string }

type result struct{ id, text string }

func (x *exchange) require(holds bool, format string, args ...any) {
	if !holds && x.Complaint == "" {
		x.Complaint = fmt.Sprintf(format, args...)
	}
}

// fields demands an object with the required keys and no unknown one. Both lists have spaces between.
func (x *exchange) fields(value gjson.Result, required, optional string) {
	x.require(value.IsObject(), "%.80s: Input should be an object", value.Raw)
	for _, key := range strings.Fields(required) {
		x.require(value.Get(key).Type != gjson.Null, "%s: Field required in %.80s", key, value.Raw)
	}
	for key := range value.Map() {
		x.require(slices.Contains(strings.Fields(required+" "+optional), key), "%s: Extra inputs are not permitted", key)
	}
}

// fieldsIfGiven is fields for an object that may be absent.
func (x *exchange) fieldsIfGiven(value gjson.Result, required, optional string) {
	if value.Exists() {
		x.fields(value, required, optional)
	}
}

// speaking returns the turn to add to, which is the last one if the role is the same.
func (x *exchange) speaking(role string) *turn {
	if len(x.turns) == 0 || x.turns[len(x.turns)-1].role != role {
		x.turns = append(x.turns, turn{role: role})
	}
	return &x.turns[len(x.turns)-1]
}

func (x *exchange) addResult(id, text string) {
	t := x.speaking(user)
	x.require(t.text == "", "the result of %s must come immediately after its call", id)
	t.results = append(t.results, result{id, text})
}

// requirePairs holds that the turn after some calls answers each of them once, and nothing else.
func (x *exchange) requirePairs() {
	x.require(len(x.turns) > 0, "at least one message is required")
	var open []string
	for _, t := range x.turns {
		var answered []string
		for _, r := range t.results {
			answered = append(answered, r.id)
		}
		slices.Sort(answered)
		x.require(slices.Equal(answered, open), "the calls %q are followed by the results of %q", open, answered)
		open = nil
		for _, c := range t.calls {
			x.require(!slices.Contains(open, c.id), "the id %q is not unique", c.id)
			open = append(open, c.id)
		}
		slices.Sort(open)
	}
	x.require(open == nil, "the calls %q have no results", open)
}

// underWay is the index of the first turn after the user's last words.
func (x *exchange) underWay() int {
	for i, t := range slices.Backward(x.turns) {
		if t.role == user && t.results == nil {
			return i + 1
		}
	}
	return 0
}

// sign binds reasoning to the model, the system prompt, the tools and the turns before it.
func (x *exchange) sign(before int) string {
	prefix := fmt.Sprintf("%q %q", x.System, x.tools)
	for _, t := range x.turns[:before] {
		prefix += fmt.Sprintf("%q %q %q %q", t.role, t.text, t.calls, t.results)
	}
	digest := sha256.Sum256([]byte(prefix))
	// The first bytes give a + and a /, which some SDKs encode otherwise.
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "\xfb\xff\xfe%s %x", x.Model, digest[:8]))
}

// isOwn reports whether the model made a signature, whatever the prefix was.
func (x *exchange) isOwn(signature string) bool {
	plain, _ := base64.StdEncoding.DecodeString(signature)
	return strings.HasPrefix(string(plain), "\xfb\xff\xfe"+x.Model+" ")
}

func standardBase64(text string) string { return strings.NewReplacer("-", "+", "_", "/").Replace(text) }

// requireBound is Claude's rule, at Anthropic and at Bedrock.
func (x *exchange) requireBound(thinking gjson.Result, maxTokens int64) {
	for i, t := range x.turns {
		x.require(t.signature == "" || t.signature == x.sign(i),
			"messages.%d.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.", i)
	}
	if thinking.Get("type").Str != "enabled" {
		return
	}
	x.require(maxTokens > thinking.Get("budget_tokens").Int(), "`max_tokens` must be greater than `thinking.budget_tokens`")
	if first := x.underWay(); first < len(x.turns) {
		x.require(x.turns[first].signature != "", "messages.%d.content.0.type: Expected `thinking` or `redacted_thinking`, but found `text`. "+
			"When `thinking` is enabled, a final `assistant` message must start with a thinking block.", first)
	}
}

// countReasoning knows a model's own turns by their first word.
func (x *exchange) countReasoning() {
	for i, t := range x.turns {
		switch {
		case t.role != assistant, !strings.HasPrefix(t.text, x.Model+":"), x.signsOnlyCalls && t.calls == nil:
		case x.isOwn(t.signature):
			x.Returned++
		default:
			x.Lost++
			x.LostThisTurn = i >= x.underWay()
		}
	}
}

// reply leaves each API to put its own prefix on the ids of calls.
func (x *exchange) reply() turn {
	reply := turn{role: assistant, text: x.Model + ":", signature: x.sign(len(x.turns))}
	if x.Complaint != "" {
		return reply
	}
	last := x.turns[len(x.turns)-1]
	cities, asksWeather := strings.CutPrefix(strings.TrimSuffix(last.text, "?"), "Weather in ")
	switch {
	case last.results != nil:
		for _, c := range x.turns[len(x.turns)-2].calls {
			i := slices.IndexFunc(last.results, func(r result) bool { return r.id == c.id })
			reply.text += fmt.Sprintf(" %s is %s.", gjson.Get(c.arguments, "city").Str, last.results[i].text)
		}
	case asksWeather && slices.Contains(x.tools, toolName):
		reply.text += " Let me look."
		for city := range strings.SplitSeq(cities, " and ") {
			digest := sha256.Sum256([]byte(reply.signature + city))
			reply.calls = append(reply.calls, call{fmt.Sprintf("%x", digest[:10]), toolName, encode(object{"city": city})})
		}
	default:
		reply.text += " You are welcome."
	}
	return reply
}

// reason picks an API's word for why a reply ended.
func (t turn) reason(withCalls, without string) string {
	if t.calls != nil {
		return withCalls
	}
	return without
}

// compact spells arguments in one way, since a signature does not cover their spaces.
func compact(arguments gjson.Result) string { return encode(arguments.Value()) }
