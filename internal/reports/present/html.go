package present

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/forklab/forklab/internal/reports/ui"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// What one file holds, so that it stays quick to open and small enough to send.
const (
	maxGridForks       = 50_000
	maxTranscriptBytes = 8 << 20
)

type reportFile struct {
	page
	Cases []CaseRow `json:"cases"`
	// Forks are the transcripts.
	Forks   []json.RawMessage `json:"forks"`
	LeftOut []string          `json:"left_out"`
}

func writeHTML(ctx context.Context, out io.Writer, run *runs.Run, style Style) error {
	v, err := NewOverview(ctx, run, style.By)
	if err != nil {
		return err
	}
	file := reportFile{page: v.page, Forks: []json.RawMessage{}, LeftOut: []string{}}
	ranked := v.rankCases()
	if most := max(maxGridForks/len(v.cases[0].Forks), 1); len(ranked) > most {
		file.LeftOut = append(file.LeftOut, fmt.Sprintf("The grid has %d of the %d cases, those with errors and disagreements first.", most, len(ranked)))
		ranked = ranked[:most]
	}
	for _, i := range slices.Sorted(slices.Values(ranked)) {
		file.Cases = append(file.Cases, v.cases[i])
	}
	if err := file.addTranscripts(run, v.cases, ranked); err != nil {
		return err
	}
	fallback := plainText(v.page.document(style), false)
	// The page reads these from the transcripts, where they are shortened.
	for i := range file.PartingPoints {
		file.PartingPoints[i].UseA = nil
		file.PartingPoints[i].UseB = nil
	}
	return ui.Page{Title: run.Name + " · forklab report", Data: file, Start: "showReportFile(data);", Fallback: fallback}.Write(out)
}

// rankCases orders the positions of the cases by how much a reader would want
// to see them: the examples of partings, then by their first tag.
func (v *Overview) rankCases() []int {
	examples := map[string]bool{}
	for _, row := range v.page.PartingPoints {
		examples[row.Case] = true
	}
	// Taking from each group in turn keeps a flood of errors from crowding out all else.
	groups, ranked := map[string][]int{}, []int{}
	for i, row := range v.cases {
		switch {
		case examples[row.ID]:
			ranked = append(ranked, i)
		case len(row.Tags) == 0:
			groups[""] = append(groups[""], i)
		default:
			groups[row.Tags[0]] = append(groups[row.Tags[0]], i)
		}
	}
	for _, tier := range [][]string{caseTags[:3], caseTags[3:], {""}} {
		for turn := 0; slices.ContainsFunc(tier, func(tag string) bool { return turn < len(groups[tag]) }); turn++ {
			for _, tag := range tier {
				if turn < len(groups[tag]) {
					ranked = append(ranked, groups[tag][turn])
				}
			}
		}
	}
	return ranked
}

func (f *reportFile) addTranscripts(run *runs.Run, cases []CaseRow, ranked []int) error {
	journal, err := rundata.OpenJournal(run)
	if err != nil {
		return err
	}
	defer journal.Close()
	room := maxTranscriptBytes
	for _, i := range ranked {
		for trial := 1; trial <= run.Plan.Trials && room >= 0; trial++ {
			for _, variant := range run.Plan.Variants {
				fork, err := journal.Transcript(rundata.ForkID{Phase: rundata.Main, Variant: variant.Name, Case: cases[i].ID, Trial: trial})
				if err != nil {
					return err
				} else if fork == nil {
					continue
				}
				if err := journal.AddTexts(fork); err != nil {
					return err
				}
				shortenForFile(fork)
				data, err := json.Marshal(fork)
				if err != nil {
					return err
				}
				if room -= len(data); room >= 0 {
					f.Forks = append(f.Forks, data)
				}
			}
		}
	}
	if room < 0 {
		f.LeftOut = append(f.LeftOut, fmt.Sprintf("This file has the transcripts of %d of the %d forks, those with errors and disagreements first. "+
			"The figures cover every fork, and `forklab serve` shows every transcript.", len(f.Forks), run.Totals.Planned))
	}
	return nil
}
