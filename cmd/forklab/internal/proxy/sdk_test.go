package proxy

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/apis/anthropic"
	"github.com/forklab/forklab/internal/recorder/apis/openai"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/internal/testing/testenv"
)

const (
	chatMessage = `{"id":"c1","object":"chat.completion","model":"gpt","choices":[{"index":0,"finish_reason":"tool_calls","message":{"role":"assistant","content":"Olá",` +
		`"tool_calls":[{"id":"t1","type":"function","function":{"name":"weather","arguments":"{\"city\":\"Paris\"}"}}]}}]}`
	response = `{"id":"r1","object":"response","model":"gpt","status":"completed","output":[` +
		`{"type":"message","id":"m1","role":"assistant","content":[{"type":"output_text","text":"Olá","annotations":[]}]},` +
		`{"type":"function_call","call_id":"t1","name":"weather","arguments":"{\"city\":\"Paris\"}"}]}`
	messageStart = `{"id":"m1","type":"message","role":"assistant","model":"claude","usage":{"input_tokens":3,"output_tokens":1},`
	// embedding is [1.0] in base64, which both clients ask for.
	embedding = `{"object":"list","model":"embed","data":[{"object":"embedding","index":0,"embedding":"AACAPw=="}],"usage":{"prompt_tokens":1}}`
)

func chunk(delta, finish string) string {
	return `{"id":"c1","object":"chat.completion.chunk","model":"gpt","choices":[{"index":0,"delta":` + delta + `,"finish_reason":` + finish + `}]}`
}

var (
	wholeAnswers = map[string]string{
		openai.ChatPath: chatMessage, openai.ResponsesPath: response, openai.EmbeddingsPath: embedding,
		anthropic.MessagesPath: messageStart + `"stop_reason":"tool_use","content":[{"type":"text","text":"Olá"},{"type":"tool_use","id":"t1","name":"weather","input":{"city":"Paris"}}]}`,
	}
	streamedAnswers = map[string][]string{
		openai.ChatPath: {
			chunk(`{"role":"assistant","content":"Ol"}`, "null"), chunk(`{"content":"á"}`, "null"),
			chunk(`{"tool_calls":[{"index":0,"id":"t1","type":"function","function":{"name":"weather","arguments":"{\"city\":\"Pa"}}]}`, "null"),
			chunk(`{"tool_calls":[{"index":0,"function":{"arguments":"ris\"}"}}]}`, `"tool_calls"`), "[DONE]",
		},
		openai.ResponsesPath: {
			`{"type":"response.created","response":{"id":"r1","status":"in_progress","error":null,"output":[]}}`,
			`{"type":"response.completed","response":` + response + `}`,
		},
		anthropic.MessagesPath: {
			`{"type":"message_start","message":` + messageStart + `"content":[]}}`,
			`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Olá"}}`,
			`{"type":"content_block_stop","index":0}`,
			`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"t1","name":"weather","input":{}}}`,
			`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{\"city\":\"Paris\"}"}}`,
			`{"type":"content_block_stop","index":1}`,
			`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":9}}`,
			`{"type":"message_stop"}`,
		},
	}
)

// vendor greets and calls a tool in every API. Its first answer is an outage,
// for the client to retry, and it cuts off the stream of a request that says "cut".
func vendor(w http.ResponseWriter, r mockmodel.Request) {
	path := strings.TrimPrefix(r.Path, "/v1")
	switch {
	case r.Number == 1:
		w.WriteHeader(http.StatusServiceUnavailable)
	case !r.Body.Get("stream").Bool():
		fmt.Fprint(w, wholeAnswers[path])
	default:
		for _, data := range streamedAnswers[path] {
			if kind := gjson.Get(data, "type").Str; kind != "" {
				send(w, "event: "+kind+"\n")
			}
			if send(w, "data: "+data+"\n\n"); r.LastText() == "cut" {
				return
			}
		}
	}
}

func TestOfficialPythonClients(t *testing.T) {
	testClients(t, 7, 2, testenv.Python(t, "openai", "anthropic"), "testdata/clients.py")
}

func TestOfficialNodeClient(t *testing.T) {
	testClients(t, 5, 1, testenv.Node(t, "openai"), "testdata/client.cjs")
}

// testClients runs a program that checks its answers, and then its errors on streams that are cut or that miss.
func testClients(t *testing.T, answered, cut int, interpreter, script string) {
	b := newBench(t, 0, vendor)
	program := func(wantError string) func(client) {
		return func(c client) {
			command := exec.Command(interpreter, script, wantError)
			command.Env = c.proxy.Environment(os.Environ())
			if out, err := command.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		}
	}
	b.expect(b.run("auto", program("cut off")), fmt.Sprintf("live %d, recorded 0, missed 0, left 0, failed %d", answered, cut))
	b.Close()
	// One miss for each shows that no client retried it.
	b.expect(b.run("recorded", program("the recording has no answer")), fmt.Sprintf("live 0, recorded %d, missed %d, left 0, failed 0", answered, cut))
}
