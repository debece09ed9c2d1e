package mask

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// What `ignore` can leave out of a match.
const (
	ToolResults = "tool_results"
	Dates       = "dates"
)

// Ignored names what a match leaves out, in every API. Unlike what a mask covers, it is still stored.
type Ignored []string

// Check refuses an unknown name.
func (names Ignored) Check() error {
	for _, name := range names {
		if name != ToolResults && name != Dates {
			return fmt.Errorf("%.40q cannot be ignored; use %s or %s, or write a mask", name, ToolResults, Dates)
		}
	}
	return nil
}

// Apply blanks what is ignored in a request to an endpoint, and counts the places.
func (names Ignored) Apply(e *wire.Endpoint, body []byte) (_ []byte, places int) {
	if slices.Contains(names, ToolResults) && e != nil && e.ResultFields != nil {
		body = e.RewriteResults(body, func(object gjson.Result, fields []string) string {
			places++
			return wire.Replacing(object, fields, wire.Object{})
		})
	}
	if !slices.Contains(names, Dates) {
		return body, places
	}
	body, dates := datesSet().Apply(body)
	return body, places + dates
}

// datesSet covers a date with its weekday and its time of day, as programs write them. Stored hashes depend on it.
var datesSet = sync.OnceValue(func() *Set {
	const (
		weekday = `(?:(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?,? +)?`
		month   = `(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t(?:ember)?)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\.?`
		day     = `[0-3]?\d(?:st|nd|rd|th)?`
		year    = `(?:19|20)\d\d`
		clock   = `[0-2]?\d:[0-5]\d(?::[0-6]\d(?:[.,]\d+)?)?(?: ?[AP]M)?(?:Z| ?[+-]\d\d:?\d\d| (?:UTC|GMT|[A-Z]{1,3}[SDE]T)(?:[+-]\d{4})?)?`
		after   = `(?:(?:T|,? +(?:at )?)` + clock + `)?(?: \(?(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day\)?)?`
	)
	spellings := []string{
		month + ` +` + day + ` ` + clock + `(?: ` + year + `)?`,
		month + ` +` + day + `,? ` + year,
		day + `[ -](?:of )?` + month + `,?[ -]` + year,
		year + `[-/][01]?\d[-/][0-3]?\d`,
		`[0-3]?\d[/.][0-3]?\d[/.]` + year,
	}
	pattern := `\b` + weekday + `(?:` + strings.Join(spellings, "|") + `)` + after + `|` + year + `年[01]?\d月[0-3]?\d日`
	return &Set{patterns: []*regexp.Regexp{regexp.MustCompile(pattern)}}
})

// SpellingsOf lists the ways in which a program is likely to write a day.
func SpellingsOf(day time.Time) (spellings []string) {
	for _, layout := range []string{
		time.DateOnly, "January 2, 2006", "January 02, 2006", "Jan 2, 2006", "Jan 02, 2006", "2 January 2006", "Jan 02 2006", "2 Jan 2006", "Mon Jan _2 ",
		"1/2/2006", "01/02/2006", "02/01/2006", "02.01.2006", "2006/01/02", "2006年1月2日",
	} {
		spellings = append(spellings, day.Format(layout))
	}
	return spellings
}
