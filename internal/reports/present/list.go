package present

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/forklab/forklab/runs"
)

type listedRun struct {
	Run             string    `json:"run"`
	Scenario        string    `json:"scenario"`
	Command         string    `json:"command"`
	Status          string    `json:"status"`
	Started         time.Time `json:"started"`
	Reproducibility string    `json:"reproducibility,omitempty"`
	// Totals is nil until the run has ended.
	Totals *runs.Totals `json:"totals"`
	Dir    string       `json:"dir"`
}

// List writes one line for each run, from its manifest alone.
func List(out io.Writer, all []*runs.Run, style Style) error {
	listed := []listedRun{}
	g := grid{header: []string{"run", "scenario", "command", "status", "finished", "passed", "label", "reproducibility"}}
	for _, run := range all {
		entry := listedRun{run.ID, run.Name, run.Command, run.Status, run.Started, run.Reproducibility, nil, run.Dir}
		finished, passed := unknown, unknown
		if t := run.Totals; run.Ended() {
			entry.Totals, finished = &t, fmt.Sprintf("%d/%d", t.Done, t.Planned)
			if t.Scored > 0 {
				passed = fmt.Sprintf("%d/%d", t.Passed, t.Scored+t.Errored+t.Stopped)
			}
		}
		listed = append(listed, entry)
		g.rows = append(g.rows, []string{run.ID, run.Name, run.Command, run.Status, finished, passed, cmp.Or(run.Totals.Label, unknown), cmp.Or(run.Reproducibility, unknown)})
	}
	if len(all) == 0 {
		return write(out, style, listed, document{paragraph("There are no runs yet. Start one with:"), command("forklab run SCENARIO")})
	}
	return write(out, style, listed, document{g})
}
