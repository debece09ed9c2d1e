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

// Checked is a scenario's labelled run, with what fails its comparison with a baseline.
type Checked struct {
	// Path is the scenario's file. Run is nil if that is gone.
	Path     string
	Run      *runs.Run
	Failures []Failure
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
	named := map[string]int{}
	for _, checked := range checks {
		named[checked.name()]++
	}
	var suites []junitSuite
	for _, checked := range checks {
		name := checked.name()
		// Readers of JUnit merge tests of one name, and a pass would hide a failure.
		if named[name] > 1 {
			name += " (" + checked.Path + ")"
		}
		suite, err := checked.suite(ctx, name, allowed)
		if err != nil {
			return err
		}
		suites = append(suites, suite)
	}
	return writeSuites(out, suites...)
}

// JUnitError writes the report of a check that came to no result.
func JUnitError(out io.Writer, reason string) error {
	suite := junitSuite{Name: "forklab", Seconds: "0.000"}
	suite.add("check", "", nil, &junitProblem{Type: "no_result", Message: terminal.Line(shorten(reason, 600)), Detail: terminal.Safe(reason)})
	return writeSuites(out, suite)
}

func writeSuites(out io.Writer, suites ...junitSuite) error {
	all := junitSuites{Suites: suites}
	for _, suite := range suites {
		all.Tests += suite.Tests
		all.Failures += suite.Failures
		all.Errors += suite.Errors
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(out, "%s%s\n", xml.Header, data)
	}
	return err
}

func (s *junitSuite) add(name, file string, failure, unfinished *junitProblem) {
	s.Cases = append(s.Cases, junitCase{terminal.Line(name), s.Name, file, failure, unfinished})
	s.Tests++
	if failure != nil {
		s.Failures++
	} else if unfinished != nil {
		s.Errors++
	}
}

func (c Checked) name() string {
	if c.Run == nil {
		return c.Path
	}
	return c.Run.Name
}

func (c Checked) suite(ctx context.Context, name string, allowed []string) (junitSuite, error) {
	suite := junitSuite{Name: terminal.Line(name), Seconds: "0.000"}
	if c.Run != nil {
		suite.Seconds = fmt.Sprintf("%.3f", c.Run.Finished.Sub(c.Run.Started).Seconds())
		forks, err := labelledForks(ctx, c.Run)
		if err != nil {
			return suite, err
		}
		for _, fork := range forks {
			failure, unfinished := fork.problems(allowed)
			suite.add(fork.place(), c.Path, failure, unfinished)
		}
		if c.Run.Totals.Rescored > 0 && !slices.Contains(allowed, Rescored) {
			c.Failures = append(slices.Clip(c.Failures), RescoredFailure(c.Run.Totals))
		}
	}
	for _, f := range c.Failures {
		suite.add(f.Name, c.Path, &junitProblem{Type: f.Type, Message: terminal.Line(f.Message)}, nil)
	}
	return suite, nil
}

func labelledForks(ctx context.Context, run *runs.Run) ([]labelledFork, error) {
	db, err := analysis.Open(ctx, run)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	return analysis.Select[labelledFork](ctx, db, gate.LabelledForksQuery)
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
