package present

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/forklab/forklab/internal/base/problem"
)

// barWidth is the length in characters of the longest bar in Markdown.
const barWidth = 20

var (
	chartKinds   = []string{"bar", "line", "scatter"}
	chartColumns = []string{"x", "y", "lo", "hi", "series"}
)

// chart says how to plot a result. Its numbers are positions of columns, or -1.
type chart struct {
	Kind   string `json:"kind"`
	X      int    `json:"x"`
	Y      int    `json:"y"`
	Lo     int    `json:"lo"`
	Hi     int    `json:"hi"`
	Series int    `json:"series"`
	// Times has each row's x in milliseconds since 1970, where x is a date.
	Times []*int64 `json:"times,omitempty"`
}

func checkOptions(options map[string]string) error {
	known := slices.Concat([]string{"chart", "show", "skip"}, chartColumns)
	kind, charted := options["chart"]
	for _, name := range slices.Sorted(maps.Keys(options)) {
		switch {
		case !slices.Contains(known, name):
			return fmt.Errorf("unknown option %q; %s", name, problem.Choose(name, known))
		case slices.Contains(chartColumns, name) && !charted:
			return fmt.Errorf("%s is an option of a chart; add chart=bar, chart=line or chart=scatter", name)
		}
	}
	if charted && !slices.Contains(chartKinds, kind) {
		return fmt.Errorf("unknown chart %q; %s", kind, problem.Choose(kind, chartKinds))
	}
	return nil
}

// newChart returns nil for a block that asks for no chart.
func newChart(result excerpt, options map[string]string) (*chart, error) {
	if options["chart"] == "" {
		return nil, nil
	}
	names := resultGrid(result.Columns).header
	if len(names) < 2 {
		return nil, errors.New("a chart needs two columns; select x and then y")
	}
	c := &chart{Kind: options["chart"]}
	defaults := map[string]string{"x": names[0], "y": names[1]}
	for i, position := range []*int{&c.X, &c.Y, &c.Lo, &c.Hi, &c.Series} {
		option := chartColumns[i]
		name := cmp.Or(options[option], defaults[option])
		*position = result.index(cmp.Or(name, option))
		if *position < 0 && name != "" {
			return nil, fmt.Errorf("%s names the column %q, which the result lacks; %s", option, name, problem.Choose(name, names))
		}
	}
	switch {
	case options["lo"] == "" && options["hi"] == "":
		c.chooseInterval(result)
	case c.Lo < 0 || c.Hi < 0:
		return nil, errors.New("an interval needs both ends; name them with lo=COLUMN hi=COLUMN")
	}
	if c.Kind != "bar" {
		c.Times = result.times(c.X)
	}
	for i, position := range []int{c.X, c.Y, c.Lo, c.Hi} {
		option := chartColumns[i]
		isLabel := option == "x" && (c.Kind == "bar" || c.Times != nil)
		if position >= 0 && !isLabel && !result.Columns[position].Number {
			return nil, fmt.Errorf("%s is the column %q, which is not numbers; name another with %s=COLUMN", option, names[position], option)
		}
	}
	return c, nil
}

// chooseInterval keeps an interval that no option names only if it is surely that of y.
func (c *chart) chooseInterval(result excerpt) {
	y := result.Columns[c.Y].Name
	switch lo, hi := result.index(y+"_lo"), result.index(y+"_hi"); {
	case lo >= 0 && hi >= 0:
		c.Lo = lo
		c.Hi = hi
	case c.Lo < 0 || c.Hi < 0 || !c.isOnlyEstimate(result) || !c.liesWithinInterval(result):
		c.Lo = -1
		c.Hi = -1
	}
}

// isOnlyEstimate is true if y is named as the views name an estimate, or no other column could be one.
func (c *chart) isOnlyEstimate(result excerpt) bool {
	if c.Y == result.index("mean") || c.Y == result.index("diff") {
		return true
	}
	for i, column := range result.Columns {
		isCount := strings.HasSuffix(column.Type, "INT") || strings.HasSuffix(column.Type, "INTEGER")
		if column.Number && !isCount && !slices.Contains([]int{c.X, c.Y, c.Lo, c.Hi, c.Series, result.index("se")}, i) {
			return false
		}
	}
	return true
}

func (c *chart) liesWithinInterval(result excerpt) bool {
	return !slices.ContainsFunc(result.Rows, func(row []*string) bool {
		y, hasY := cellNumber(row[c.Y])
		lo, hasLo := cellNumber(row[c.Lo])
		hi, hasHi := cellNumber(row[c.Hi])
		return hasY && hasLo && hasHi && (roughly(y) < roughly(lo) || roughly(y) > roughly(hi))
	})
}

// dateLayouts are DuckDB's, and those in which people keep dates as text or as a number.
var dateLayouts = []string{
	time.DateOnly, time.DateTime, time.DateTime + "Z07", time.DateTime + "Z07:00", time.RFC3339, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01", "20060102",
}

// times reads a column as dates, in UTC where they name no zone. It gives nil unless all its values are such.
func (e excerpt) times(column int) []*int64 {
	times := make([]*int64, len(e.Rows))
	for i, row := range e.Rows {
		if row[column] == nil {
			continue
		}
		for _, layout := range dateLayouts {
			at, err := time.Parse(layout, *row[column])
			if err == nil && (!e.Columns[column].Number || at.Year() >= 1900 && at.Year() < 2100) {
				times[i] = new(at.UnixMilli())
			}
		}
		if times[i] == nil {
			return nil
		}
	}
	if e.Columns[column].Number && !slices.ContainsFunc(times, func(at *int64) bool { return at != nil }) {
		return nil
	}
	return times
}

func cellNumber(cell *string) (value float64, ok bool) {
	if cell == nil {
		return 0, false
	}
	value, err := strconv.ParseFloat(*cell, 64)
	return value, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
}

// addBars draws y with characters, since Markdown has no charts.
func (c *chart) addBars(g *grid, result excerpt) {
	top := 0.0
	for _, row := range result.Rows {
		if y, ok := cellNumber(row[c.Y]); ok {
			top = max(top, math.Abs(y))
		}
	}
	g.header, g.numeric = append(g.header, ""), 0
	for i, row := range result.Rows {
		bar := ""
		if y, ok := cellNumber(row[c.Y]); ok && y != 0 {
			bar = strings.Repeat(map[bool]string{true: "█", false: "░"}[y > 0], int(math.Round(barWidth*math.Abs(y)/top)))
		}
		g.rows[i] = append(g.rows[i], bar)
	}
}

// readableCell cuts a long fraction to four decimals, or to four digits below 1.
func readableCell(c column, cell *string) string {
	if cell == nil {
		return "NULL"
	}
	value, ok := cellNumber(cell)
	if _, fraction, _ := strings.Cut(*cell, "."); !ok || c.Type != "DOUBLE" && c.Type != "FLOAT" || len(fraction) <= 4 || math.Abs(value) >= 1e6 {
		return *cell
	}
	if math.Abs(value) < 1 {
		return fmt.Sprintf("%#.4g", value)
	}
	return fmt.Sprintf("%.4f", value)
}
