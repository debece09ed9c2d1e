package main

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/apis/openai"
)

// askAsAnSDK puts the time in place of NOW, retries once if it may, and swallows any error.
func askAsAnSDK(text string) string {
	text = strings.ReplaceAll(text, "NOW", time.Now().UTC().Format("2006-01-02T15:04:05.000000000"))
	body := fmt.Sprintf(`{"model":"counter","messages":[{"role":"user","content":%q}]}`, text)
	if strings.HasPrefix(text, `{"model"`) {
		body = text
	}
	for attempt := 1; ; attempt++ {
		request, _ := http.NewRequest(http.MethodPost, os.Getenv("OPENAI_BASE_URL")+openai.ChatPath, strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+os.Getenv("OPENAI_API_KEY"))
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return "no connection"
		}
		answer, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if attempt == 2 || response.Header.Get("X-Should-Retry") != "true" {
			return gjson.GetBytes(answer, "choices.0.message.content").Str
		}
	}
}

// askingProgram asks each of its arguments.
func askingProgram() {
	for _, text := range os.Args[1:] {
		fmt.Printf("[%s]", askAsAnSDK(text))
	}
}

// askingAgent is a process mind that asks what it is told. Told "ramble", it never says the same twice.
func askingAgent() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		request, result := gjson.Parse(lines.Text()), `{"state":null}`
		switch text := request.Get("params.text").Str; {
		case text == "ramble":
			result = fmt.Sprintf(`{"reply":%q}`, rand.Text())
		case request.Get("method").Str == "step":
			result = fmt.Sprintf(`{"reply":%q}`, askAsAnSDK(text))
		case request.Get("method").Str == "restore":
			result = "{}"
		}
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", request.Get("id").Raw, result)
	}
}
