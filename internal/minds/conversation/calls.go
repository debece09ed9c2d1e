package conversation

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/forklab/forklab/minds"
)

// paired holds that each call is answered before anyone speaks again, as every API does.
func paired(all []numbered) (messages []minds.Message, err error) {
	var open []minds.ToolCall
	asker := 0
	for _, message := range all {
		switch {
		case message.Role == minds.ToolResult:
			// Without ids, results come in the order of their calls.
			i := slices.IndexFunc(open, func(call minds.ToolCall) bool {
				return call.ID == message.ToolCallID || call.ID == "" || message.ToolCallID == ""
			})
			if i < 0 {
				return nil, fmt.Errorf("message %d is the result of a tool call %.60q that the assistant has not just made", message.number, message.ToolCallID)
			}
			message.ToolCallID = open[i].ID
			open = slices.Delete(open, i, i+1)
		case len(open) > 0:
			return nil, unanswered(asker, open[0])
		default:
			open = slices.Clone(message.ToolCalls)
			asker = message.number
		}
		message.Logged = true
		messages = append(messages, message.Message)
	}
	if len(open) > 0 {
		return nil, unanswered(asker, open[0])
	}
	return WithOwnIDs(messages, nil), nil
}

func unanswered(number int, call minds.ToolCall) error {
	return fmt.Errorf("message %d calls the tool %.60q, and no result follows", number, call.Name)
}

var portableID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)

// WithOwnIDs returns a copy of paired messages in which each call has an id that every API takes,
// and that no other has, also among earlier ones. Real logs repeat ids, which Anthropic's API refuses.
func WithOwnIDs(messages, earlier []minds.Message) []minds.Message {
	taken := map[string]bool{}
	for _, message := range earlier {
		for _, call := range message.ToolCalls {
			taken[call.ID] = true
		}
	}
	messages = slices.Clone(messages)
	// waiting has the new ids of the calls that were made under an old one.
	waiting := map[string][]string{}
	made := 0
	for i, message := range messages {
		calls := slices.Clone(message.ToolCalls)
		for j, call := range calls {
			id := call.ID
			for taken[id] || !portableID.MatchString(id) {
				made++
				id = fmt.Sprintf("logged%03d", made)
			}
			taken[id] = true
			waiting[call.ID] = append(waiting[call.ID], id)
			calls[j].ID = id
			calls[j].Arguments = cmp.Or(call.Arguments, "{}")
		}
		messages[i].ToolCalls = calls
		if ids := waiting[message.ToolCallID]; message.Role == minds.ToolResult && len(ids) > 0 {
			messages[i].ToolCallID = ids[0]
			waiting[message.ToolCallID] = ids[1:]
		}
	}
	return messages
}
