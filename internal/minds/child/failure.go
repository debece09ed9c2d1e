package child

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/forklab/forklab/minds"
)

// The types of failure.
const (
	// NotInstalled is a missing program or package. The fork is not at fault.
	NotInstalled  = "not_installed"
	ProtocolError = "protocol_error"
	crashed       = "crashed"
	hung          = "hung"
	flooded       = "flooded"
	raised        = "raised"
)

func (p *Process) failure(failureType, format string, args ...any) error {
	return &minds.Failure{Type: failureType, Message: "`" + p.name + "` " + fmt.Sprintf(format, args...)}
}

// IsNotInstalled reports whether a program failed for want of itself or of a package.
func IsNotInstalled(err error) bool {
	failure, ok := errors.AsType[*minds.Failure](err)
	return ok && failure.Type == NotInstalled
}

// withWithheld names the variables that the program lacked, if it failed in a way that this could explain.
func (p *Process) withWithheld(err error) error {
	failure, ok := errors.AsType[*minds.Failure](err)
	if !ok || len(p.withheld) == 0 || !slices.Contains([]string{crashed, hung, raised}, failure.Type) {
		return err
	}
	const form = "%s (withheld from it: %s; a mind's `pass_env` lets through any that holds no model's key)"
	return &minds.Failure{Type: failure.Type, Message: fmt.Sprintf(form, failure.Message, strings.Join(p.withheld, ", "))}
}

var (
	missingPythonModule = regexp.MustCompile(`ModuleNotFoundError: No module named '([^'.]+)`)
	missingNodePackage  = regexp.MustCompile(`Cannot find (?:package|module) '([^'./][^']*)'`)
	errorLine           = regexp.MustCompile(`(?m)^(?:[\w.]*(?:Error|Exception)\b|panic:).*`)
)

// died explains why standard output ended before an answer.
func (p *Process) died(method string) error {
	if !p.exitsSoon() {
		return p.failure(ProtocolError, "closed its standard output before it answered `%s`", method)
	}
	stderr, flood := p.stderr.peek()
	if flood {
		return p.failure(flooded, "wrote more than %d MiB to standard error for one `%s`; log less", maxOutput>>20, method)
	}
	if match := missingPythonModule.FindStringSubmatch(stderr); match != nil && !p.answered {
		return p.failure(NotInstalled, "needs the Python module %q; install it with pip, from the scenario's requirements file if it has one, or activate the environment that has it", match[1])
	}
	if match := missingNodePackage.FindStringSubmatch(stderr); match != nil && !p.answered {
		return p.failure(NotInstalled, "needs the Node package %q; run `npm install` in the scenario's folder", match[1])
	}
	return p.failure(crashed, "%s before it answered `%s`: %s", p.describeEnding(), method, lastWords(stderr))
}

// lastWords picks the line most likely to name the cause. Python puts it last, Node and Go above a stack.
func lastWords(stderr string) string {
	stderr = strings.TrimSpace(strings.ToValidUTF8(stderr, "\uFFFD"))
	line := stderr[strings.LastIndexByte(stderr, '\n')+1:]
	if found := errorLine.FindAllString(stderr, -1); found != nil {
		line = found[len(found)-1]
	}
	return fmt.Sprintf("%.500s", cmp.Or(line, "it wrote nothing to standard error"))
}
