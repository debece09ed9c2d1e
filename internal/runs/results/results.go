// Package results reads the scores that other tools wrote: tables, and Inspect's logs.
package results

import (
	"errors"
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/textfile"
)

// Score is one scorer's value, from 0 to 1.
type Score struct {
	Name  string
	Value float64
}

// Row is one trial of one case under one variant.
type Row struct {
	// Trial is as the file names it, and may be empty.
	Variant, Case, Trial, Cluster string
	// Scores is empty for a trial that has an Error.
	Scores []Score
	Error  string
	// Task tells apart the cases of different Inspect tasks.
	Task string
	// Input and Reply are kept where the file has them.
	Input string
	Reply *string
	// Columns are the row's other values.
	Columns map[string]string

	File string
	Line int
}

// Read returns a file's rows. If scorer is set, only that one of an Inspect log is read.
func Read(path, scorer string, problems *problem.List) []Row {
	r := &reader{path: path, scorer: scorer, problems: problems}
	before := len(*problems)
	var p problem.Problem
	if err := r.read(); errors.As(err, &p) {
		problems.Add(p)
	} else if err != nil {
		r.wrong(0, "check the path, and that the file is whole", err.Error())
	}
	if len(r.rows) == 0 && len(*problems) == before {
		r.wrong(0, "it needs the columns variant, case_id and score, and a row for each result", "the file has no results")
	}
	return r.rows
}

type reader struct {
	path, scorer string
	problems     *problem.List
	rows         []Row
	// lacking has the columns whose absence has been reported.
	lacking []string
}

func (r *reader) wrong(line int, mend, what string) {
	r.problems.Add(problem.Problem{File: r.path, Line: line, What: what, Mend: mend})
}

func (r *reader) stem() string {
	return strings.TrimSuffix(filepath.Base(r.path), filepath.Ext(r.path))
}

func (r *reader) read() error {
	extension := strings.ToLower(filepath.Ext(r.path))
	switch extension {
	case ".eval":
		return r.readInspectArchive()
	case ".csv", ".tsv", ".json", ".jsonl", ".ndjson":
	default:
		return problem.Problem{File: r.path, What: "this kind of file cannot be imported", Mend: "save it as .csv, .tsv, .jsonl or .json, or give an Inspect .eval log"}
	}
	text, err := textfile.Read(r.path, textfile.MaxTable)
	switch {
	case err != nil:
		return err
	case extension == ".json" && gjson.GetBytes(text, "eval.task").Exists():
		return r.readInspectJSON(text)
	case r.scorer != "":
		return problem.Problem{File: r.path, What: "--scorer chooses among the scorers of an Inspect log, and this is a table", Mend: "leave it out"}
	}
	return r.readTable()
}

var scoreWords = map[string]float64{
	"true": 1, "yes": 1, "pass": 1, "passed": 1, "false": 0, "no": 0, "fail": 0, "failed": 0,
	"": math.NaN(), "null": math.NaN(), "na": math.NaN(), "n/a": math.NaN(),
}

// parseScore gives NaN for a score that is missing, and false for one that is not from 0 to 1.
func parseScore(text string) (float64, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	if value, known := scoreWords[text]; known {
		return value, true
	}
	// No score has thousands, so a comma is a decimal one.
	number, isPercent := strings.CutSuffix(strings.Replace(text, ",", ".", 1), "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if isPercent {
		value /= 100
	}
	return value, err == nil && !(value < 0 || value > 1)
}
