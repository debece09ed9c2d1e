package rundata

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

const emptyRecording = `{"format":"forklab.recording","version":1}` + "\n"

func wantCheapRefusal(t *testing.T, part string, open func() (*Log, error)) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := open()
	runtime.ReadMemStats(&after)
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
	if used := (after.TotalAlloc - before.TotalAlloc) >> 20; used > 640 {
		t.Errorf("the refusal took %d MiB", used)
	}
}

// packedRecording has a text of a mebibyte so many times after its header.
func packedRecording(text []byte, times int) []byte {
	encoder, _ := zstd.NewWriter(nil)
	return append(encoder.EncodeAll([]byte(emptyRecording), nil), bytes.Repeat(encoder.EncodeAll(text, nil), times)...)
}

func TestWhatIsPastALimitIsRefusedInLittleMemory(t *testing.T) {
	path := filepath.Join(t.TempDir(), "long.jsonl")
	if err := os.WriteFile(path, []byte(emptyRecording), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, 1100<<20); err != nil {
		t.Fatal(err)
	}
	wantCheapRefusal(t, "long.jsonl:2: the line is longer than", func() (*Log, error) { return OpenRecording(path) })
	wantCheapRefusal(t, "r.zst: the line is longer than", func() (*Log, error) {
		return ParseRecording("r.zst", packedRecording(bytes.Repeat([]byte("0123456789abcdef"), 1<<16), 9<<10))
	})
	wantCheapRefusal(t, "larger than the limit of 8 GiB", func() (*Log, error) {
		return nil, unpack(&gauge{size: maxUnpackedBytes - 1<<20}, bytes.NewReader(packedRecording(bytes.Repeat([]byte("\n"), 1<<20), 1)))
	})
	wantCheapRefusal(t, "r:2: the file is damaged", func() (*Log, error) {
		return ParseRecording("r", []byte(emptyRecording+`{"answer":`+strings.Repeat("[", 12<<20)))
	})
}

func TestALargePackedRecordingOpens(t *testing.T) {
	line := `{"answer":"h","n":1,"latency_ms":1e999,"charged":-5,"translation":{"usage":{"input_tokens":-3}},"text":"` + strings.Repeat("x", 1<<20) + "\"}\n"
	log, err := ParseRecording("r.zst", packedRecording([]byte(line), maxHeldBytes>>20+1))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	a, _, err := log.Answer(log.Keys()[0])
	if err != nil || len(a.Body) != 1<<20 {
		t.Fatalf("the answer has %d bytes: %v", len(a.Body), err)
	}
	if a.LatencyMS != 0 || a.Charged != 0 || a.Translation.Usage.Input != nil {
		t.Errorf("figures that cannot be true are kept: %v, %v, %+v", a.LatencyMS, a.Charged, a.Translation)
	}
}
