package analysis

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var numberedLine = regexp.MustCompile(`(?s)^(.*\nLINE )(\d+)(: [^\n]*\n)( *\^.*)$`)

// movedDown adds to the number of the line that an error quotes, and keeps its caret under the fault.
func movedDown(err error, lines int) error {
	parts := numberedLine.FindStringSubmatch(err.Error())
	if parts == nil || lines == 0 {
		return err
	}
	message, was, quoted, caret := parts[1], parts[2], parts[3], parts[4]
	number, _ := strconv.Atoi(was)
	now := strconv.Itoa(number + lines)
	return fmt.Errorf("%s%s%s%s%s", message, now, quoted, strings.Repeat(" ", max(len(now)-len(was), 0)), caret)
}
