// Package workload is what the benchmarks run: a study of one-call forks, a mock
// that answers it, and a bare client that makes the same calls and keeps nothing.
package workload

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Models are the ids of the study's models.
var Models = [...]string{"a", "b"}

// Expected is what each case looks for in its reply.
const Expected = "Paris"

// Question returns the prompt of a case.
func Question(number int) string {
	return fmt.Sprintf("Question %d: what is the capital of France?", number)
}

// WriteStudy writes a scenario that asks each model each case, and returns its path.
func WriteStudy(dir, baseURL string, cases int) (string, error) {
	var table strings.Builder
	table.WriteString("id,question,answer\n")
	for i := range cases {
		fmt.Fprintf(&table, "c%d,%s,%s\n", i, Question(i), Expected)
	}
	scenario := fmt.Sprintf(`models:
  a: {base_url: %[1]q, model: a}
  b: {base_url: %[1]q, model: b}
cases: cases.csv
stimuli:
  - say: "{{question}}"
    expect: [{contains: "{{answer}}"}]
variants:
  a: {llm_roles: {default: a}}
  b: {llm_roles: {default: b}}
`, baseURL)
	path := filepath.Join(dir, "study.yaml")
	return path, cmp.Or(os.WriteFile(filepath.Join(dir, "cases.csv"), []byte(table.String()), 0o644), os.WriteFile(path, []byte(scenario), 0o644))
}

// Talk is a scenario in which the chat mind holds one conversation.
func Talk(baseURL string, steps int) string {
	var script strings.Builder
	fmt.Fprintf(&script, "models: {m: {base_url: %q, model: m}}\nstimuli:\n", baseURL)
	for step := 1; step <= steps; step++ {
		fmt.Fprintf(&script, "  - {id: s%d, say: %q}\n", step, Question(step))
	}
	return script.String()
}

// AgentStudy is a scenario for a command that runs Agent on its last argument. The model speaks api.
func AgentStudy(serverURL, api string, command []string, forks int) string {
	if api == "openai" {
		serverURL += "/v1"
	}
	return fmt.Sprintf("models: {m: {api: %s, base_url: %q, model: m}}\nmind: {run: %s, sandbox: false}\nstimuli: [{say: 'Task {{trial}}'}]\ntrials: %d\n",
		api, serverURL, encode(append(command, "{{text}}")), forks)
}

// Mock answers every request alike, and remembers only how many it has answered.
type Mock struct {
	Latency time.Duration
	// RefuseEvery, if set, gives one request in so many a 429 with Retry-After: 1.
	RefuseEvery int64
	// ForAgents has it play the model of Agent, in Chat Completions or Messages.
	ForAgents bool
	Answered  atomic.Int64

	requests atomic.Int64
}

const reply = `{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":"mock","choices":[{"index":0,` +
	`"message":{"role":"assistant","content":"The capital is ` + Expected + `."},"finish_reason":"stop"}],` +
	`"usage":{"prompt_tokens":12,"completion_tokens":5,"total_tokens":17}}`

func (m *Mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if m.ForAgents {
		m.Answered.Add(1)
		streamToAgent(w, r)
		return
	}
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "application/json")
	if n := m.requests.Add(1); m.RefuseEvery > 0 && n%m.RefuseEvery == 0 {
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
		_, _ = io.WriteString(w, `{"error":{"message":"Rate limit reached","type":"requests","code":"rate_limit_exceeded"}}`)
		return
	}
	time.Sleep(m.Latency)
	m.Answered.Add(1)
	_, _ = io.WriteString(w, reply)
}

// Bare makes the study's calls with the standard library alone, and checks each reply.
func Bare(baseURL string, cases, inFlight int) error {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: inFlight}}
	defer client.CloseIdleConnections()
	var next atomic.Int64
	var workers sync.WaitGroup
	failures := make([]error, inFlight)
	for worker := range inFlight {
		workers.Go(func() {
			for failures[worker] == nil {
				call := int(next.Add(1)) - 1
				if call >= cases*len(Models) {
					return
				}
				failures[worker] = ask(client, baseURL, Models[call%len(Models)], Question(call/len(Models)))
			}
		})
	}
	workers.Wait()
	return cmp.Or(failures...)
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

func ask(client *http.Client, baseURL, model, question string) error {
	body, _ := json.Marshal(struct {
		Model    string    `json:"model"`
		Messages []message `json:"messages"`
	}{model, []message{{"user", question}}})
	response, err := client.Post(baseURL+"/chat/completions", "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if body, err = io.ReadAll(response.Body); err != nil {
		return err
	}
	var answer struct{ Choices []struct{ Message message } }
	if json.Unmarshal(body, &answer) != nil || len(answer.Choices) == 0 || !strings.Contains(answer.Choices[0].Message.Content, Expected) {
		return fmt.Errorf("the mock answered HTTP %d: %s", response.StatusCode, body)
	}
	return nil
}
