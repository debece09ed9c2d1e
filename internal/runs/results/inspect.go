package results

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/problem"
)

// inspectVersion is the newest version of Inspect's log format that is known here.
const inspectVersion = 2

// grades are Inspect's correct, partial, incorrect and no answer.
var grades = map[string]string{"C": "1", "P": "0.5", "I": "0", "N": "0"}

// inspectLog gathers one log's samples. A sample that was retried keeps its last entry.
type inspectLog struct {
	*reader
	samples []*inspectSample
	at      map[[2]string]int
	// scorers has every name that a value was seen under, as SCORER or SCORER/KEY.
	scorers []string
}

// inspectSample is a row before it is known which scores it has to have.
type inspectSample struct {
	Row
	// scorers counts those that got to the sample.
	scorers int
}

func newInspectLog(r *reader) *inspectLog { return &inspectLog{reader: r, at: map[[2]string]int{}} }

// replaceConstants rewrites in place what Python puts in JSON for figures that
// are undefined. gjson would lose its way among the keys that follow one.
func replaceConstants(data []byte) []byte {
	inString := false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == 'N' && bytes.HasPrefix(data[i:], []byte("NaN")):
			i += copy(data[i:], ` ""`) - 1
		case c == 'I' && bytes.HasPrefix(data[i:], []byte("Infinity")):
			copy(data[i:], "1e999   ")
		}
	}
	return data
}

func (r *reader) readInspectJSON(data []byte) error {
	text := string(replaceConstants(data))
	if err := r.checkJSON(text); err != nil {
		return err
	}
	log := newInspectLog(r)
	for _, sample := range gjson.Get(text, "samples").ForEach {
		log.add(sample)
	}
	return log.finish(gjson.Parse(text))
}

// contentOf gives the text of a message's content, which may be a list of parts.
func contentOf(content gjson.Result) string {
	if !content.IsArray() {
		return textOf(content)
	}
	var texts []string
	for _, part := range content.ForEach {
		if part.Get("type").Str == "text" {
			texts = append(texts, textOf(part.Get("text")))
		}
	}
	return strings.Join(texts, "\n")
}

// inputOf gives a sample's input, or of a list of messages the user's last one.
func inputOf(input gjson.Result) (text string) {
	if !input.IsArray() {
		return textOf(input)
	}
	for _, message := range input.ForEach {
		if message.Get("role").Str == "user" {
			text = contentOf(message.Get("content"))
		}
	}
	return text
}

func (l *inspectLog) add(sample gjson.Result) *inspectSample {
	fields := sample.Map()
	s := &inspectSample{Row: Row{Case: textOf(fields["id"]), Trial: textOf(fields["epoch"]), Input: inputOf(fields["input"]), File: l.path}}
	if reply := fields["output"].Get("completion"); reply.Exists() {
		s.Reply = new(textOf(reply))
	} else if reply := fields["output"].Get("choices.0.message.content"); reply.Exists() {
		s.Reply = new(contentOf(reply))
	}
	s.addColumns(fields["metadata"])
	// A reviewer needs the right answer, which may be a list.
	if _, taken := s.Columns["target"]; !taken && textOf(fields["target"]) != "" {
		s.Columns["target"] = textOf(fields["target"])
	}
	if fields["error"].Type != gjson.Null {
		s.Error = cmp.Or(textOf(fields["error"].Get("message")), "the sample ended in an error")
	}
	if invalidation := fields["invalidation"]; invalidation.Type != gjson.Null {
		s.Error = "the sample was invalidated: " + cmp.Or(textOf(invalidation.Get("reason")), "no reason was given")
	} else if fields["scores"].IsObject() {
		l.addScores(s, fields["scores"])
	}
	key := [2]string{s.Case, s.Trial}
	if i, retried := l.at[key]; retried {
		l.samples[i] = s
		return s
	}
	l.at[key] = len(l.samples)
	l.samples = append(l.samples, s)
	return s
}

func (l *inspectLog) addScores(s *inspectSample, scores gjson.Result) {
	for scorer, score := range scores.ForEach {
		s.scorers++
		value := score.Get("value")
		if !value.IsObject() {
			l.addScore(s, textOf(scorer), value)
			continue
		}
		for key, item := range value.ForEach {
			l.addScore(s, scorer.Str+"/"+key.Str, item)
		}
	}
}

func (l *inspectLog) isChosen(name string) bool {
	return l.scorer == "" || name == l.scorer || strings.HasPrefix(name, l.scorer+"/")
}

// addScore leaves out NaN and null, by which a scorer says that it has no value.
func (l *inspectLog) addScore(s *inspectSample, name string, value gjson.Result) {
	if !slices.Contains(l.scorers, name) {
		l.scorers = append(l.scorers, name)
	}
	if !l.isChosen(name) {
		return
	}
	switch score, ok := parseScore(cmp.Or(grades[value.Str], textOf(value))); {
	case !ok && !slices.Contains(l.lacking, name):
		l.lacking = append(l.lacking, name)
		l.wrong(0, "choose a scorer whose values lie from 0 to 1 with --scorer", fmt.Sprintf("the scorer %q gave the sample %s the value %.40s", name, s.Case, value.Raw))
	case ok && !math.IsNaN(score):
		s.Scores = append(s.Scores, Score{name, score})
	}
}

// wanted lists the scores that make up a sample's. A scorer of maps that gave
// some sample a bare NaN is wanted by its keys only.
func (l *inspectLog) wanted() []string {
	return slices.DeleteFunc(slices.Clone(l.scorers), func(name string) bool {
		return !l.isChosen(name) || slices.ContainsFunc(l.scorers, func(other string) bool { return strings.HasPrefix(other, name+"/") })
	})
}

func (l *inspectLog) check(header gjson.Result) error {
	wrong := func(mend, what string) error { return problem.Problem{File: l.path, What: what, Mend: mend} }
	switch version := header.Get("version").Int(); {
	case !header.Get("eval.model").Exists():
		return wrong("give a log that Inspect wrote", "this is not an Inspect log: it names no model")
	case version > inspectVersion:
		return wrong("upgrade forklab", fmt.Sprintf("the log has format version %d, and this build reads up to %d", version, inspectVersion))
	case len(l.scorers) == 0:
		return wrong("run the task with its samples logged, or score it with `inspect score`", "the log has no scored samples")
	case len(l.wanted()) == 0:
		return wrong(problem.Choose(l.scorer, l.scorers), fmt.Sprintf("the log has no scorer %q", l.scorer))
	case max(header.Get("eval.dataset.sample_ids.#").Num, 1)*header.Get("eval.config.epochs").Num > MaxForks:
		return wrong("split it", fmt.Sprintf("the log plans more samples than the limit of %d", MaxForks))
	}
	return nil
}

func (l *inspectLog) finish(header gjson.Result) error {
	if err := l.check(header); err != nil {
		return err
	}
	eval := header.Get("eval")
	l.settle(int(eval.Get("scorers.#").Int()))
	// Samples that were planned and never logged count as errors.
	epochs := max(int(eval.Get("config.epochs").Int()), 1)
	for _, id := range eval.Get("dataset.sample_ids").Array() {
		for epoch := 1; epoch <= epochs; epoch++ {
			if _, logged := l.at[[2]string{textOf(id), strconv.Itoa(epoch)}]; !logged {
				l.rows = append(l.rows, Row{Case: textOf(id), Trial: strconv.Itoa(epoch), Error: "the sample is not in the log", File: l.path})
			}
		}
	}
	for _, reducer := range eval.Get("config.epochs_reducer").Array() {
		if epochs > 1 && reducer.Str != "mean" {
			l.note("Epochs are averaged, where the task reduces them by %s.", reducer.Str)
		}
	}
	model := textOf(eval.Get("model"))
	task := textOf(eval.Get("task"))
	for i := range l.rows {
		l.rows[i].Variant = model
		l.rows[i].Task = task
		l.rows[i].Planned = epochs
	}
	l.isLog = true
	l.metrics = l.wanted()
	return nil
}

// settle makes rows of the samples. One counts if it has every score, as it does in
// Inspect even after an error. With fewer, its mean would be of something else.
func (l *inspectLog) settle(declaredScorers int) {
	wanted := l.wanted()
	var despiteError, partly int
	for _, s := range l.samples {
		lacks := slices.IndexFunc(wanted, func(name string) bool {
			return !slices.ContainsFunc(s.Scores, func(score Score) bool { return score.Name == name })
		})
		// A scorer that raises on every sample leaves no name among the scores.
		scoringBroke := s.Error != "" && l.scorer == "" && s.scorers < declaredScorers
		if lacks < 0 && !scoringBroke {
			if s.Error != "" {
				despiteError++
			}
			s.Error = ""
		} else {
			if len(s.Scores) > 0 {
				partly++
			}
			if s.Error == "" {
				s.Error = "the scorer " + wanted[lacks] + " gave no score"
			}
			s.Scores = nil
		}
		l.rows = append(l.rows, s.Row)
	}
	if despiteError > 0 {
		l.note("Samples that were scored despite an error count by their scores, as in Inspect: %d.", despiteError)
	}
	if partly > 0 {
		l.note("Samples that have only some of the scores count as errors: %d. --scorer reads one scorer over all that it scored.", partly)
	}
}
