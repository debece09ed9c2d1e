package scenarios

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/textfile"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/scenarios/texts"
)

// maxTextFile bounds a file that stands for a text.
const maxTextFile = 16 << 20

// fileScheme is how other tools name a file in place of a text.
const fileScheme = "file://"

// allowFiles notes the files that the user's own YAML names. Stored settings, which may come from any archive, name none.
func (l *loader) allowFiles(written *tree.Node) {
	l.allowedFiles = map[*tree.Node]bool{}
	for _, path := range texts.Files(written) {
		l.allowedFiles[path] = path.File != ""
	}
}

func (l *loader) isChat() bool { return l.spec.Name == "chat" }

// readTextFiles puts each file's text in its place, so that a run needs the files no more.
func (l *loader) readTextFiles() {
	l.root = texts.Rewrite(l.root, func(site texts.Site, written *tree.Node) *tree.Node {
		path := texts.FileOf(written)
		switch {
		case site == texts.System && !l.isChat():
		case written.Is(tree.Text) && written.Source == "" && strings.HasPrefix(written.Text, fileScheme):
			l.warn(written, "%.80q goes to the model as those very words; for the file's text, write `{file: %.80s}`", written.Text, strings.TrimSpace(written.Text[len(fileScheme):]))
		case l.allowedFiles[path]:
			return l.readTextFile(site, written, path)
		}
		return written
	})
	// The document's mistakes have been reported already.
	tree.Decode(l.root, "", &l.document, new(problem.List))
}

func (l *loader) readTextFile(site texts.Site, written, path *tree.Node) *tree.Node {
	text, err := readText(tree.Beside(path.File, path.Text))
	read := written.NewText(text)
	read.Source = path.Text
	if err == nil {
		return read
	}
	// A command's personality could always be any map.
	if _, missing := os.Stat(tree.Beside(path.File, path.Text)); site == texts.Personality && l.spec.Name == "process" && errors.Is(missing, fs.ErrNotExist) {
		l.warn(path, "there is no file %.80q, so the agent gets personality as the map that is written", path.Text)
		return written
	}
	failure, _ := errors.AsType[problem.Problem](err)
	if placeholder.MatchString(path.Text) {
		failure = problem.Problem{What: "placeholders are filled in a file's text, and not in its path", Mend: "put the texts in a column, or vary the file with `matrix`"}
	}
	l.problems.Add(path.Problem(failure.Mend, "%s: %s", path.Text, failure.What))
	// Any text will do to check the rest.
	read.Text = "[]"
	return read
}

// readText gives the same text however an editor or git ends the lines. Its errors are of type problem.Problem.
func readText(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", problem.Problem{What: "this is no plain file", Mend: "name a text file"}
	}
	data, err := textfile.Read(path, maxTextFile)
	text := strings.TrimRight(textfile.Lines(data), "\n")
	switch {
	case err != nil:
		return "", err
	case strings.TrimSpace(text) == "":
		return "", problem.Problem{What: "the file is empty", Mend: "write the text in it"}
	case strings.ContainsRune(text, 0):
		return "", problem.Problem{What: "the file holds NUL bytes", Mend: "save it as UTF-8 text"}
	}
	return text, nil
}
