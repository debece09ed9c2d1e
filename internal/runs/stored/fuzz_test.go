package stored

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/testing/testenv"
)

func readFrozen(file []byte) (*Frozen, Origin, error) {
	data, err := ReadArchive(bytes.NewReader(file), 0)
	if err != nil {
		return nil, Origin{}, err
	}
	return ParseArchive(data)
}

// An edited archive is refused, unless it still holds the very same mind.
func FuzzArchive(f *testing.F) {
	export := func(t testing.TB, frozen *Frozen) []byte {
		data, err := frozen.Archive("name")
		if err != nil {
			t.Fatal(err)
		}
		return canon.Append(nil, data)
	}
	sealed := map[string][]byte{}
	for _, name := range []string{"chat", "cognitive", "self"} {
		file, err := os.ReadFile(filepath.Join(testenv.Root(f), "harness", "testdata", "stored", name+".v1.json"))
		if err != nil {
			f.Fatal(err)
		}
		frozen, origin, err := readFrozen(file)
		if err != nil {
			f.Fatal(err)
		}
		sealed[origin.Archive] = export(f, frozen)
		var indented bytes.Buffer
		if err := json.Indent(&indented, file, "", " "); err != nil {
			f.Fatal(err)
		}
		f.Add(file)
		f.Add(append([]byte("\uFEFF"), indented.Bytes()...))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		frozen, origin, err := readFrozen(file)
		if err != nil {
			return
		}
		exported := export(t, frozen)
		if !bytes.Equal(exported, sealed[origin.Archive]) {
			t.Fatalf("an edit got past the checksum: %+v", canon.Diff(sealed[origin.Archive], exported))
		}
		if _, _, err := readFrozen(exported); err != nil {
			t.Fatalf("its export is refused: %v", err)
		}
	})
}
