package conversation

import (
	"strings"

	"github.com/forklab/forklab/internal/base/picture"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/minds"
)

// Describe returns a text with a line for each of its images.
func Describe(text string, images []minds.Image) string {
	for _, image := range images {
		if text != "" {
			text += "\n"
		}
		if image.URL != "" {
			text += "[image: " + image.URL + "]"
		} else {
			text += picture.Label(image.Data)
		}
	}
	return text
}

// Transcript words a conversation for people and for judges. Only a speaker's name starts a line.
func Transcript(messages []minds.Message) string {
	var lines []string
	add := func(speaker, text string) {
		lines = append(lines, speaker+": "+strings.ReplaceAll(text, "\n", "\n  "))
	}
	for _, message := range messages {
		switch text := Describe(message.Text, message.Images); {
		case message.Failed:
			add("tool (failed)", text)
		case text != "" || message.Role == minds.ToolResult:
			add(message.Role, text)
		}
		for _, call := range message.ToolCalls {
			add("assistant calls "+call.Name, call.Arguments)
		}
	}
	return strings.Join(lines, "\n")
}

// Addresses gives each image as a URL, which for its data is a data URL.
func Addresses(images []minds.Image) (urls []string) {
	for _, image := range images {
		urls = append(urls, (&wire.Image{URL: image.URL, MediaType: image.MediaType, Data: image.Data}).Address())
	}
	return urls
}

// AsChat spells messages as OpenAI's Chat Completions does, which most agents keep theirs in.
func AsChat(messages []minds.Message) []wire.Object {
	written := []wire.Object{}
	for _, message := range messages {
		own := wire.Object{"role": message.Role, "content": chatContent(message)}
		if message.Role == minds.ToolResult {
			own["tool_call_id"] = message.ToolCallID
		}
		var calls []wire.Object
		for _, call := range message.ToolCalls {
			calls = append(calls, wire.Object{"id": call.ID, "type": "function", "function": wire.Object{"name": call.Name, "arguments": call.Arguments}})
		}
		if calls != nil {
			own["tool_calls"] = calls
		}
		written = append(written, own)
	}
	return written
}

func chatContent(message minds.Message) any {
	if len(message.Images) == 0 {
		return message.Text
	}
	var parts []wire.Object
	if message.Text != "" {
		parts = append(parts, wire.Object{"type": "text", "text": message.Text})
	}
	for _, url := range Addresses(message.Images) {
		parts = append(parts, wire.Object{"type": "image_url", "image_url": wire.Object{"url": url}})
	}
	return parts
}
