package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/reports/present"
)

// isInput keeps `--junit evals/*.yaml` from replacing a scenario.
func isInput(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".jsonl", ".zst"}, strings.ToLower(filepath.Ext(path)))
}

// startJUnit replaces the last report at once, so that not even a kill leaves it to pass for this one.
func startJUnit(c *cli.Context) error {
	path := c.String("junit")
	switch {
	case c.IsSet("junit") && path == "":
		return errors.New("--junit is empty; name a file")
	case isInput(path):
		return fmt.Errorf("--junit would replace %s; name a file such as forklab.xml", path)
	case !isStoredFile(path):
		return nil
	}
	return failJUnit(path, errors.New("forklab check did not finish"))
}

// isStoredFile is false for a missing file, and for a stream, which can take only one report.
func isStoredFile(path string) bool {
	info, err := os.Stat(path)
	stdout, _ := os.Stdout.Stat()
	return err == nil && info.Mode().IsRegular() && !os.SameFile(info, stdout)
}

// checkUsageError has to find --junit in the arguments, since no flag was read.
func checkUsageError(c *cli.Context, err error, isSubcommand bool) error {
	err = usageError(c, err, isSubcommand)
	args := c.Lineage()[1].Args().Slice()
	for i, arg := range args {
		name, path, hasValue := strings.Cut(arg, "=")
		if !hasValue && i+1 < len(args) {
			path = args[i+1]
		}
		if (name == "--junit" || name == "-junit") && isStoredFile(path) && !isInput(path) {
			return errors.Join(err, failJUnit(path, err))
		}
	}
	return err
}

func failJUnit(path string, reason error) error {
	return saveJUnit(path, func(out io.Writer) error { return present.JUnitError(out, reason.Error()) })
}

func writeJUnit(c *cli.Context, checks []present.Checked) error {
	return saveJUnit(c.String("junit"), func(out io.Writer) error {
		return present.JUnit(context.WithoutCancel(c.Context), out, checks, c.StringSlice("allow"))
	})
}

func saveJUnit(path string, produce func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	var data bytes.Buffer
	if err := produce(&data); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return replaceFile(path, data.Bytes())
}
