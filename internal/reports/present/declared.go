package present

import "fmt"

type declaredRow struct {
	Variant    string `json:"variant"`
	Phase      string `json:"phase"`
	Live       int    `json:"live"`
	Recorded   int    `json:"recorded"`
	Shared     int    `json:"shared"`
	Unanswered int    `json:"unanswered"`
}

func (s *summary) describeDeclared(d *document) {
	var total declaredRow
	for _, row := range s.DeclaredUses {
		total.Live += row.Live
		total.Recorded += row.Recorded
		total.Shared += row.Shared
		total.Unanswered += row.Unanswered
	}
	if total.Live+total.Recorded+total.Shared+total.Unanswered+s.Totals.CaughtUp == 0 {
		return
	}
	text := fmt.Sprintf("Uses of declared tools: %d live, %d recorded, %d shared", total.Live, total.Recorded, total.Shared)
	if total.Unanswered > 0 {
		text += fmt.Sprintf(", %d not sent", total.Unanswered)
	}
	if s.Totals.CaughtUp > 0 {
		text += fmt.Sprintf("; %d sent again to catch up", s.Totals.CaughtUp)
	}
	d.sayf("%s.", text)
}
