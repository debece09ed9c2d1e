package main

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/forklab/forklab/internal/testing/mockmodel"
)

// respondAsWalker uses the tool sh five times and then says how that went. The server's fourth answer is a slip.
// It speaks Chat Completions and Anthropic's API.
func respondAsWalker(w http.ResponseWriter, r mockmodel.Request) {
	results := r.Body.Get(`messages.#(role=="tool")#.content`)
	form := `{"choices":[{"message":{"role":"assistant","tool_calls":[{"id":"c","type":"function","function":{"name":"sh","arguments":%q}}]}}]}`
	if strings.HasSuffix(r.Path, "/messages") {
		results = r.Body.Get(`messages.#.content.#(type=="tool_result")#.content|@flatten`)
		form = `{"content":[{"type":"tool_use","id":"c","name":"sh","input":%s}],"stop_reason":"tool_use"}`
	}
	turn := len(results.Array()) + 1
	switch {
	case turn <= 5:
		step := fmt.Sprint("step", turn)
		if r.Number == 4 {
			step = "slip"
		}
		fmt.Fprintf(w, form, `{"command":"echo `+step+` | tee -a walked"}`)
	case strings.Contains(r.Body.Raw, "slip"):
		mockmodel.Reply(w, r, "lost")
	default:
		mockmodel.Reply(w, r, "home after "+results.Raw)
	}
}
