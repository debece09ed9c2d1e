package harness_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
)

// faultStudy has every phase, shared answers and a branch. No two of its calls
// have the same request, so a request that is answered twice is paid for twice.
const faultStudy = `
snapshot: {from: warmup.yaml}
models:
  a: {base_url: $URL, model: a, price: {input: 1000, output: 2000}}
  b: {base_url: $URL, model: b, price: {input: 3000, output: 5000}}
llm_roles: {default: a}
setup: {cases: [{id: x}, {id: y}], key: row, stimuli: [{say: "setup {{id}} {{trial}}"}]}
cases: [{id: one, row: x}, {id: two, row: x}, {id: three, row: y}]
stimuli:
  - say: "first {{id}}"
  - {id: aside, say: aside}
  - say: last
    expect: [{matches: "[0-4]$"}]
variants: {plain: {}, twin: {}, short: {omit: [aside]}, other: {llm_roles: {default: b}}}
trials: 2
`

// flaky answers by the request's content, after a 429, a 500 or a cut connection for some requests.
type flaky struct {
	seed uint64
	// onAnswer, if set, is told of each answer before it is sent.
	onAnswer func()

	mutex    sync.Mutex
	attempts map[string]int
	answered atomic.Int64
}

func (f *flaky) respond(w http.ResponseWriter, r mockmodel.Request) {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(r.Body.Raw))
	f.mutex.Lock()
	if f.attempts == nil {
		f.attempts = map[string]int{}
	}
	f.attempts[r.Body.Raw]++
	attempt, onAnswer := f.attempts[r.Body.Raw], f.onAnswer
	f.mutex.Unlock()
	w.Header().Set("Retry-After", "0")
	switch fault := rand.New(rand.NewPCG(hash.Sum64(), f.seed+uint64(attempt))).IntN(100); {
	case fault < 15:
		w.WriteHeader(http.StatusTooManyRequests)
	case fault < 25 && attempt < 3:
		w.WriteHeader(http.StatusInternalServerError)
	case fault < 28 && attempt < 3:
		w.Header().Set("Content-Length", "1000")
		fmt.Fprint(w, `{"choices":[`)
	default:
		if f.answered.Add(1); onAnswer != nil {
			onAnswer()
		}
		mockmodel.Reply(w, r, fmt.Sprint(hash.Sum64()))
	}
}

func (s *study) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *study) journalOf(run *runs.Run) []byte {
	s.Helper()
	journal, err := os.ReadFile(filepath.Join(run.Dir, "journal.jsonl"))
	s.must(err)
	return journal
}

// killed returns a copy of a run as a kill leaves it once size bytes of the journal are written.
func (s *study) killed(run *runs.Run, size int) *runs.Run {
	s.Helper()
	dir := filepath.Join(s.TempDir(), run.ID)
	s.must(os.CopyFS(dir, os.DirFS(run.Dir)))
	tables, _ := filepath.Glob(filepath.Join(dir, "*.arrow"))
	for _, table := range tables {
		s.must(os.Remove(table))
	}
	s.must(os.Truncate(filepath.Join(dir, "journal.jsonl"), int64(size)))
	m := run.Manifest
	m.Status, m.Checksums, m.Totals = runs.Running, nil, runs.Totals{Planned: run.Totals.Planned}
	manifest, err := json.Marshal(m)
	s.must(err)
	s.must(os.WriteFile(filepath.Join(dir, "manifest.json"), manifest, 0o644))
	copied, err := runs.Open(dir)
	s.must(err)
	return copied
}

func (s *study) resume(run *runs.Run, options harness.ResumeOptions) result {
	s.Helper()
	return s.collect(s.Resume(s.Context(), run, options))
}

func wholeLines(journal []byte, prefix string) int {
	return bytes.Count(journal[:bytes.LastIndexByte(journal, '\n')+1], []byte("\n"+prefix))
}

// outcome is all that a resumed run must have in common with an unbroken one.
func outcome(r result) any {
	totals, calls := r.Totals, map[string]int{}
	totals.Spent = math.Round(totals.Spent * 1e9)
	for _, table := range []string{"forks", "steps", "calls"} {
		calls[table+" rows"] = rowsOf(r.Run, table)
	}
	return []any{r.Status, totals, calls}
}

func rowsOf(run *runs.Run, name string) (rows int) {
	results, err := rundata.OpenResults(run)
	if err != nil {
		return -1
	}
	defer results.Close()
	table, err := results.Table(name)
	for i := 0; err == nil && i < table.Batches(); i++ {
		var batch rundata.Batch
		batch, err = table.Batch(i)
		rows += batch.Rows
	}
	return rows
}

func TestARunKilledAnywhereResumesToTheSameOutcome(t *testing.T) {
	const points = 100
	whole := newStudy(t, mockmodel.Handle((&flaky{}).respond))
	whole.write("warmup.yaml", "stimuli: [{say: hello}]")
	unbroken := whole.run(faultStudy, harness.Options{})
	whole.want("forks of the unbroken run", []any{unbroken.Totals.Done, unbroken.Totals.Passed%24 > 0}, []any{24, true})
	size, want := len(whole.journalOf(unbroken.Run)), outcome(unbroken)

	// The points mostly sleep between attempts, so many go at once.
	var all sync.WaitGroup
	slots := make(chan struct{}, 20)
	for point := range uint64(points) {
		slots <- struct{}{}
		all.Go(func() {
			defer func() { <-slots }()
			t.Run(fmt.Sprint(point), func(t *testing.T) {
				random, model := rand.New(rand.NewPCG(point, 1)), &flaky{seed: point << 8}
				s := newStudy(t, mockmodel.Handle(model.respond))
				start := *unbroken.Run
				start.Scenario = bytes.ReplaceAll(start.Scenario, []byte(whole.server.URL), []byte(s.server.URL))
				cut := random.IntN(size + 1)
				run := s.killed(&start, cut)
				options := harness.ResumeOptions{Jobs: 1 + random.IntN(12)}
				if point%2 == 1 {
					run = s.breakOffResume(run, model, random, options)
				}
				journalled, before := wholeLines(s.journalOf(run), `{"answer"`), model.answered.Load()
				s.want("outcome", outcome(s.resume(run, options)), want)
				s.want("answers paid for", int(model.answered.Load()-before), unbroken.Totals.LiveCalls-journalled)
			})
		})
	}
	all.Wait()
}

// breakOffResume interrupts a resume, and half of the time kills it as well.
func (s *study) breakOffResume(run *runs.Run, model *flaky, random *rand.Rand, options harness.ResumeOptions) *runs.Run {
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	last, kept := int64(1+random.IntN(30)), bytes.LastIndexByte(s.journalOf(run), '\n')+1
	model.onAnswer = func() {
		if model.answered.Load() >= last {
			cancel()
		}
	}
	run = s.collect(s.Resume(ctx, run, options)).Run
	// Requests that were given up must not reach the server later, and be taken for the next resume's.
	address := s.server.URL
	s.server.Close()
	s.server = mockmodel.Handle(model.respond)
	s.Cleanup(s.server.Close)
	s.want("errors after an interruption", run.Totals.Errored, 0)
	if run.Status == runs.Done {
		return run
	}
	run.Scenario = bytes.ReplaceAll(run.Scenario, []byte(address), []byte(s.server.URL))
	size := len(s.journalOf(run))
	if random.IntN(2) == 0 {
		size = kept + random.IntN(size-kept+1)
	}
	return s.killed(run, size)
}

func TestAJournalCutAtAnyByteKeepsItsWholeLines(t *testing.T) {
	s := newStudy(t, countingServer())
	run := s.run(loneModel+"stimuli: [{say: 你好}]\ntrials: 2", oneJob).Run
	journal := s.journalOf(run)
	run = s.killed(run, len(journal))
	for size := len(journal); size >= 0; size-- {
		s.must(os.Truncate(filepath.Join(run.Dir, "journal.jsonl"), int64(size)))
		log, err := rundata.OpenJournal(run)
		s.must(err)
		s.want(fmt.Sprint("answers and forks at ", size), []int{len(log.Keys()), len(log.Forks())},
			[]int{wholeLines(journal[:size], `{"answer"`), wholeLines(journal[:size], `{"fork"`)})
		log.Close()
	}
}

func TestOnlyOneProcessWritesARunWhileOthersReadIt(t *testing.T) {
	asked, proceed := make(chan struct{}), make(chan struct{})
	s := newStudy(t, mockmodel.Say(func(mockmodel.Request) string {
		close(asked)
		<-proceed
		return "ok"
	}))
	scenario, ended := s.load(loneModel+"stimuli: [{say: hi}]"), make(chan error)
	go func() {
		_, err := s.Lab.Run(s.Context(), scenario, oneJob)
		ended <- err
	}()
	<-asked
	run, findErr := s.Store.Find("")
	if findErr == nil {
		s.want("a running run", []any{run.Status, rowsOf(run, "forks")}, []any{runs.Running, 1})
		_, err := s.Resume(s.Context(), run, harness.ResumeOptions{})
		s.want("a second writer is refused", err != nil && strings.Contains(err.Error(), "another process"), true)
	}
	close(proceed)
	s.must(<-ended)
	s.must(findErr)
}
