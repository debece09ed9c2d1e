package noema

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/forklab/forklab/internal/base/untrusted"
	"github.com/forklab/forklab/internal/testing/testenv"
)

// An edited archive is refused, unless it still says the same of its mind.
func FuzzArchive(f *testing.F) {
	kept := func(t testing.TB, archive *Archive) (value any) {
		data, err := archive.Kept()
		if err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(data, &value); err != nil {
			t.Fatal(err)
		}
		return value
	}
	sealed := map[string]any{}
	for _, name := range []string{"synthetic", "sorted"} {
		data, err := os.ReadFile(filepath.Join(testenv.Root(f), "harness", "testdata", "stored", name+".noema.json"))
		if err != nil {
			f.Fatal(err)
		}
		archive, err := Parse(data)
		if err != nil {
			f.Fatal(err)
		}
		sealed[archive.Checksum] = kept(f, archive)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if untrusted.Check(data, 1000) != nil {
			return
		}
		archive, err := Parse(data)
		if err != nil {
			return
		}
		if !reflect.DeepEqual(kept(t, archive), sealed[archive.Checksum]) {
			t.Fatal("an edit got past the checksum")
		}
	})
}
