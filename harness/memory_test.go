package harness_test

import (
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/internal/testing/workload"
)

func TestAConversationDoesNotKeepItsRequestsInMemory(t *testing.T) {
	const turns = 200
	var mock workload.Mock
	var sent, first, last atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent.Add(r.ContentLength)
		if heap := map[int64]*atomic.Int64{0: &first, turns - 1: &last}[mock.Answered.Load()]; heap != nil {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			heap.Store(int64(stats.HeapAlloc))
		}
		mock.ServeHTTP(w, r)
	}))
	s := newStudy(t, &mockmodel.Server{Server: server})
	r := s.run(loneModel+"stimuli:\n"+strings.Repeat("  - say: "+strings.Repeat("word ", 200)+"\n", turns), harness.Options{})
	s.want("calls", r.Totals.LiveCalls, turns)
	if kept := last.Load() - first.Load(); kept > sent.Load()/3 {
		t.Errorf("the heap grew by %d bytes over requests of %d bytes", kept, sent.Load())
	}
}
