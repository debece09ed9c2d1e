package scenarios

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/minds"
)

// Settings returns a variant's settings as one fork's mind gets them, with its row in their placeholders.
func (s *Scenario) Settings(v Variant, row Case, trial int) minds.Settings {
	f := filler{c: row, trial: trial, seed: s.Seed}
	return changePrompts(v.Settings, s.Filled, func(text string) string { return fill(text, f.value) })
}

// changePrompts changes the texts of those settings that are named.
func changePrompts(settings minds.Settings, names []string, change func(string) string) minds.Settings {
	changed := func(n *tree.Node) *tree.Node {
		return n.MapText(func(text *tree.Node) *tree.Node { return text.NewText(change(text.Text)) })
	}
	hasBraces := func(data json.RawMessage) bool { return bytes.Contains(data, []byte("{{")) }
	if slices.Contains(names, personalityPath) && hasBraces(settings.Personality) {
		settings.Personality = changed(tree.FromJSON(settings.Personality, "", 0)).JSON()
	}
	if slices.Contains(names, systemPath) && hasBraces(settings.Config) {
		if config := tree.FromJSON(settings.Config, "", 0); config.Get("system") != nil {
			settings.Config = config.With("system", changed(config.Get("system"))).JSON()
		}
	}
	return settings
}

// The settings in which placeholders can be filled.
const (
	systemPath      = "config.system"
	personalityPath = "personality"
)

// promptsOf returns those of a variant's settings, by their paths.
func (l *loader) promptsOf(settings *tree.Node) map[string]*tree.Node {
	prompts := map[string]*tree.Node{personalityPath: settings.Get("personality")}
	if l.isChat() {
		prompts[systemPath] = settings.Get("config").Get("system")
	}
	return prompts
}

// findPlaceholders notes which prompts are templates, and checks the columns that they use.
func (l *loader) findPlaceholders(all []*tree.Node) {
	s := l.scenario
	checked := map[*tree.Node]bool{}
	for _, settings := range all {
		prompts := l.promptsOf(settings)
		for _, path := range slices.Sorted(maps.Keys(prompts)) {
			prompts[path].MapText(func(text *tree.Node) *tree.Node {
				if !checked[text] && l.checkPrompt(path, text) {
					s.Filled = appendNew(s.Filled, path)
				}
				checked[text] = true
				return text
			})
		}
	}
	slices.Sort(s.Filled)
}

// checkPrompt reports whether a text has anything to fill.
func (l *loader) checkPrompt(path string, text *tree.Node) (isTemplate bool) {
	if l.scenario.Cases == nil {
		return false
	}
	var columns []string
	fill(text.Text, func(column string) string {
		columns = appendNew(columns, column)
		return ""
	})
	for _, column := range columns {
		switch {
		case l.fillsInPrompt(text, column):
			isTemplate = true
			l.checkPromptColumn(path, text, column)
		case text.Source != "":
			l.problems.Add(text.Problem(l.columnMend(column)+`, or write \{{`+column+`}} for the text itself`, "unknown placeholder {{%s}} in %s", column, text.Source))
		case !l.isStored:
			l.warn(text, "{{%s}} in %s is no column of the cases, so it goes to the model as it is written", column, path)
		}
	}
	return isTemplate || text.Source != "" && placeholder.MatchString(text.Text)
}

func (l *loader) columnMend(column string) string {
	var columns []string
	for key := range gjson.Parse(l.scenario.Cases[0].Row).ForEach {
		columns = append(columns, key.Str)
	}
	if columns == nil {
		return "add `cases` with that column"
	}
	return "use a column of the first case (" + problem.Choose(column, columns) + ")"
}

// fillsInPrompt goes by the first case, by which the first release refused a placeholder. What it let through stays text.
func (l *loader) fillsInPrompt(text *tree.Node, column string) bool {
	isInherited := l.outer != nil && text.File != l.scenario.Path
	return isBuiltIn(column) || isInherited && l.outer.fillsInPrompt(text, column) ||
		len(l.scenario.Cases) > 0 && l.scenario.Cases[0].cell(column).Exists()
}

func (l *loader) checkPromptColumn(path string, text *tree.Node, column string) {
	s := l.scenario
	lacks := func(c Case) bool { return !c.cell(column).Exists() }
	switch {
	case l.isStored:
		l.problems.Add(text.Problem("write the value itself", "{{%s}} is in %s, and a stored mind has no case or trial", column, path))
	case isBuiltIn(column) && !lacks(s.Cases[0]):
		l.problems.Add(text.Problem("rename the column", "{{%s}} is built in, and the cases also have a column of that name", column))
	case isBuiltIn(column):
	case l.outer != nil:
		if lacks(s.Cases[0]) && l.showsPrompts(s.Stimuli) {
			l.problems.Add(text.Problem("give the warm-up its own `config` and `personality`, or a case with that column", "{{%s}} is in %s, and the warm-up runs once for all cases", column, path))
		}
	case s.Setup != nil && slices.ContainsFunc(s.Setup.Cases, lacks) && l.showsPrompts(s.Setup.Stimuli):
		l.problems.Add(text.Problem("give the setup's rows that column too, or move the setup's stimuli to `stimuli`", "{{%s}} is in %s, and a setup runs once for many cases", column, path))
	default:
		l.checkPromptCells(path, text, column)
	}
}

func (l *loader) checkPromptCells(path string, text *tree.Node, column string) {
	var empty notebook
	uses := len(cellsOf(text.Text))
	for _, c := range l.scenario.Cases {
		switch cell := c.cell(column); {
		case !cell.Exists():
			l.problems.Add(c.missing(column))
		case len(cell.Raw) > maxFilled/uses:
			l.problems.Add(c.at.problem("use its long cells in fewer places", "this case fills %s with more than the limit of %d MiB", path, maxFilled>>20))
		case cellText(cell) == "":
			empty.add(c, []note{{placeOf(text), "the column \"" + column + "\" is empty inside " + path, true}})
		}
	}
	for _, text := range empty.texts() {
		l.notes = appendNew(l.notes, text)
	}
}

// showsPrompts is false where the chat mind makes no call, and so has no use for them.
func (l *loader) showsPrompts(stimuli []Stimulus) bool {
	return !l.isChat() || slices.ContainsFunc(stimuli, func(s Stimulus) bool { return s.Kind == minds.Say || s.Kind == Converse || s.Kind == each })
}

// withTemplates escapes, in the inline prompts that will be filled, all that must go as it is written.
func (l *loader) withTemplates(settings *tree.Node) *tree.Node {
	escaped := func(prompt *tree.Node) *tree.Node {
		return prompt.MapText(func(text *tree.Node) *tree.Node {
			if text.Source != "" {
				return text
			}
			return text.NewText(escapeAllBut(text.Text, func(column string) bool { return l.fillsInPrompt(text, column) }))
		})
	}
	prompts := l.promptsOf(settings)
	if prompt := prompts[personalityPath]; prompt != nil && slices.Contains(l.scenario.Filled, personalityPath) {
		settings = settings.With("personality", escaped(prompt))
	}
	if prompt := prompts[systemPath]; prompt != nil && slices.Contains(l.scenario.Filled, systemPath) {
		settings = settings.With("config", settings.Get("config").With("system", escaped(prompt)))
	}
	return settings
}

// escapeAllBut returns the template that fills the kept columns, and gives back all else of a text.
func escapeAllBut(text string, keeps func(column string) bool) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] != '\\' && keeps(cellName(match[2:len(match)-2])) {
			return match
		}
		return `\` + match
	})
}
