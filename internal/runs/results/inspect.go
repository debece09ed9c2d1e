package results

import (
	"archive/zip"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/textfile"
)

// inspectVersion is the newest version of Inspect's log format that is known here.
const inspectVersion = 2

// grades are Inspect's correct, partial, incorrect and no answer.
var grades = map[string]string{"C": "1", "P": "0.5", "I": "0", "N": "0"}

// inspectLog gathers one log's samples. A sample that was retried keeps its last entry.
type inspectLog struct {
	*reader
	at      map[[2]string]int
	scorers []string
}

func (r *reader) readInspectJSON(text []byte) error {
	log, root := &inspectLog{reader: r, at: map[[2]string]int{}}, gjson.ParseBytes(text)
	// Python writes these for figures that are undefined, and they are not JSON.
	if !gjson.ValidBytes(text) && !gjson.Valid(strings.NewReplacer("NaN", "0", "Infinity", "0").Replace(root.Raw)) {
		return problem.Problem{File: r.path, What: "the log is cut short or damaged", Mend: "copy it again"}
	}
	for _, sample := range root.Get("samples").Array() {
		log.add(sample)
	}
	return log.finish(root)
}

func (r *reader) readInspectArchive() error {
	archive, err := zip.OpenReader(r.path)
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	log, header := &inspectLog{reader: r, at: map[[2]string]int{}}, gjson.Result{}
	for _, file := range archive.File {
		// A log that is still being written has only the journal's header.
		isHeader := file.Name == "header.json" || file.Name == "_journal/start.json" && !header.Exists()
		if !isHeader && !strings.HasPrefix(file.Name, "samples/") || file.FileInfo().IsDir() {
			continue
		}
		value, err := readEntry(file)
		if err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
		if isHeader {
			header = value
		} else {
			log.add(value)
		}
	}
	return log.finish(header)
}

func readEntry(file *zip.File) (gjson.Result, error) {
	if file.UncompressedSize64 > textfile.MaxTable {
		return gjson.Result{}, fmt.Errorf("it is larger than the limit of %d MiB", textfile.MaxTable>>20)
	}
	entry, err := file.Open()
	if err != nil {
		return gjson.Result{}, err
	}
	defer func() { _ = entry.Close() }()
	data, err := io.ReadAll(entry)
	return gjson.ParseBytes(data), err
}

// textOf copies, so that a row does not hold on to its whole transcript.
func textOf(value gjson.Result) string {
	if value.Type == gjson.Number {
		return strings.Clone(value.Raw)
	}
	return strings.Clone(value.String())
}

func (l *inspectLog) add(sample gjson.Result) {
	fields := sample.Map()
	row := Row{Case: textOf(fields["id"]), Trial: textOf(fields["epoch"]), Input: textOf(fields["input"]), File: l.path, Columns: map[string]string{}}
	if reply := fields["output"].Get("completion"); reply.Exists() {
		row.Reply = new(textOf(reply))
	} else if reply := fields["output"].Get("choices.0.message.content"); reply.Type == gjson.String {
		row.Reply = new(textOf(reply))
	}
	for key, value := range fields["metadata"].Map() {
		if value.Type != gjson.JSON {
			row.Columns[strings.Clone(strings.ToLower(key))] = textOf(value)
		}
	}
	row.Cluster = row.Columns["cluster"]
	delete(row.Columns, "cluster")
	fields["scores"].ForEach(func(scorer, score gjson.Result) bool {
		if value := score.Get("value"); value.IsObject() {
			value.ForEach(func(key, item gjson.Result) bool {
				l.addScore(&row, scorer.Str+"/"+key.Str, item)
				return true
			})
		} else {
			l.addScore(&row, textOf(scorer), value)
		}
		return true
	})
	if row.Error = cmp.Or(textOf(fields["error"].Get("message")), row.Error); row.Error == "" && len(row.Scores) == 0 {
		row.Error = "the sample has no score"
	}
	if row.Error != "" {
		row.Scores = nil
	}
	if i, retried := l.at[[2]string{row.Case, row.Trial}]; retried {
		l.rows[i] = row
		return
	}
	l.at[[2]string{row.Case, row.Trial}], l.rows = len(l.rows), append(l.rows, row)
}

func (l *inspectLog) addScore(row *Row, name string, value gjson.Result) {
	if !slices.Contains(l.scorers, name) {
		l.scorers = append(l.scorers, name)
	}
	if l.scorer != "" && name != l.scorer && !strings.HasPrefix(name, l.scorer+"/") {
		return
	}
	switch score, ok := parseScore(cmp.Or(grades[value.Str], textOf(value))); {
	case !ok && !slices.Contains(l.lacking, name):
		l.lacking = append(l.lacking, name)
		l.wrong(0, "choose a scorer whose values lie from 0 to 1 with --scorer", fmt.Sprintf("the scorer %q gave the sample %s the value %.40s", name, row.Case, value.Raw))
	case math.IsNaN(score):
		row.Error = "the scorer " + name + " gave no score"
	case ok:
		row.Scores = append(row.Scores, Score{name, score})
	}
}

// finish adds the samples that were planned and never logged, so that they count as errors.
func (l *inspectLog) finish(header gjson.Result) error {
	eval := header.Get("eval")
	isChosen := func(name string) bool { return name == l.scorer || strings.HasPrefix(name, l.scorer+"/") }
	switch version := header.Get("version").Int(); {
	case !eval.Get("model").Exists():
		return problem.Problem{File: l.path, What: "this is not an Inspect log: it names no model", Mend: "give a log that Inspect wrote"}
	case version > inspectVersion:
		return problem.Problem{File: l.path, What: fmt.Sprintf("the log has format version %d, and this build reads up to %d", version, inspectVersion), Mend: "upgrade forklab"}
	case len(l.scorers) == 0:
		return problem.Problem{File: l.path, What: "the log has no scored samples", Mend: "run the task with its samples logged, or score it with `inspect score`"}
	case l.scorer != "" && !slices.ContainsFunc(l.scorers, isChosen):
		return problem.Problem{File: l.path, What: fmt.Sprintf("the log has no scorer %q", l.scorer), Mend: problem.Choose(l.scorer, l.scorers)}
	}
	ids, epochs := eval.Get("dataset.sample_ids").Array(), max(eval.Get("config.epochs").Num, 1)
	if float64(len(ids))*epochs > MaxForks {
		return problem.Problem{File: l.path, What: fmt.Sprintf("the log plans more than %d samples", MaxForks), Mend: "split it"}
	}
	for _, id := range ids {
		for epoch := 1; epoch <= int(epochs); epoch++ {
			if _, logged := l.at[[2]string{textOf(id), strconv.Itoa(epoch)}]; !logged {
				l.rows = append(l.rows, Row{Case: textOf(id), Trial: strconv.Itoa(epoch), Error: "the sample is not in the log", File: l.path})
			}
		}
	}
	model, task := textOf(eval.Get("model")), textOf(eval.Get("task"))
	for i := range l.rows {
		l.rows[i].Variant, l.rows[i].Task = model, task
	}
	return nil
}
