package provider

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/joho/godotenv"

	"github.com/forklab/forklab/internal/base/textfile"
)

const (
	envFileName = ".env"
	maxEnvFile  = 1 << 20
	// maxValueLines bounds the search for the end of a quoted value, in a file that is at fault.
	maxValueLines = 200
)

// EnvFiles are the .env files of some folders, the first of which counts most. Their
// values never enter the environment, so no child process and no other scenario gets them.
type EnvFiles struct {
	read func() (map[string]string, error)
}

// EnvFilesIn reads nothing until a variable is missed.
func EnvFilesIn(folders ...string) *EnvFiles {
	var paths []string
	for _, folder := range folders {
		path, _ := filepath.Abs(filepath.Join(folder, envFileName))
		paths = append(paths, path)
	}
	return &EnvFiles{read: sync.OnceValues(func() (map[string]string, error) { return readEnvFiles(paths) })}
}

// Serve lets models find their keys, addresses and headers in the files.
func (e *EnvFiles) Serve(models map[string]*Model) {
	for _, model := range models {
		model.envFiles = e
	}
}

// Export sets the variables that this process lacks. It is for one that serves a single user's program and nothing else.
func (e *EnvFiles) Export() {
	values, _ := e.read()
	for name, value := range values {
		if os.Getenv(name) == "" {
			_ = os.Setenv(name, value)
		}
	}
}

// With serves one model, and returns it.
func (e *EnvFiles) With(model *Model) *Model {
	model.envFiles = e
	return model
}

func (e *EnvFiles) value(name string) string {
	if e == nil || name == "" {
		return ""
	}
	values, _ := e.read()
	return values[name]
}

// fault is told only where a variable is missing, since the file may be meant for another program.
func (e *EnvFiles) fault() error {
	if e == nil {
		return nil
	}
	_, err := e.read()
	return err
}

func readEnvFiles(paths []string) (map[string]string, error) {
	all := map[string]string{}
	for _, path := range slices.Backward(paths) {
		// A Python environment is often a folder of that name.
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			continue
		}
		data, err := textfile.Read(path, maxEnvFile)
		if err != nil {
			return nil, err
		}
		text := textfile.Lines(data)
		values, err := godotenv.Unmarshal(text)
		if err != nil {
			// The library's own message quotes the file.
			return nil, fmt.Errorf("%s:%d cannot be read; write NAME=VALUE there, and close any quotes", path, faultyLine(text))
		}
		maps.Copy(all, values)
	}
	return all, nil
}

// faultyLine returns the number of the first line that begins no whole statement.
func faultyLine(text string) int {
	lines := strings.SplitAfter(text, "\n")
	start := 0
	for end := 1; end <= min(len(lines), start+maxValueLines); end++ {
		if _, err := godotenv.Unmarshal(strings.Join(lines[start:end], "")); err == nil {
			start = end
		}
	}
	return start + 1
}
