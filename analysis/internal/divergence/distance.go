package divergence

import "math"

// The facets, in the order of facetNames.
const (
	events = iota
	text
	actions
	state
	tools
	facets
)

var facetNames = [facets]string{"events", "text", "actions", "state", "tools"}

// gap is how two forks of a case differ.
type gap struct {
	// distance is NaN where the forks have nothing to compare.
	distance [facets]float64
	// firstStep is zero if the forks never differ. They are then undecided if
	// both gave an empty reply at some step.
	firstStep int
	undecided bool
}

// compare looks at the steps that both forks took.
func compare(x, y *trace) (g gap) {
	var eventMean, textMean mean
	var xActions, yActions, xUses, yUses []uint64
	for i, j := 0, 0; i < len(x.steps) && j < len(y.steps); {
		a, b := &x.steps[i], &y.steps[j]
		if a.number <= b.number {
			i++
		}
		if b.number <= a.number {
			j++
		}
		if a.number != b.number {
			continue
		}
		xUses = a.made().AppendUses(xUses)
		yUses = b.made().AppendUses(yUses)
		switch {
		case a.digest != b.digest && g.firstStep == 0:
			g.firstStep = int(a.number)
		case a.digest == b.digest && a.empty && b.empty:
			g.undecided = true
			continue
		}
		eventMean.add(jaccardDistance(a.events, b.events))
		textMean.add(jaccardDistance(a.words, b.words))
		xActions, yActions = append(xActions, a.actions...), append(yActions, b.actions...)
	}
	if g.undecided = g.undecided && g.firstStep == 0; g.undecided {
		nan := math.NaN()
		g.distance = [facets]float64{nan, nan, nan, nan, nan}
		if len(xUses)+len(yUses) > 0 {
			g.distance[tools] = editDistance(xUses, yUses)
		}
		return g
	}
	g.distance = [facets]float64{eventMean.value(), textMean.value(), editDistance(xActions, yActions), 0, editDistance(xUses, yUses)}
	if len(x.state)+len(y.state) > 0 {
		g.distance[state] = jaccardDistance(x.state, y.state)
	}
	return g
}

// shows says which facets a fork has anything of.
func (t *trace) shows() (has [facets]bool) {
	has[state] = len(t.state) > 0
	for i := range t.steps {
		s := &t.steps[i]
		has[tools] = has[tools] || s.made().AppendUses(nil) != nil
		has[events], has[text], has[actions] = has[events] || len(s.events) > 0, has[text] || len(s.words) > 0, has[actions] || len(s.actions) > 0
	}
	return has
}

// jaccardDistance takes sorted multisets. Two empty ones give NaN.
func jaccardDistance(a, b []uint64) float64 {
	shared := 0
	for i, j := 0, 0; i < len(a) && j < len(b); {
		switch {
		case a[i] < b[j]:
			i++
		case a[i] > b[j]:
			j++
		default:
			i, j, shared = i+1, j+1, shared+1
		}
	}
	return 1 - float64(shared)/float64(len(a)+len(b)-shared)
}

// editDistance is Levenshtein's, as a share of the longer list.
func editDistance(a, b []uint64) float64 {
	longer := max(len(a), len(b))
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if len(a)+len(b) == 0 {
		return 0
	}
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return float64(row[len(b)]) / float64(longer)
}

// mean skips NaN, and is NaN when nothing else was added.
type mean struct {
	sum float64
	n   int
}

func (m *mean) add(value float64) {
	if !math.IsNaN(value) {
		m.sum, m.n = m.sum+value, m.n+1
	}
}

func (m mean) value() float64 { return m.sum / float64(m.n) }
