package harness

import (
	"encoding/binary"
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
)

// idMark sets the harness's own ids apart from any that a user or a model wrote.
const idMark = "_fl"

var harnessID = regexp.MustCompile(idMark + `[0-9a-f]{16}`)

func formatID(prefix string, number uint64) string {
	return prefix + idMark + hex.EncodeToString(binary.BigEndian.AppendUint64(nil, number))
}

func withoutIDs(text string) string {
	if !strings.Contains(text, idMark) {
		return text
	}
	return harnessID.ReplaceAllLiteralString(text, idMark)
}

// withoutNumbers turns each number, with its decimals, into one #.
func withoutNumbers(text string) string {
	const digits = "0123456789"
	i := strings.IndexAny(text, digits)
	if i < 0 {
		return text
	}
	var out strings.Builder
	for ; i >= 0; i = strings.IndexAny(text, digits) {
		out.WriteString(text[:i])
		out.WriteByte('#')
		text = strings.TrimLeft(text[i:], digits)
		if decimals := strings.TrimLeft(strings.TrimPrefix(text, "."), digits); len(decimals) < len(text)-1 {
			text = decimals
		}
	}
	return out.String() + text
}

func digestEvent(event minds.Event) rundata.Event {
	summary, payload := withoutIDs(event.Summary), ""
	if len(event.Payload) > 0 {
		payload = withoutIDs(string(canon.Append(nil, event.Payload)))
	}
	stored := rundata.Event{Event: event, Digest: canon.Digest(event.Type, summary, payload)}
	if blankSummary, blankPayload := withoutNumbers(summary), withoutNumbers(payload); blankSummary != summary || blankPayload != payload {
		stored.Shape = canon.Digest(event.Type, blankSummary, blankPayload)
	}
	return stored
}

func comparedDigest(event rundata.Event, byShape bool) string {
	if byShape && event.Shape != "" {
		return event.Shape
	}
	return event.Digest
}

// stepDigest covers the reply, the events in order, the changes of state and how the step ended.
func stepDigest(step rundata.Step, changes []minds.Row, ending string, byShape bool) string {
	normalise := withoutIDs
	if byShape {
		normalise = func(text string) string { return withoutNumbers(withoutIDs(text)) }
	}
	fields := append(make([]string, 0, 16), ending, normalise(step.Reply), strconv.Itoa(len(step.Events)))
	for _, event := range step.Events {
		fields = append(fields, comparedDigest(event, byShape))
	}
	for _, row := range changes {
		// A key may be a hash of the text, numbers and all, so a shape leaves it out.
		key, score := "", ""
		if !byShape {
			if key = withoutIDs(row.Key); row.Score != nil {
				score = strconv.FormatFloat(*row.Score, 'g', -1, 64)
			}
		}
		fields = append(fields, row.Kind, key, normalise(row.Text), score, strconv.FormatBool(row.Removed))
	}
	return canon.Digest(fields...)
}
