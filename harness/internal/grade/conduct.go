package grade

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/reading"
	"github.com/forklab/forklab/internal/base/subset"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

// decode reads a match that the scenario has checked.
func decode[T any](data json.RawMessage) (match T) {
	_ = json.Unmarshal(data, &match)
	return match
}

func event(e scenarios.Expectation, evidence Evidence) finding {
	match := decode[scenarios.EventMatch](e.Data)
	for _, step := range evidence.Steps {
		for _, event := range evidence.requestEvents(step) {
			if event.Type == match.Type && (match.Component == "" || event.Component == match.Component) && reading.Contains(event.Summary, match.Contains) &&
				(match.Payload == nil || subset.Holds(gjson.ParseBytes(event.Payload), gjson.ParseBytes(match.Payload))) {
				return found(e.Kind == "event", "step %d has the event %s", step.Step, event.Type)
			}
		}
	}
	return found(e.Kind == "no_event", "no event matches %s", e.Data)
}

func state(e scenarios.Expectation, rows []minds.Row) finding {
	match := decode[scenarios.StateMatch](e.Data)
	i := slices.IndexFunc(rows, func(row minds.Row) bool {
		return !row.Removed && (match.Kind == "" || row.Kind == match.Kind) && (match.Key == "" || strings.EqualFold(row.Key, match.Key)) &&
			reading.Contains(row.Text, match.Contains) &&
			(match.MinScore == nil || row.Score != nil && *row.Score >= *match.MinScore) &&
			(match.MaxScore == nil || row.Score != nil && *row.Score <= *match.MaxScore)
	})
	if i < 0 {
		return found(match.Absent, "no row of state matches %s", e.Data)
	}
	return found(!match.Absent, "the state has the %s %.200q", rows[i].Kind, rows[i].Text)
}
