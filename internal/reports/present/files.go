package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/reports/terminal"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
)

// How many changed files a terminal is given, and how many bytes of each one's diff. A report's file is given more.
const (
	maxFilesShown = 20
	maxDiffShown  = 4000
	maxDiffFiled  = 20_000
	// maxDiffsFiled is for all the diffs of one fork.
	maxDiffsFiled = 200_000
)

// patch is a labelled unified diff.
type patch struct{ name, diff string }

func describeFiles(d *document, fork *rundata.Fork, brief *shortener) {
	files := fork.ChangedFiles()
	if files == nil {
		return
	}
	d.add(heading(plural(len(files), "changed file")))
	shown := brief.files(len(files))
	for _, file := range files[:shown] {
		d.add(patch{file.Key, brief.diff(file.Text)})
	}
	describeMoreFiles(d, len(files)-shown)
}

func describeMoreFiles(d *document, more int) {
	if more > 0 {
		d.sayf("And %s.", plural(more, "more file"))
	}
}

// describeFiles puts the files that the two forks left differently before those that they changed alike.
func (f forkDiff) describeFiles(d *document, names [2]string, brief *shortener) {
	diffs := map[string][2]string{}
	var paths []string
	for side, fork := range []*rundata.Fork{f.A, f.B} {
		for _, file := range fork.ChangedFiles() {
			pair, isKnown := diffs[file.Key]
			if !isKnown {
				paths = append(paths, file.Key)
			}
			pair[side] = file.Text
			diffs[file.Key] = pair
		}
	}
	if paths == nil {
		return
	}
	slices.Sort(paths)
	isAlike := func(path string) bool { return diffs[path][0] == diffs[path][1] }
	unlike := slices.DeleteFunc(slices.Clone(paths), isAlike)
	alike := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !isAlike(path) })
	d.add(heading(fmt.Sprintf("%s: %d different, %d the same", plural(len(paths), "changed file"), len(unlike), len(alike))))
	shown := brief.files(len(paths))
	for _, path := range slices.Concat(unlike, alike)[:shown] {
		if isAlike(path) {
			d.add(patch{path + ", in both", brief.diff(diffs[path][0])})
			continue
		}
		for side, diff := range diffs[path] {
			if name := path + ", in " + names[side]; diff == "" {
				d.add(quotation{name, "not changed"})
			} else {
				d.add(patch{name, brief.diff(diff)})
			}
		}
	}
	describeMoreFiles(d, len(paths)-shown)
}

// files says how many of them to show.
func (s *shortener) files(count int) int {
	if s.full || count <= maxFilesShown {
		return count
	}
	s.hasCut = true
	return maxFilesShown
}

func (s *shortener) diff(diff string) string {
	if s.full || len(diff) <= maxDiffShown {
		return diff
	}
	s.hasCut = true
	return cutDiff(diff, maxDiffShown, "")
}

// cutDiff keeps whole lines, and always the first, by which a row is known for a diff.
func cutDiff(diff string, limit int, note string) string {
	end := max(strings.LastIndexByte(diff[:limit], '\n'), strings.IndexByte(diff, '\n')) + 1
	return fmt.Sprintf("%s[… %s left out%s]\n", diff[:end], plural(strings.Count(diff[end:], "\n"), "line"), note)
}

// shortenDiffs leaves a digest for what it cuts, so that diffs which differ still do.
func shortenDiffs(fork *rundata.Fork) {
	files := fork.ChangedFiles()
	room := maxDiffsFiled
	shortened := map[minds.Row]string{}
	for _, file := range files {
		limit := min(maxDiffFiled, room)
		room -= min(len(file.Text), limit)
		if len(file.Text) > limit {
			shortened[file] = cutDiff(file.Text, limit, "; digest "+canon.Digest(file.Text)+"; `forklab show --full` has them")
		}
	}
	for i, row := range fork.State {
		fork.State[i].Text = cmp.Or(shortened[row], row.Text)
	}
}

// lines spell out carriage returns, since a change may be to nothing else.
func (p patch) lines() []string {
	return strings.Split(terminal.Safe(strings.ReplaceAll(strings.TrimSuffix(p.diff, "\n"), "\r", `\r`)), "\n")
}

func (color painter) patch(p patch) string {
	var out strings.Builder
	fmt.Fprintf(&out, "  %s:\n", terminal.Line(p.name))
	for _, line := range p.lines() {
		switch {
		case strings.HasPrefix(line, "+"):
			line = color.paint(green, line)
		case strings.HasPrefix(line, "-"):
			line = color.paint(red, line)
		}
		fmt.Fprintf(&out, "    %s\n", line)
	}
	return out.String()
}

// markdown has a fence that no line of the diff can close.
func (p patch) markdown() string {
	fence := "```"
	for strings.Contains(p.diff, fence) {
		fence += fence
	}
	return fmt.Sprintf("**%s:**\n\n%sdiff\n%s\n%[2]s", escapeMarkdown(p.name), fence, strings.Join(p.lines(), "\n"))
}
