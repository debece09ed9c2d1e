package server

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/testing/testenv"
)

func TestTheServerDefinesTheMeasuresOfTheManual(t *testing.T) {
	table, name := regexp.MustCompile(`(?m)^\| Measure \|.*\n(?:\|.*\n)+`), regexp.MustCompile("`(\\w+)`")
	var documented, served []string
	for _, page := range testenv.Manual(t) {
		// Its measures are of forklab's speed, not of a mind.
		if filepath.Base(page) == "performance.md" {
			continue
		}
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for row := range strings.Lines(strings.Join(table.FindAllString(string(text), -1), "")) {
			for _, match := range name.FindAllStringSubmatch(strings.Split(row, "|")[1], -1) {
				documented = append(documented, match[1])
			}
		}
	}
	for _, measure := range gjson.GetBytes(mindMeasures, "#.names|@flatten").Array() {
		served = append(served, measure.Str)
	}
	slices.Sort(documented)
	if slices.Sort(served); len(served) == 0 || !slices.Equal(served, documented) {
		t.Errorf("measures.json has\n%v\nand the manual's tables of measures have\n%v", served, documented)
	}
}
