package present

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/forklab/forklab/internal/base/sheet"
	"github.com/forklab/forklab/internal/base/tree"
)

func TestASheetKeepsTextAsTextInCellsThatFit(t *testing.T) {
	const formula, awkward = `=HYPERLINK("x")`, "a;\"b\",\tc\nRöntgen"
	long := "start " + strings.Repeat("🙂", maxCell) + " end"
	for _, name := range []string{"s.csv", "s.tsv", "s.xlsx", "s.jsonl"} {
		s := &ReviewSheet{header: []string{"row", "case_id", "case", "transcript", "passed"}, rows: [][]string{{"1", formula, awkward, long, ""}}}
		var file bytes.Buffer
		path := filepath.Join(t.TempDir(), name)
		if err := s.Write(&file, name); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, file.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
		var rows []*tree.Node
		if err := sheet.Read(sheet.Source{Path: path}, func(row *tree.Node) { rows = append(rows, row) }); err != nil || len(rows) != 1 {
			t.Fatalf("%s has %d rows: %v", name, len(rows), err)
		}
		wantID := formula
		if strings.HasSuffix(name, "sv") {
			wantID = "'" + formula
		}
		if id, text := rows[0].Get("case_id").Text, rows[0].Get("case").Text; id != wantID || text != awkward {
			t.Errorf("%s has %q and %q", name, id, text)
		}
		got := rows[0].Get("transcript").Text
		fits := len(utf16.Encode([]rune(got))) <= maxCell && utf8.ValidString(got) && strings.HasPrefix(got, "start ") && strings.HasSuffix(got, " end")
		if isWhole := name == "s.jsonl"; (got == long) != isWhole || fits == isWhole {
			t.Errorf("%s has %d bytes of the transcript", name, len(got))
		}
	}
}
