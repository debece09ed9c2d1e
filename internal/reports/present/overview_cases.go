package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/analysis/queries"
	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// maxCaseText is how much of a case's row is shown and searched.
const maxCaseText = 300

// CaseRow is one row of the case × variant grid.
type CaseRow struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	// Tags name the filters that keep it.
	Tags []string `json:"tags"`
	// Forks are by variant, and within that by trial.
	Forks []forkMark `json:"forks"`
}

type forkMark struct {
	// Result is passed or failed, and else the fork's status. It is empty past where its variant was decided.
	Result string   `json:"result"`
	Score  *float64 `json:"score,omitempty"`
}

// caseTags go from the rarest kind of news to the commonest, and the query keeps that order.
var caseTags = []string{"unfinished", "inexact", "disagree", "flaky", "failed", "parted"}

func (v *Overview) loadCases(q *querier, run *runs.Run) error {
	cases, err := rundata.TakenCases(run)
	if err != nil {
		return err
	}
	rows := make(map[string]*CaseRow, len(cases))
	v.cases = make([]CaseRow, len(cases))
	for i, c := range cases {
		v.cases[i] = CaseRow{ID: c.ID, Text: caseText(c), Forks: make([]forkMark, len(run.Plan.Variants)*run.Plan.Trials)}
		rows[c.ID] = &v.cases[i]
	}
	for _, fork := range load[struct {
		Case  string
		Index int
		forkMark
	}](q, true, queries.Marks) {
		rows[fork.Case].Forks[fork.Index] = fork.forkMark
	}
	for _, c := range load[struct {
		Case string
		Tags []string
	}](q, true, queries.Tags) {
		rows[c.Case].Tags = append([]string{}, c.Tags...)
		for _, tag := range c.Tags {
			v.page.Tags[tag]++
		}
	}
	return q.err
}

func caseText(c rundata.Case) string {
	var cells []string
	gjson.ParseBytes(c.Row).ForEach(func(key, value gjson.Result) bool {
		if key.Str != "id" && value.String() != "" {
			cells = append(cells, cmp.Or(value.Str, value.Raw))
		}
		return true
	})
	return shorten(strings.Join(cells, " · "), maxCaseText)
}

// Cases returns the grid's rows that hold the text search and have the tag. Either may be empty.
func (v *Overview) Cases(search, tag string) (rows []CaseRow, err error) {
	if tag != "" && !slices.Contains(caseTags, tag) {
		return nil, fmt.Errorf("unknown filter %q; %s", tag, problem.Choose(tag, caseTags))
	}
	search = strings.ToLower(strings.TrimSpace(search))
	for _, row := range v.cases {
		if (tag == "" || slices.Contains(row.Tags, tag)) && (search == "" || strings.Contains(strings.ToLower(row.ID+" "+row.Text), search)) {
			rows = append(rows, row)
		}
	}
	return rows, nil
}
