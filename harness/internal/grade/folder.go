package grade

import (
	"cmp"
	"strings"

	"github.com/forklab/forklab/internal/base/reading"
	"github.com/forklab/forklab/internal/minds/child"
	"github.com/forklab/forklab/internal/minds/folder"
	"github.com/forklab/forklab/scenarios"
)

// Folder is a mind's own folder.
type Folder interface {
	Dir() (string, error)
	// IsChanged reports whether a file is other than it was when the fork began.
	IsChanged(name string) (bool, error)
}

func file(e scenarios.Expectation, evidence Evidence) (finding, error) {
	match := decode[struct {
		Path, Contains string
		Changed        *bool
	}](e.Data)
	own, err := evidence.Folder()
	if err != nil {
		return finding{}, err
	}
	dir, err := own.Dir()
	if err != nil {
		return finding{}, err
	}
	entry, err := folder.Read(dir, match.Path)
	if err != nil {
		return finding{}, err
	}
	changed, err := own.IsChanged(match.Path)
	switch {
	case err != nil:
		return finding{}, err
	// A misspelt name must not pass for a file that was left alone.
	case entry == nil && (!changed || match.Changed == nil || match.Contains != ""):
		return found(false, "there is no file %s", match.Path), nil
	case match.Changed != nil && changed != *match.Changed:
		return found(false, "%s %s", match.Path, either(changed, "was changed", "is as it began")), nil
	case match.Contains != "" && entry.IsLink:
		return found(false, "%s is a link, which is not followed", match.Path), nil
	case match.Contains != "" && !reading.Contains(string(entry.Data), match.Contains):
		return found(false, "%s lacks %s, and holds %s", match.Path, quoted(match.Contains), quoted(string(entry.Data))), nil
	}
	return found(true, "%s is as described", match.Path), nil
}

func run(e scenarios.Expectation, evidence Evidence) (finding, error) {
	ending, err := evidence.Run(e)
	if err != nil || child.IsNotInstalled(ending.Failure) {
		return finding{}, cmp.Or(err, ending.Failure)
	}
	command := strings.Join(decode[[]string](e.Data), " ")
	if ending.Failure == nil {
		return found(true, "`%s` exited with code 0", command), nil
	}
	const kept = 1500
	output := strings.TrimSpace(ending.Stdout + ending.Stderr)
	return found(false, "`%s` %s\n%s", command, ending.How, strings.ToValidUTF8(output[max(len(output)-kept, 0):], "")), nil
}
