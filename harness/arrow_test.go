package harness_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/testing/testenv"
)

func TestPyarrowOpensEveryResultFile(t *testing.T) {
	python := testenv.Python(t, "pyarrow")
	s := newStudy(t, toolServer())
	r := s.run(toolScenario+"cases: [{run: 你好, n: 1}, {run: null}]\ntrials: 2", oneJob)
	const script = `
import pathlib, sys, pyarrow as pa
tables = {p.stem: pa.ipc.open_file(p).read_all() for p in pathlib.Path(sys.argv[1]).glob("*.arrow")}
for table in tables.values():
    table.validate(full=True)
assert sorted(tables) == sorted(sys.argv[2:]), sorted(tables)
assert tables["cases"]["row_run"].to_pylist() == ["你好", None]
print(*(tables[name].num_rows for name in ("runs", "forks", "steps", "calls", "events", "mismatches")))
`
	out, err := exec.Command(python, append([]string{"-c", script, r.Dir}, rundata.TableNames()...)...).CombinedOutput()
	if got := strings.TrimSpace(string(out)); err != nil || got != "1 4 4 8 16 0" {
		t.Errorf("%v: %s", err, got)
	}
}
