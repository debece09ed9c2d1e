package proxy

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/forklab/forklab/internal/recorder/apis/openai"
	"github.com/forklab/forklab/internal/testing/mockmodel"
)

// BenchmarkAddedTime takes turns at calling a mock directly and through a recording proxy.
func BenchmarkAddedTime(t *testing.B) {
	for _, c := range []struct {
		name             string
		messages, events int
	}{{"small", 1, 0}, {"history-20KB", 40, 0}, {"stream-100-events", 1, 100}} {
		t.Run(c.name, func(t *testing.B) {
			b := newBench(t, 0, func(w http.ResponseWriter, r mockmodel.Request) {
				if c.events == 0 {
					mockmodel.Reply(w, r, "fine")
					return
				}
				for range c.events {
					send(w, delta("word "))
				}
				send(w, finish, done)
			})
			history := strings.Repeat(`{"role":"user","content":"`+strings.Repeat("word ", 95)+`"},`, c.messages-1)
			var direct, proxied time.Duration
			s := b.run("auto", func(client client) {
				for i := 0; t.Loop(); i++ {
					body := fmt.Sprintf(`{"model":"gpt","messages":[%s{"role":"user","content":"%d"}]}`, history, i)
					started := time.Now()
					response, err := http.Post(b.URL+openai.ChatPath, "application/json", strings.NewReader(body))
					b.must(err)
					_, _ = io.ReadAll(response.Body)
					b.must(response.Body.Close())
					between := time.Now()
					client.post(openai.ChatPath, body)
					direct, proxied = direct+between.Sub(started), proxied+time.Since(between)
				}
			})
			t.ReportMetric(direct.Seconds()*1e6/float64(s.Live), "direct-µs")
			t.ReportMetric((proxied-direct).Seconds()*1e6/float64(s.Live), "added-µs")
			t.ReportMetric(float64(proxied)/float64(direct), "×direct")
		})
	}
}
