package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/testing/mockmodel"
)

// shellAgent is a command-line agent: it tells a model the date and its task, and runs the commands that it is given.
func shellAgent() {
	messages := []any{map[string]any{"role": "user", "content": "Today is " + time.Now().Format(time.RFC3339Nano) + ".\n" + os.Args[2]}}
	for {
		body, _ := json.Marshal(map[string]any{"model": os.Args[1], "messages": messages, "tools": []any{map[string]any{"type": "function", "function": map[string]any{"name": "sh"}}}})
		request, _ := http.NewRequest(http.MethodPost, os.Getenv("OPENAI_BASE_URL")+"/chat/completions", strings.NewReader(string(body)))
		request.Header.Set("Authorization", "Bearer "+os.Getenv("OPENAI_API_KEY"))
		answer, _ := io.ReadAll(must(http.DefaultClient.Do(request)).Body)
		message := gjson.GetBytes(answer, "choices.0.message")
		if !message.Get("tool_calls").Exists() {
			return
		}
		output, _ := exec.Command("sh", "-c", gjson.Get(message.Get("tool_calls.0.function.arguments").Str, "command").Str).CombinedOutput()
		messages = append(messages, json.RawMessage(message.Raw), map[string]any{"role": "tool", "tool_call_id": "c", "content": string(output)})
	}
}

// respondAsOperator has the agent run its task as a command, and then stops.
func respondAsOperator(w http.ResponseWriter, r mockmodel.Request) {
	if r.Body.Get("messages.#").Int() > 1 {
		mockmodel.Reply(w, r, "Done.")
		return
	}
	_, command, _ := strings.Cut(r.LastText(), "\n")
	arguments := must(json.Marshal(string(must(json.Marshal(map[string]string{"command": command})))))
	fmt.Fprintf(w, `{"choices":[{"message":{"role":"assistant","tool_calls":[{"id":"c","type":"function","function":{"name":"sh","arguments":%s}}]}}]}`, arguments)
}
