package harness_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
)

// obedientServer calls the tools that a message lists, one a turn, and then replies with their results.
func obedientServer() *mockmodel.Server {
	return mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		var wanted, results []string
		for _, message := range r.Body.Get("messages").Array() {
			switch text := message.Get("content").Str; message.Get("role").Str {
			case "user":
				wanted, results = strings.Fields(text), nil
			case "tool":
				results = append(results, text)
			}
		}
		if strings.HasPrefix(r.LastText(), "Rubric") {
			mockmodel.Reply(w, r, r.LastText()+"\nGRADE: PASS")
		} else if len(results) >= len(wanted) {
			mockmodel.Reply(w, r, strings.Join(results, ", "))
		} else {
			fmt.Fprintf(w, `{"choices":[{"message":{"content":"One moment.","tool_calls":[{"id":"c","function":{"name":%q,"arguments":"{\"order\":7}"}}]}}]}`, wanted[len(results)])
		}
	})
}

// shop is an MCP server in which each session has its own order.
type shop struct {
	*httptest.Server
	mutex sync.Mutex
	uses  []string
	// onUse, if set, runs before a use is answered.
	onUse func(name string)
}

func newShop(t *testing.T) *shop {
	s := &shop{}
	s.Server = httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server {
		server, status := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil), "paid"
		for _, name := range []string{"lookup", "refund", "cancel"} {
			server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				s.mutex.Lock()
				defer s.mutex.Unlock()
				s.uses = append(s.uses, name)
				if s.onUse != nil {
					s.onUse(name)
				}
				if name == "refund" {
					status = "refunded"
				}
				return &mcp.CallToolResult{IsError: name == "cancel", Content: []mcp.Content{&mcp.TextContent{Text: status + r.Extra.Header.Get("X-Token")}}}, nil
			})
		}
		return server
	}, nil))
	t.Cleanup(s.Close)
	return s
}

func (s *shop) declared(options string) string {
	return fmt.Sprintf("%sconfig: {use_tools: [shop]}\ntools: {shop: {mcp: %q, %s}}\n", loneModel, s.URL, options)
}

func usesOf(fork *rundata.Fork) string {
	var uses []string
	for _, use := range fork.ToolUses {
		result := "?"
		if use.Result != nil {
			result = *use.Result
		}
		uses = append(uses, fmt.Sprintf("%d.%d %s %s %v %s", use.Step, use.Call, use.Name, result, use.Failed, use.Source))
	}
	return strings.Join(uses, "|")
}

func TestADeclaredToolIsRecordedAndNeverRunByACheck(t *testing.T) {
	const token = "canary-0123456789-canary"
	t.Setenv("SHOP_TOKEN", token)
	s, shop := newStudy(t, obedientServer()), newShop(t)
	scenario := shop.declared(`headers: {X-Token: "${SHOP_TOKEN}"}`) + "stimuli: [say: lookup refund, say: cancel]"
	r := s.record(scenario, harness.Options{})
	s.want("uses", usesOf(r.only()), "1.1 lookup paid[key] false live|1.2 refund refunded[key] false live|2.4 cancel refunded[key] true live")
	s.want("live calls", r.Totals.LiveCalls, 5)
	shop.Close()
	checked := s.check(scenario)
	s.want("label", checked.Totals.Label, runs.Exact)
	s.want("replayed", usesOf(checked.only()), strings.ReplaceAll(usesOf(r.only()), "live", "recorded"))
	s.must(filepath.WalkDir(s.dir, func(path string, _ os.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), token) {
			t.Errorf("%s holds the token", path)
		}
		return err
	}))
	unreachable := s.run(scenario, harness.Options{Calls: harness.Live}).only()
	s.want("without its server", unreachable.Status+" "+unreachable.Failure, "error transport_failed")
}

func TestVariantsNeverShareAToolThatHasState(t *testing.T) {
	const script = "stimuli: [{id: a, say: lookup}, {id: b, say: refund}, {say: lookup}]\nvariants: {both: {}, looks: {omit: [b]}, refunds: {omit: [a]}}"
	s, shop := newStudy(t, obedientServer()), newShop(t)
	r := s.run(shop.declared("")+script, harness.Options{})
	s.want("replies", []string{r.replyOf("both"), r.replyOf("looks"), r.replyOf("refunds")}, []string{"paid|refunded|refunded", "paid|paid", "refunded|refunded"})
	s.want("uses", len(shop.uses), 7)

	shop.uses = nil
	r = s.run(shop.declared("stateless: true")+"stimuli: [say: lookup]\nvariants: {a: {}, b: {config: {window: 5}}}", oneJob)
	s.want("stateless uses", []any{len(shop.uses), usesOf(r.forks["b/default/1"])}, []any{1, "1.1 lookup paid false shared"})
}

func TestAForkThatGoesLiveAfterRecordedUses(t *testing.T) {
	s, shop := newStudy(t, obedientServer()), newShop(t)
	s.record(shop.declared("")+"stimuli: [say: refund]", harness.Options{})
	const longer = "stimuli: [say: refund, say: lookup]"
	refused := s.run(shop.declared("")+longer, harness.Options{}).only()
	if refused.Failure != "tool_out_of_step" || !strings.Contains(refused.Error, "catch_up") || !strings.Contains(refused.Error, "stateless") {
		t.Errorf("without catch_up: %s", refused.Error)
	}
	r := s.run(shop.declared("catch_up: true")+longer, harness.Options{})
	s.want("caught up", []any{repliesOf(r.only()), r.Totals.CaughtUp, shop.uses}, []any{"refunded|refunded", 1, []string{"refund", "refund", "lookup"}})

	t.Setenv("SUFFIX", "!")
	changed := s.run(shop.declared(`catch_up: true, headers: {X-Token: "${SUFFIX}"}`)+longer, harness.Options{}).only()
	s.want("a differing result", strings.Contains(changed.Error, `gave "refunded" when it was recorded, and "refunded!" now`), true)
}

func TestARecordedUseIsServedOnlyWhereItStood(t *testing.T) {
	s, shop := newStudy(t, obedientServer()), newShop(t)
	s.record(shop.declared("")+"stimuli: [say: refund lookup]", harness.Options{})
	s.want("reply", repliesOf(s.run(shop.declared("")+"stimuli: [say: lookup refund]", harness.Options{}).only()), "paid, refunded")
}

func TestAUseInFlightIsRepeatedOnlyWhenAsked(t *testing.T) {
	s, shop := newStudy(t, obedientServer()), newShop(t)
	ctx, cancel := context.WithCancel(t.Context())
	left := make(chan struct{})
	shop.onUse = func(name string) {
		if name == "refund" && ctx.Err() == nil {
			cancel()
			<-left
		}
	}
	run, err := s.Lab.Run(ctx, s.load(shop.declared("")+"stimuli: [say: lookup refund]"), harness.Options{})
	close(left)
	s.must(err)
	r := s.collect(s.Resume(t.Context(), run, harness.ResumeOptions{}))
	s.want("resumed", []any{r.only().Failure, shop.uses}, []any{"tool_in_doubt", []string{"lookup", "refund"}})
	r = s.collect(s.Resume(t.Context(), r.Run, harness.ResumeOptions{RetryErrors: true}))
	s.want("asked", []any{r.only().Status, shop.uses}, []any{runs.Done, []string{"lookup", "refund", "refund"}})
}

func TestExpectationsOnTools(t *testing.T) {
	const scripted = loneModel + "config: {tools: [{name: lookup, result: paid}, {name: refund, result: done}, {name: cancel, result: x}]}\n"
	for expect, want := range map[string]string{
		`tool_called: {name: lookup, times: 2}`:                                 "",
		`tool_called: {name: lookup, times: {max: 1}}`:                          "lookup was called 2 times, and the most is 1",
		`tool_called: {name: refund, arguments: {order: 7}, times: {min: 2}}`:   `refund with {"order":7} was called once, and the least is 2`,
		`tool_called: {name: cancel, times: 0}`:                                 "",
		`tools_in_order: [lookup, {name: refund, arguments: {order: 7}}]`:       "",
		`tools_in_order: [refund, refund]`:                                      "refund was not called after refund; the tools called were lookup, refund, lookup",
		`not: {tools_in_order: [refund, lookup]}`:                               "tools_in_order passed: the tools called were lookup, refund, lookup",
		`any: [{tool_called: cancel}, {tool_called: {name: refund, times: 1}}]`: "",
	} {
		s := newStudy(t, obedientServer())
		r := s.run(scripted+"stimuli: [{say: lookup refund lookup, expect: [{"+expect+"}]}]", harness.Options{})
		s.want(expect, []any{r.only().Expectations[0].Reason, r.Notes}, []any{want, []string(nil)})
	}

	s := newStudy(t, obedientServer())
	r := s.run(scripted+"stimuli: [{say: refund, expect: [{not: {tool_called: refnud}}, {judge: Plain.}, {judge: {rubric: Sighted., sees: [tools]}}]}]", harness.Options{})
	s.want("uses", usesOf(r.only()), "1.1 refund done false seen")
	s.want("plain judge", r.only().Expectations[1].Reason, "Rubric: Plain.\n\nStimulus: \"refund\"\nReply: \"done\"\nGRADE: PASS")
	s.want("sighted judge", strings.Contains(r.only().Expectations[2].Reason, "Said before using tools: \"One moment.\"\nTool used: \"refund\"\nArguments: \"{\\\"order\\\":7}\"\nResult: \"done\""), true)
	if len(r.Notes) != 2 || !strings.Contains(r.Notes[0], `named "refnud"`) || !strings.Contains(r.Notes[1], "sees: [tools]") {
		t.Errorf("notes: %q", r.Notes)
	}
}
