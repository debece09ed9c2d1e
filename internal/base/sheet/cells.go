package sheet

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/forklab/forklab/internal/base/tree"
)

// These spell the typed values of Parquet and Arrow, so that both give the same cells.

func (t *table) null() *tree.Node { return t.node(tree.Null, "") }

func (t *table) text(text string) *tree.Node { return t.node(tree.Text, text) }

// literal spells a whole number or a boolean.
func (t *table) literal(value any) *tree.Node { return t.node(tree.Literal, fmt.Sprint(value)) }

// float gives the fewest digits that tell the value apart at its own precision.
// NaN is how data frames say that a value is missing.
func float[F float32 | float64](t *table, value F) *tree.Node {
	switch {
	case math.IsNaN(float64(value)):
		return t.null()
	case math.IsInf(float64(value), 1):
		return t.text("Infinity")
	case math.IsInf(float64(value), -1):
		return t.text("-Infinity")
	}
	digits, _ := json.Marshal(value)
	return t.node(tree.Literal, string(digits))
}

func (t *table) decimal(unscaled *big.Int, scale int32) *tree.Node {
	const maxScale = 100
	if scale < 0 || scale > maxScale {
		return t.node(tree.Literal, unscaled.String()+"e"+strconv.Itoa(-int(scale)))
	}
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return t.node(tree.Literal, new(big.Rat).SetFrac(unscaled, divisor).FloatString(int(scale)))
}

// binary keeps bytes that are text as text, since some writers do not mark their strings.
func (t *table) binary(data []byte) *tree.Node {
	if utf8.Valid(data) {
		return t.text(string(data))
	}
	return t.text(base64.StdEncoding.EncodeToString(data))
}

func (t *table) uuid(b []byte) *tree.Node {
	return t.text(fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]))
}

func (t *table) date(moment time.Time) *tree.Node { return t.text(moment.UTC().Format(time.DateOnly)) }

func (t *table) clock(moment time.Time) *tree.Node {
	return t.text(moment.UTC().Format("15:04:05.999999999"))
}

// timestamp gives one that has a time zone in UTC.
func (t *table) timestamp(moment time.Time, isZoned bool) *tree.Node {
	text := moment.UTC().Format(time.RFC3339Nano)
	if !isZoned {
		text = strings.TrimSuffix(text, "Z")
	}
	return t.text(text)
}

// keyOf spells the key of a map, which may be of any type.
func keyOf(key *tree.Node) string {
	if key.IsScalar() {
		return key.Text
	}
	return string(key.JSON())
}

// isColumn leaves out what CSV would have no name for: a data frame's index.
func isColumn(name string) bool { return name != "" && !strings.HasPrefix(name, "__index_level_") }
