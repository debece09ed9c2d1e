package child

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/python"
)

var (
	importsForklab = regexp.MustCompile(`(?m)^\W*(import|from) .*\bforklab\b`)
	namesServe     = regexp.MustCompile(`\bserve(_scorer)?\b`)
)

var pythonArchive = sync.OnceValues(func() ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	err := errors.Join(archive.AddFS(python.Source), archive.Close())
	return packed.Bytes(), err
})

// launchWithPython lends the Python package to a program that speaks the protocol. `import forklab`
// then needs no install, however this binary came, and gives the code that was written for it.
func (pool *Pool) launchWithPython(once Once) (*Process, error) {
	path, err := writePythonArchive()
	if err != nil {
		return nil, fmt.Errorf("the temporary folder cannot be written: %w", err)
	}
	search := path
	if sandbox, isConfined := once.Launcher.(*Sandbox); isConfined {
		sandbox.Read = append(slices.Clip(sandbox.Read), path)
	}
	if own := os.Getenv("PYTHONPATH"); own != "" && (pool.Sandbox == nil || slices.Contains(pool.PassEnv, "PYTHONPATH")) {
		search = path + string(os.PathListSeparator) + own
	}
	once.Furnish = func(_, _ string) ([]string, error) {
		return []string{"PYTHONPATH=" + search}, nil
	}
	p, err := pool.launch(once, nil)
	if err != nil {
		_ = os.Remove(path)
		return nil, err
	}
	p.lent = path
	p.printsWhileLoading = pool.callsServe()
	return p, nil
}

// callsServe reports whether the command's script leaves the protocol to the Python package.
func (p Program) callsServe() bool {
	names := slices.Clone(p.Command)
	if i := slices.Index(names, "-m"); i >= 0 && i+1 < len(names) {
		module := strings.ReplaceAll(names[i+1], ".", "/")
		names = append(names, module+".py", module+"/__main__.py")
	}
	return slices.ContainsFunc(names, func(name string) bool {
		script := readScript(p.Beside(name))
		return importsForklab.Match(script) && namesServe.Match(script)
	})
}

// readAnswer is readLine, but for what an agent and its libraries print before the package
// has turned their output to standard error. That is put there.
func (p *Process) readAnswer() ([]byte, error) {
	for {
		line, err := p.readLine()
		if err != nil || p.answered || !p.printsWhileLoading || isAnswer(line) {
			return line, err
		}
		p.stderr.add(append(line, '\n'))
	}
}

func isAnswer(line []byte) bool {
	message := gjson.ParseBytes(line)
	return json.Valid(line) && message.Get("id").Exists() && (message.Get("result").Exists() || message.Get("error").Exists())
}

func writePythonArchive() (path string, err error) {
	archive, err := pythonArchive()
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp("", "forklab-python-*.zip")
	if err != nil {
		return "", err
	}
	_, err = file.Write(archive)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name())
	}
	return file.Name(), err
}
