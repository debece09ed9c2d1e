package process_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// TestMain lets the test binary stand in for a user's program, so that these tests need only Go.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "as-agent":
		serve()
	case "as-sleeper":
		time.Sleep(time.Hour)
	case "as-forklab":
		runUntilKilled()
	default:
		os.Exit(m.Run())
	}
}

type object = map[string]any

// puppet does what the text of each stimulus tells it to, and scores as each case does.
type puppet struct {
	restored gjson.Result
	dir      string
	kept     []string
}

func serve() {
	var p puppet
	for in := bufio.NewReader(os.Stdin); ; {
		line, err := in.ReadString('\n')
		if err != nil {
			return
		}
		params, result := gjson.Get(line, "params"), any(object{})
		switch gjson.Get(line, "method").Str {
		case "restore":
			if p.doomed() {
				os.Exit(9)
			}
			p = puppet{restored: params, dir: params.Get("dir").Str}
			_ = json.Unmarshal([]byte(params.Get("state").Raw), &p.kept)
			p.send(os.Getenv("PUPPET_ON_RESTORE"))
		case "snapshot":
			result = object{"state": p.kept}
		case "step":
			result = p.obey(params.Get("text").Str, params)
		case "score":
			p.dir = params.Get("dir").Str
			if result = p.obey(params.Get("case.scorer").Str, params); !strings.HasPrefix(params.Get("case.scorer").Str, "result") {
				result = object{"score": 1, "reason": result.(object)["reply"]}
			}
		}
		answer, _ := json.Marshal(object{"jsonrpc": "2.0", "id": gjson.Get(line, "id").Int(), "result": result})
		fmt.Printf("%s\r\n\n", answer)
	}
}

func (p *puppet) doomed() bool { return len(p.kept) > 0 && p.kept[0] == "doom" }

func (p *puppet) obey(order string, params gjson.Result) any {
	verb, rest, _ := strings.Cut(order, " ")
	reply := ""
	switch verb {
	case "result":
		return json.RawMessage(rest)
	case "print":
		fmt.Println(rest)
	case "log":
		fmt.Fprintln(os.Stderr, rest)
	case "crash":
		fmt.Fprintln(os.Stderr, strings.ReplaceAll(rest, "|", "\n"))
		os.Exit(7)
	case "hang":
		time.Sleep(time.Hour)
	case "flood":
		for out, block := map[string]*os.File{"out": os.Stdout, "err": os.Stderr}[rest], make([]byte, 1<<16); ; {
			_, _ = out.Write(block)
		}
	case "long":
		reply = strings.Repeat("🙂", 1<<20)
	case "pid":
		reply = strconv.Itoa(os.Getpid())
	case "spawn":
		sleeper := exec.Command(os.Args[0], "as-sleeper")
		sleeper.Stdout = os.Stdout
		_ = sleeper.Start()
		_ = os.WriteFile("pids.new", fmt.Append(nil, os.Getpid(), sleeper.Process.Pid), 0o644)
		_ = os.Rename("pids.new", "pids")
	case "env":
		reply = strings.Join(os.Environ(), "\n")
	case "params":
		reply = params.Get(rest).Raw
	case "restored":
		reply = p.restored.Get(rest).Raw
	case "keep":
		p.kept = append(p.kept, strings.ReplaceAll(rest, "DIR", p.dir))
	case "kept":
		reply = strings.ReplaceAll(strings.Join(p.kept, ","), p.dir, "here")
	case "write", "read":
		old, _ := os.ReadFile(filepath.Join(p.dir, "deep", "file"))
		_ = os.MkdirAll(filepath.Join(p.dir, "deep", "empty"), 0o755)
		reply = string(old) + rest
		_ = os.WriteFile(filepath.Join(p.dir, "deep", "file"), []byte(reply), 0o755)
	case "modes":
		file, _ := os.Stat(filepath.Join(p.dir, "deep", "file"))
		folder, _ := os.Stat(filepath.Join(p.dir, "deep", "empty"))
		reply = fmt.Sprint(file.Mode()&0o100 != 0, folder.IsDir())
	case "ask":
		p.send(os.Getenv("PUPPET_ASIDE"))
		reply = ask(os.Getenv("OPENAI_API_KEY"), strings.ReplaceAll(rest, "DIR", p.dir))
	case "retry":
		ask(os.Getenv("OPENAI_API_KEY"), rest)
		reply = ask(os.Getenv("OPENAI_API_KEY"), rest)
	case "insist":
		for reply == "" {
			reply = ask(os.Getenv("OPENAI_API_KEY"), rest)
		}
	case "http":
		reply = p.send(rest)
	case "keyless":
		reply = ask("", rest)
	}
	return object{"reply": reply}
}

// ask swallows every error, as a careless agent does.
func ask(key, text string) string {
	body, _ := json.Marshal(object{"model": "think", "messages": []object{{"role": "user", "content": text}}})
	request, _ := http.NewRequest(http.MethodPost, os.Getenv("OPENAI_BASE_URL")+"/chat/completions", bytes.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer func() { _ = response.Body.Close() }()
	answer, _ := io.ReadAll(response.Body)
	return gjson.GetBytes(answer, "choices.0.message.content").Str
}

// send makes the request "METHOD PATH BODY", with LAST standing for what was kept last, and
// keeps the id of what it creates. It swallows every error, and returns the text of a response.
func (p *puppet) send(order string) string {
	if order == "" {
		return ""
	}
	if len(p.kept) > 0 {
		order = strings.ReplaceAll(order, "LAST", p.kept[len(p.kept)-1])
	}
	method, rest, _ := strings.Cut(order, " ")
	path, body, _ := strings.Cut(rest, " ")
	request, _ := http.NewRequest(method, os.Getenv("OPENAI_BASE_URL")+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+os.Getenv("OPENAI_API_KEY"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer func() { _ = response.Body.Close() }()
	answer, _ := io.ReadAll(response.Body)
	if id := gjson.GetBytes(answer, "id").Str; id != "" && method == http.MethodPost && !strings.Contains(body, "conversation") {
		p.kept = append(p.kept, id)
	}
	return gjson.GetBytes(answer, "output.0.content.0.text").Str
}
