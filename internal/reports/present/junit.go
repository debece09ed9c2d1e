package present

import (
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/analysis/gate"
	"github.com/forklab/forklab/internal/reports/terminal"
	"github.com/forklab/forklab/runs"
)

// Checked is a labelled run, with what a comparison with its baseline found.
type Checked struct {
	Run         *runs.Run
	Regressions []Regression
}

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Seconds string      `xml:"time,attr"`
	Cases   []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
}

type junitProblem struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

// labelledFork is a fork, or a warm-up or setup that is not exact, with every label that it has.
type labelledFork struct {
	mismatchRow
	Labels        []string
	Status, Error string
}

// JUnit writes a suite for each run and a test for each fork. A fork fails on a
// label that is not allowed, and is an error if it did not finish.
func JUnit(ctx context.Context, out io.Writer, checks []Checked, allowed []string) error {
	var all junitSuites
	for _, checked := range checks {
		suite, err := checked.suite(ctx, allowed)
		if err != nil {
			return err
		}
		all.Suites = append(all.Suites, suite)
		all.junitCounts = junitCounts{all.Tests + suite.Tests, all.Failures + suite.Failures, all.Errors + suite.Errors}
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(out, "%s%s\n", xml.Header, data)
	}
	return err
}

func (c Checked) suite(ctx context.Context, allowed []string) (junitSuite, error) {
	suite := junitSuite{Name: terminal.Line(c.Run.Name), Seconds: fmt.Sprintf("%.3f", c.Run.Finished.Sub(c.Run.Started).Seconds())}
	db, err := analysis.Open(ctx, c.Run)
	if err != nil {
		return suite, err
	}
	defer db.Close()
	forks, err := analysis.Select[labelledFork](ctx, db, gate.LabelledForksQuery)
	add := func(name string, failure, unfinished *junitProblem) {
		suite.Cases = append(suite.Cases, junitCase{terminal.Line(name), suite.Name, c.Run.Path, failure, unfinished})
		if suite.Tests++; failure != nil {
			suite.Failures++
		} else if unfinished != nil {
			suite.Errors++
		}
	}
	for _, fork := range forks {
		failure, unfinished := fork.problems(allowed)
		add(fork.place(), failure, unfinished)
	}
	for _, r := range c.Regressions {
		add(fmt.Sprintf("variant %s, %s against the baseline", r.Variant, r.Metric), &junitProblem{Type: "worse", Message: terminal.Line(r.Message)}, nil)
	}
	return suite, err
}

func (f labelledFork) problems(allowed []string) (failure, unfinished *junitProblem) {
	for _, label := range []string{runs.Diverged, runs.Approximate} {
		if !slices.Contains(f.Labels, label) || slices.Contains(allowed, label) {
			continue
		}
		failure = &junitProblem{Type: label, Message: terminal.Line(strings.TrimSuffix(label+": "+f.Reason, ": "))}
		if f.Path != "" {
			failure.Detail = plainText(document{paragraph(fmt.Sprintf("Step %d, at %s:", f.Step, f.Path)), comparison{"recorded", f.Recorded, "now", f.Replayed}}, false)
		}
		return failure, nil
	}
	if f.Status != "" && f.Status != runs.Done {
		return nil, &junitProblem{Type: f.Status, Message: terminal.Line(shorten(f.Error, 600))}
	}
	return nil, nil
}
