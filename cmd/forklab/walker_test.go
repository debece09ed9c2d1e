package main

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/forklab/forklab/internal/testing/mockmodel"
)

// respondAsWalker uses the tool sh five times and then says how that went. The server's fourth answer is a slip.
func respondAsWalker(w http.ResponseWriter, r mockmodel.Request) {
	turn := len(r.Body.Get(`messages.#(role=="tool")#`).Array()) + 1
	switch {
	case turn <= 5:
		step := fmt.Sprint("step", turn)
		if r.Number == 4 {
			step = "slip"
		}
		const form = `{"choices":[{"message":{"role":"assistant","tool_calls":[{"id":"c","type":"function","function":{"name":"sh","arguments":%q}}]}}]}`
		fmt.Fprintf(w, form, `{"command":"echo `+step+` | tee -a walked"}`)
	case strings.Contains(r.Body.Raw, "slip"):
		mockmodel.Reply(w, r, "lost")
	default:
		mockmodel.Reply(w, r, "home after "+r.Body.Get(`messages.#(role=="tool")#.content`).Raw)
	}
}
