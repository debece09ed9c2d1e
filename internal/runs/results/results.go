// Package results reads the scores that other tools wrote: tables, Inspect's logs and promptfoo's output.
package results

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/sheet"
	"github.com/forklab/forklab/internal/base/tree"
)

// Score is one scorer's value, from 0 to 1.
type Score struct {
	Name  string
	Value float64
}

// Verdict is a trial's result as a whole.
type Verdict struct {
	Score  float64
	Passed bool
}

// Row is one trial of one case under one variant.
type Row struct {
	// Trial is as the file names it, and may be empty.
	Variant, Case, Trial, Cluster string
	// Scores is empty for a trial that has an Error.
	Scores []Score
	Error  string
	// Verdict, if nil, follows from the Scores.
	Verdict *Verdict
	// Planned is how many trials of the case the variant was to have, or 0 if the file does not say.
	Planned int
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

// addColumns keeps the plain values of a log's metadata.
func (row *Row) addColumns(metadata gjson.Result) {
	row.Columns = map[string]string{}
	for key, value := range metadata.Map() {
		row.addColumn(key, value)
	}
}

func (row *Row) addColumn(key string, value gjson.Result) {
	switch column := strings.Clone(strings.ToLower(key)); {
	case value.Type == gjson.JSON:
	case column == "cluster":
		row.Cluster = textOf(value)
	default:
		row.Columns[column] = textOf(value)
	}
}

// size is about the memory that the row holds on to.
func (row *Row) size() int64 {
	const entryCost = 64
	size := len(row.Case) + len(row.Trial) + len(row.Cluster) + len(row.Input) + len(row.Error)
	if row.Reply != nil {
		size += len(*row.Reply)
	}
	for column, value := range row.Columns {
		size += len(column) + len(value) + entryCost
	}
	return int64(size)
}

// textOf copies, so that a row does not hold on to its whole transcript.
func textOf(value gjson.Result) string {
	if value.Type == gjson.Number {
		return strings.Clone(value.Raw)
	}
	return strings.Clone(value.String())
}

// readFile reads a file's rows. If scorer is set, only that one of a log is read.
func readFile(path, scorer string, problems *problem.List) *reader {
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
	return r
}

type reader struct {
	path, scorer string
	problems     *problem.List
	// lacking has the columns whose absence has been reported, and leftOut the metrics that cannot be kept.
	lacking, leftOut []string

	rows  []Row
	notes []string
	// isLog says that a tool named the variants, so that two files may use one name for two things.
	isLog bool
	// name is what the file calls its study, and metrics are what its scores are the mean of. Both may be empty.
	name    string
	metrics []string
}

func (r *reader) wrong(line int, mend, what string) {
	r.problems.Add(problem.Problem{File: r.path, Line: line, What: what, Mend: mend})
}

func (r *reader) note(format string, args ...any) {
	r.notes = append(r.notes, filepath.Base(r.path)+": "+fmt.Sprintf(format, args...))
}

func (r *reader) stem() string {
	format, packing := sheet.Format(r.path)
	name := filepath.Base(r.path)
	return name[:len(name)-len(format+packing)]
}

func (r *reader) read() error {
	switch format, packing := sheet.Format(r.path); {
	case format == ".eval" && packing == "":
		return r.readInspectArchive()
	case format == ".json", format == ".jsonl":
		data, err := sheet.Text(r.path)
		if err != nil {
			return err
		}
		firstLine, _, _ := bytes.Cut(bytes.TrimSpace(data), []byte("\n"))
		switch {
		case gjson.GetBytes(data, "eval.task").Exists():
			return r.readInspectJSON(data)
		case gjson.GetBytes(data, "results.results.#").Exists():
			return r.readPromptfooJSON(string(data))
		case isPromptfooResult(gjson.ParseBytes(firstLine)):
			return r.readPromptfooLines(string(data))
		}
	}
	if r.scorer != "" {
		return problem.Problem{File: r.path, What: "--scorer chooses among the scorers of Inspect or promptfoo, and this is a table", Mend: "leave it out"}
	}
	return r.readTable()
}

// checkJSON goes before gjson, which reads what it can of a log that was cut short.
func (r *reader) checkJSON(text string) error {
	if json.Valid([]byte(text)) {
		return nil
	}
	if depth, _ := tree.MeasureJSON(text); depth > tree.MaxDepth {
		return problem.Problem{File: r.path, What: tree.ErrTooDeep.Error(), Mend: "simplify it"}
	}
	return problem.Problem{File: r.path, What: "the log is cut short or damaged", Mend: "copy it again"}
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
