package rundata

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/testing/testenv"
)

// addReleased seeds the fuzzer with a released file up to its first fork and its second, which is short enough to mutate well.
func addReleased(f *testing.F, name string, add func(seed []byte)) {
	data, err := os.ReadFile(filepath.Join(testenv.Root(f), "cmd", "forklab", "testdata", "released", "v1", name))
	if err != nil {
		f.Fatal(err)
	}
	var seed []byte
	forks := 0
	for line := range bytes.Lines(data) {
		seed = append(seed, line...)
		if bytes.HasPrefix(line, []byte(`{"fork"`)) && forks < 2 {
			forks++
			add(slices.Clone(seed))
		}
	}
}

// contents is all that can be read from a log.
type contents struct {
	answers  map[tape.Key]tape.Answer
	requests map[string]tape.Request
	forks    map[ForkID]*Fork
	isWhole  bool
}

func readAll(t *testing.T, log *Log) contents {
	c := contents{answers: map[tape.Key]tape.Answer{}, requests: map[string]tape.Request{}, forks: map[ForkID]*Fork{}, isWhole: true}
	for _, key := range log.Keys() {
		answer, found, err := log.Answer(key)
		if err == nil && (!found || answer.Key != key) {
			t.Fatalf("the key %+v leads to the answer of %+v", key, answer.Key)
		}
		request, requestErr := log.Request(key.Hash)
		if err != nil || requestErr != nil {
			c.isWhole = false
			continue
		}
		if !json.Valid(request.Body) {
			t.Fatalf("the request %s is put together as %s", key.Hash, request.Body)
		}
		c.answers[key] = answer
		c.requests[key.Hash] = request
	}
	for _, id := range log.Forks() {
		fork, err := log.Fork(id)
		if err != nil {
			c.isWhole = false
			continue
		}
		if fork.ForkID != id {
			t.Fatalf("the fork %+v leads to the entry of %+v", id, fork.ForkID)
		}
		c.forks[id] = fork
	}
	return c
}

// A recording is refused by name, or gives what is asked for and keeps its calls when it is written again.
func FuzzRecording(f *testing.F) {
	addReleased(f, "recall.recording.jsonl", func(seed []byte) {
		f.Add(seed)
		f.Add(bytes.Replace(seed, []byte(`"json"`), []byte(`"jsno"`), 1))
		f.Add(bytes.ReplaceAll(seed, []byte(`"path":"/chat`), []byte("\"path\":\"/ch\xe4t")))
		f.Add(bytes.ReplaceAll(seed, []byte(`"status":"done"`), []byte(`"status":"done","trial":7`)))
	})
	path := filepath.Join(f.TempDir(), "again.jsonl")
	f.Fuzz(func(t *testing.T, data []byte) {
		log, err := ParseRecording("fuzzed.jsonl", data)
		if err != nil {
			if !strings.Contains(err.Error(), "fuzzed.jsonl") {
				t.Fatalf("the refusal names no file: %v", err)
			}
			return
		}
		was := readAll(t, log)
		if !was.isWhole || WriteRecording(path, log.Header, log, nil) != nil {
			return
		}
		again, err := OpenRecording(path)
		if err != nil {
			t.Fatalf("what was written does not open: %v", err)
		}
		defer again.Close()
		now := readAll(t, again)
		for key, answer := range was.answers {
			if kept := now.answers[key]; kept.Status != answer.Status || !bytes.Equal(kept.Body, answer.Body) {
				t.Fatalf("the answer %+v became %+v", answer, kept)
			}
			if !reflect.DeepEqual(now.requests[key.Hash], was.requests[key.Hash]) {
				t.Fatalf("the request %s became %s", was.requests[key.Hash].Body, now.requests[key.Hash].Body)
			}
		}
	})
}

// A journal that a crash cuts anywhere still opens, and has what its whole lines had.
func FuzzJournal(f *testing.F) {
	addReleased(f, "run/journal.jsonl", func(seed []byte) { f.Add(seed, uint(len(seed)-9)) })
	f.Fuzz(func(t *testing.T, data []byte, at uint) {
		log, err := ParseJournal("journal", data)
		if err != nil {
			return
		}
		whole := readAll(t, log)
		cut := data[:at%uint(len(data)+1)]
		torn, err := ParseJournal("journal", cut)
		if err != nil {
			t.Fatalf("cut after %d bytes: %v", len(cut), err)
		}
		lines, err := ParseJournal("journal", cut[:bytes.LastIndexByte(cut, '\n')+1])
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(readAll(t, torn), readAll(t, lines)) {
			t.Fatalf("cut after %d bytes, the torn line counts", len(cut))
		}
		for _, key := range torn.Keys() {
			if !log.Has(key) {
				t.Fatalf("later lines lose the answer %+v", key)
			}
		}
		if whole.isWhole && len(torn.Forks()) > len(whole.forks) {
			t.Fatal("later lines lose a fork")
		}
	})
}

func TestRequestsThatDoubleWithEachLineAreRefused(t *testing.T) {
	const lines = 24
	file := `{"format":"forklab.recording","version":1}` + "\n" + `{"request":"0","list":"messages","items":["1"]}` + "\n"
	for i := range lines {
		file += fmt.Sprintf(`{"request":"%d","list":"messages","base":"%d","items":[[0,%d],[0,%[3]d]]}`+"\n", i+1, i, 1<<i)
	}
	log, err := ParseRecording("doubling.jsonl", []byte(file))
	if err == nil {
		_, err = log.Request(fmt.Sprint(lines))
	}
	if !strings.Contains(fmt.Sprint(err), "cites more than") {
		t.Errorf("got %v", err)
	}
}
