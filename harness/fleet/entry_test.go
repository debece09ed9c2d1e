package fleet

import (
	"reflect"
	"testing"

	"github.com/forklab/forklab/harness/internal/remote"
	"github.com/forklab/forklab/runs"
)

func TestEachVersionOfTheFleetFileOpens(t *testing.T) {
	for dir, want := range map[string]struct {
		bucket string
		needs  remote.Needs
	}{
		"testdata/v1": {bucket: "s3://lab"},
		"testdata/v2": {"s3://lab/team", remote.Needs{Files: []string{"repo"}, Reused: []string{"/study/.forklab/runs/a"}}},
	} {
		if got := must(entryOf(&runs.Run{Dir: dir})); got.Bucket != want.bucket || !reflect.DeepEqual(got.Needs, want.needs) {
			t.Errorf("%s reads as %+v", dir, got)
		}
	}
}
