package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/internal/testing/testenv"
)

func TestToolScripts(t *testing.T) {
	t.Parallel()
	runToolScripts(t, "testdata/tools")
}

func TestToolsOnTheOfficialSDKs(t *testing.T) {
	t.Parallel()
	testenv.Python(t, "mcp")
	testenv.Node(t, "@modelcontextprotocol/client", "@modelcontextprotocol/server-memory/package.json", "@modelcontextprotocol/server-everything/package.json")
	runToolScripts(t, "testdata/tools/sdk")
}

// runToolScripts gives each script a till at $TILL_URL, a model at $MOCK_URL, a free $PORT, and beside exits and replace:
//
//	used N           asserts that the till has had N uses since the last time of asking
//	await FILE       waits for a file to have some text
//	listening        waits for a server at $PORT
//	gone FILE        waits for the processes whose ids are in a file to end
func runToolScripts(t *testing.T, dir string) {
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			state := &till{dir: env.WorkDir}
			service := httptest.NewServer(state)
			env.Defer(service.Close)
			model := mockmodel.Handle(callToolAsTold)
			env.Defer(model.Close)
			free := must(net.Listen("tcp", "127.0.0.1:0"))
			env.Values["till"] = state
			env.Setenv("TILL_URL", service.URL)
			env.Setenv("MOCK_URL", model.URL+"/v1")
			env.Setenv("PORT", strconv.Itoa(free.Addr().(*net.TCPAddr).Port))
			env.Setenv("NODE_PATH", os.Getenv("NODE_PATH"))
			env.Setenv("AGENTS", must(filepath.Abs("testdata/tools/sdk")))
			return free.Close()
		},
		Condition: scriptCondition,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "replace": replace, "used": used, "await": await, "listening": listening, "gone": gone,
		},
	})
}

// callToolAsTold takes a message such as `NAME {ARGUMENTS}`, and then replies with the result.
func callToolAsTold(w http.ResponseWriter, r mockmodel.Request) {
	if r.Body.Get("messages.@reverse.0.role").Str == "tool" {
		mockmodel.Reply(w, r, r.LastText())
		return
	}
	name, arguments, _ := strings.Cut(r.LastText(), " ")
	fmt.Fprintf(w, `{"choices":[{"message":{"tool_calls":[{"id":"c","function":{"name":%q,"arguments":%q}}]}}]}`, name, arguments)
}

// A till is an HTTP service that keeps a sum. It leaves the first request for /hang unanswered.
type till struct {
	dir string

	mutex     sync.Mutex
	uses, sum int
	hasHung   bool
}

func (s *till) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	added, _ := strconv.Atoi(r.FormValue("n"))
	s.mutex.Lock()
	s.uses++
	s.sum += added
	sum := s.sum
	hangs := r.URL.Path == "/hang" && !s.hasHung
	s.hasHung = s.hasHung || hangs
	s.mutex.Unlock()
	if hangs {
		_ = os.WriteFile(filepath.Join(s.dir, "hanging"), []byte("yes"), 0o644)
		<-r.Context().Done()
	}
	fmt.Fprint(w, sum, r.Header.Get("X-Token"))
}

func used(ts *testscript.TestScript, _ bool, args []string) {
	s := ts.Value("till").(*till)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if strconv.Itoa(s.uses) != args[0] {
		ts.Fatalf("the till has had %d uses, want %s", s.uses, args[0])
	}
	s.uses = 0
}

func eventually(ts *testscript.TestScript, holds func() bool) {
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("that has not happened in a minute")
		}
	}
}

func await(ts *testscript.TestScript, _ bool, args []string) {
	eventually(ts, func() bool {
		text, _ := os.ReadFile(ts.MkAbs(args[0]))
		return len(text) > 0
	})
}

func listening(ts *testscript.TestScript, _ bool, _ []string) {
	eventually(ts, func() bool {
		connection, err := net.Dial("tcp", "127.0.0.1:"+ts.Getenv("PORT"))
		return err == nil && connection.Close() == nil
	})
}

func gone(ts *testscript.TestScript, _ bool, args []string) {
	for id := range strings.FieldsSeq(ts.ReadFile(args[0])) {
		eventually(ts, func() bool {
			// A container may have nothing that collects the dead.
			stat, _ := os.ReadFile("/proc/" + id + "/stat")
			return exec.Command("sh", "-c", "kill -0 "+id).Run() != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

// useTill gets each path in turn, and swallows any error. $NAME stands for that variable, and NOW for the time.
func useTill(paths []string) string {
	var results []string
	for _, path := range paths {
		if strings.HasPrefix(path, "$") {
			results = append(results, "("+os.Getenv(path[1:])+")")
			continue
		}
		response, err := http.Get(os.Getenv("FORKLAB_TOOL_TILL") + strings.ReplaceAll(path, "NOW", strconv.FormatInt(time.Now().UnixNano(), 10)))
		if err != nil {
			return "no connection"
		}
		result, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		results = append(results, string(result))
	}
	return strings.Join(results, " ")
}

func tillProgram() { fmt.Println(useTill(os.Args[1:])) }

// tillAgent is a process mind that gets the paths which it is told.
func tillAgent() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		request := gjson.Parse(lines.Text())
		result := "{}"
		if request.Get("method").Str == "step" {
			result = fmt.Sprintf(`{"reply":%q}`, useTill(strings.Fields(request.Get("params.text").Str)))
		}
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", request.Get("id").Raw, result)
	}
}
