package sheet

import (
	"regexp"
	"strings"
	"sync"

	"github.com/xuri/excelize/v2"
)

// noFormat is an id that Excel reserves and does not define, so the value is given as it is.
const noFormat = 163

// percentMark follows a percentage whose zeros are yet to be trimmed, which the library's formats cannot do.
const percentMark = "\ufdd0"

func trimPercent(cell string) string {
	number, isPercent := strings.CutSuffix(cell, "%"+percentMark)
	if !isPercent {
		return cell
	}
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".") + "%"
}

const (
	percentFormat  = `0.0000000000%"` + percentMark + `"`
	dateFormat     = "yyyy-mm-dd"
	clockFormat    = "hh:mm:ss"
	dateTimeFormat = `yyyy-mm-dd"T"hh:mm:ss`
)

// decoration is the text, padding, colour and locale in a number format.
var decoration = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]hms][^\]]*\]|\[magenta\]|general|am/pm`)
})

// usePlainFormats makes cells read the same in every locale and lose no digits:
// dates as in ISO 8601, and numbers without separators, units or rounding.
func usePlainFormats(book *excelize.File) error {
	if book.Styles == nil || book.Styles.CellXfs == nil {
		return nil
	}
	codes := map[int]string{}
	if book.Styles.NumFmts != nil {
		for _, format := range book.Styles.NumFmts.NumFmt {
			codes[format.NumFmtID] = format.FormatCode
		}
	}
	plainIDs := map[string]int{"": noFormat}
	var ids []int
	for _, style := range book.Styles.CellXfs.Xf {
		plain := ""
		if style.NumFmtID != nil {
			plain = plainFormat(*style.NumFmtID, codes[*style.NumFmtID])
		}
		if _, known := plainIDs[plain]; !known {
			added, err := book.NewStyle(&excelize.Style{CustomNumFmt: &plain})
			if err != nil {
				return err
			}
			plainIDs[plain] = *book.Styles.CellXfs.Xf[added].NumFmtID
		}
		ids = append(ids, plainIDs[plain])
	}
	for i := range ids {
		book.Styles.CellXfs.Xf[i].NumFmtID = &ids[i]
	}
	return nil
}

// plainFormat gives "" for a plain number. A built-in format has an id and no code.
func plainFormat(id int, code string) string {
	if code == "" {
		code = builtInFormat(id)
	}
	code, _, _ = strings.Cut(decoration().ReplaceAllString(strings.ToLower(code), ""), ";")
	hasClock := strings.ContainsAny(code, "hs")
	hasDate := strings.ContainsAny(code, "yd") || strings.Contains(code, "m") && !hasClock
	switch {
	case strings.Contains(code, "["):
		return "[h]:mm:ss"
	case hasDate && hasClock:
		return dateTimeFormat
	case hasDate:
		return dateFormat
	case hasClock:
		return clockFormat
	// Whoever typed 50% or 007 means that, and not 0.5 or 7.
	case strings.Contains(code, "%"):
		return percentFormat
	case len(code) > 1 && strings.Trim(code, "0") == "":
		return code
	}
	return ""
}

// builtInFormat follows the table of ECMA-376, part 1, 18.8.30, with its East Asian dates.
func builtInFormat(id int) string {
	switch {
	case id == 9, id == 10:
		return percentFormat
	case id == 22:
		return dateTimeFormat
	case id == 46:
		return "[h]"
	case id >= 18 && id <= 21, id == 32, id == 33, id == 45, id == 47:
		return clockFormat
	case id >= 14 && id <= 17, id >= 27 && id <= 36, id >= 50 && id <= 58:
		return dateFormat
	}
	return ""
}
