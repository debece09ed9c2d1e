package rundata

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/internal/testing/testenv"
)

var modelInPath = regexp.MustCompile(`(/models?/)[^/:]+`)

// endpointOf drops the vendor's own prefix from a real address.
func endpointOf(t *testing.T, address string) *wire.Endpoint {
	parsed, err := url.Parse(modelInPath.ReplaceAllString(address, "$1{model}"))
	if err != nil {
		t.Fatal(err)
	}
	for path, more := parsed.Path, true; more; _, path, more = strings.Cut(path, "/") {
		for _, prefix := range []string{"", "/", "/v1/"} {
			if endpoint, _ := apis.At(prefix + path); endpoint != nil {
				return endpoint
			}
		}
	}
	return nil
}

func usesInExchanges(t *testing.T, file string) (uses []string) {
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	fork := &Fork{}
	for _, call := range gjson.GetBytes(data, "calls").Array() {
		endpoint := endpointOf(t, call.Get("url").Str)
		if endpoint == nil || endpoint.Traffic == nil {
			continue
		}
		reply, _ := endpoint.Answer(int(call.Get("status").Int()), storedBody(t, endpoint, call), nil)
		fork.Calls = append(fork.Calls, Call{Scope: MindScope})
		fork.SeeResults(endpoint.Traffic(call.Get("request")).Results)
		fork.SeeCalls(1, reply)
	}
	for _, use := range fork.ToolUses {
		uses = append(uses, fmt.Sprintf("%d %s", use.Call, use.Describe(true)))
	}
	return uses
}

func storedBody(t *testing.T, endpoint *wire.Endpoint, call gjson.Result) []byte {
	body := []byte(call.Get("response_body").Str)
	frames, err := base64.StdEncoding.DecodeString(call.Get("response_body_base64").Str)
	for len(frames) > 0 && err == nil {
		length := endpoint.Frames().Length(frames, 0)
		var event []byte
		event, err = endpoint.Frames().Decode(frames[:length])
		body = append(body, event...)
		frames = frames[length:]
	}
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func TestUsesInRealExchanges(t *testing.T) {
	for file, want := range map[string]string{
		"exchanges/bedrock-eventstream-tool": `1 get_temperature {"city":"Paris"} → 30°C`,
		"exchanges/bedrock-thinking-tool":    "1 get_user_country {} → Mexico",
		// Its client adds the result of a call that it made up.
		"exchanges/deepseek-reasoning-tools":           `1 load_capability {"id": "DICE_ROLL"} → {}|2 get_player_name {} → Anne|2 roll_dice {} → 4`,
		"exchanges/gemini-history-from-openai":         `1 get_country {} → Mexico|3 final_result {"city":"Mexico City","country":"Mexico"} → no result`,
		"exchanges/gemini-parallel-tools-signature":    `1 add {"b":3,"a":2} → 5|1 multiply {"b":3,"a":2} → 6`,
		"exchanges/gemini-stream-array-tool-signature": `1 multiply {"y":3,"x":5} → 15`,
		"exchanges/gemini-stream-thinking":             `1 weather {"location":"Florence, Italy"} → 40 C`,
		"cassettes/anthropic-stream-thinking-tool":     "1 fixed_version {} → 0.32a0",
		"cassettes/anthropic-thinking-tool":            "1 get_user_country {} → Mexico",
		"cassettes/chat-tool-chain-gzip":               `1 lookup_population {"country":"Crumpet"} → 123124|2 can_have_dragons {"population":123124} → true`,
		"cassettes/gemini-compat-tool-without-id":      "1 get_current_time {} → Noon",
		"cassettes/responses-reasoning-tools-gzip":     `1 lookup_population {"country":"Pundora"} → 123124|2 can_have_dragons {"population":123124} → true`,
		// Its client answers under the item's id, and not the call's.
		"cassettes/responses-stream-tool": `1 get_capital {"country":"France"} → Paris`,
	} {
		if got := strings.Join(usesInExchanges(t, testenv.Data(t, file+".json")), "|"); got != want {
			t.Errorf("%s: got %s, want %s", file, got, want)
		}
	}
}
