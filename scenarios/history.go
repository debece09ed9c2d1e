package scenarios

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/minds/conversation"
	"github.com/forklab/forklab/minds"
)

const (
	historyMend = "give messages in OpenAI's or Anthropic's format, each tool call with its result; `before_reply` cuts a log short"
	// nextTurn is how a scenario asks what the model would say next.
	nextTurn = "`- say: \"\"`"
)

// parseHistory leaves a column's name in Text, or else the messages themselves in Data.
func (s *Stimulus) parseHistory(value *tree.Node, problems *problem.List) {
	messages := value
	if value.Is(tree.Map) {
		var written struct {
			Messages    *tree.Node `json:"messages"`
			BeforeReply string     `json:"before_reply"`
		}
		tree.Decode(value, minds.History, &written, problems)
		messages = written.Messages
		s.BeforeReply = written.BeforeReply
	}
	switch {
	case messages == nil:
		problems.Add(value.Problem("add `messages:` with the column that holds them", "history has no messages"))
	case messages.Source != "" && !tree.IsJSON([]byte(messages.Text), tree.MaxDepth):
		problems.Add(messages.Problem("write one JSON list of messages, or read many conversations as `cases`", "%s is not JSON", messages.Source))
	case messages.Source != "":
		// A log is data, so nothing in it is filled.
		s.Data = tree.FromJSON([]byte(messages.Text), "", 0).MapText(func(text *tree.Node) *tree.Node {
			return text.NewText(escapeAllBut(text.Text, func(string) bool { return false }))
		}).JSON()
	case messages.IsScalar():
		s.Text = messages.Text
	default:
		s.Data = messages.JSON()
	}
}

// history gives a stimulus its messages, and their transcript as its text.
func (f *filler) history(s Stimulus, isTemplate bool) Stimulus {
	log, name, at := gjson.ParseBytes(s.Data), "the history", s.at
	switch {
	case s.Data == nil:
		log, name, at = unquoted(f.c.cell(eachColumn(s))), "the history in the column "+strconv.Quote(eachColumn(s)), f.c.at
	case isTemplate:
		log = gjson.ParseBytes(fillJSON(s.Data, f.value))
	}
	messages, err := conversation.Read(log, f.beforeReply(s))
	switch {
	case err != nil && pythonMessages(log.Str):
		f.problems.Add(at.problem("write it as JSON, with double quotes", "%s is a Python list", name))
	case err != nil:
		f.problems.Add(at.problem(historyMend, "%s cannot be used: %v", name, err))
	case len(messages) == 0:
		f.notes = append(f.notes, note{s.at, name + " is empty", true})
	}
	s.Messages = messages
	s.Text = conversation.Transcript(messages)
	s.Data = nil
	s.Expect = f.expectations(s.Expect, isTemplate)
	return s
}

func pythonMessages(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), "[{'") }

func (f *filler) beforeReply(s Stimulus) int {
	if s.BeforeReply == "" {
		return 0
	}
	text := plainValue(fill(s.BeforeReply, f.value))
	if strings.EqualFold(text, "last") {
		return conversation.LastReply
	}
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 {
		f.wrong(s.at, s.BeforeReply, "write `last`, or count the assistant's messages from 1", "before_reply is %.40q", text)
		return 0
	}
	return number
}

// checkNextTurns refuses an empty `say` after a history that leaves the model nothing to answer.
func (f *filler) checkNextTurns(stimuli []Stimulus) {
	for i := 1; i < len(stimuli) && len(f.problems) == 0; i++ {
		history, say := stimuli[i-1], stimuli[i]
		if history.Kind != minds.History || say.Kind != minds.Say || say.Text != "" || say.Images != nil {
			continue
		}
		at := f.c.at
		if at.file == "" {
			at = history.at
		}
		switch last := len(history.Messages) - 1; {
		case last < 0 || last == 0 && history.Messages[0].Role == minds.System:
			f.problems.Add(at.problem("leave the case out, or give the say a text", "the history has no message for the empty say to answer"))
		case history.Messages[last].Role == minds.Assistant:
			f.problems.Add(at.problem("write `history: {messages: COLUMN, before_reply: last}` to ask for that reply again", "the history ends with the assistant's reply, so the empty say has nothing to answer"))
		}
	}
}

// logs is what the histories of all cases hold.
type logs struct {
	at        place
	hasSystem bool
	tools     map[string]bool
}

func (l *loader) noteHistory(s Stimulus) {
	if l.scenario.Kind != nil && !l.spec.History {
		l.problems.Add(s.at.problem("use the chat mind or a `command`, or list the turns for `each`", "the %s mind takes no history", l.spec.Name))
	}
	logs := &l.usage.logs
	if logs.tools == nil {
		logs.at = s.at
		logs.tools = map[string]bool{}
	}
	logs.hasSystem = logs.hasSystem || len(s.Messages) > 0 && s.Messages[0].Role == minds.System
	for _, message := range s.Messages {
		for _, call := range message.ToolCalls {
			logs.tools[call.Name] = true
		}
	}
}

// warnOfHistories says where the chat mind's model will not be placed as the logged one was.
func (l *loader) warnOfHistories() {
	s, logs := l.scenario, l.usage.logs
	if logs.tools == nil || !l.isChat() {
		return
	}
	if !l.usage.says && !l.isWarmup {
		l.warnAt(logs.at, "a history is taken in without a call; for the model's next turn, add %s after it", nextTurn)
		return
	}
	for _, v := range s.Variants {
		config := gjson.ParseBytes(v.Config)
		if logs.hasSystem && config.Get("system").Str != "" {
			l.notes = appendNew(l.notes, logs.at.short()+": config.system takes the place of the history's own system message.")
		}
		for _, name := range config.Get("tools.#.name").Array() {
			delete(logs.tools, name.Str)
		}
		delete(logs.tools, config.Get("tools.name").Str)
		if config.Get("use_tools").Exists() {
			clear(logs.tools)
		}
	}
	if missing := slices.Sorted(maps.Keys(logs.tools)); len(missing) > 0 {
		const most = 5
		if len(missing) > most {
			missing = append(missing[:most], strconv.Itoa(len(missing)-most)+" more")
		}
		l.warnAt(logs.at, "the history calls tools that config.tools does not offer (%.300s), so the model cannot call them next", strings.Join(missing, ", "))
	}
}
