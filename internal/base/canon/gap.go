package canon

import (
	"fmt"
	"strconv"
)

// Gap counts the bytes by which two values differ, to find the recorded request
// that best explains a miss. It never decides which answer a call gets.
func Gap(differences []Difference) (bytes int) {
	for _, d := range differences {
		was, now := d.Was, d.Now
		for was != "" && now != "" && was[0] == now[0] {
			was, now = was[1:], now[1:]
		}
		for was != "" && now != "" && was[len(was)-1] == now[len(now)-1] {
			was, now = was[:len(was)-1], now[:len(now)-1]
		}
		bytes += 1 + len(was) + len(now)
	}
	return bytes
}

// Describe shows both sides around the first place where they part, on three lines.
func (d Difference) Describe() string {
	const context = 60
	was, now := []rune(d.Was), []rune(d.Now)
	same := 0
	for same < min(len(was), len(now)) && was[same] == now[same] {
		same++
	}
	around := func(text []rune) string {
		from, to := max(same-context, 0), min(same+context, len(text))
		shown := strconv.Quote(string(text[from:to]))
		if from > 0 {
			shown = "…" + shown
		}
		if to < len(text) {
			shown += "…"
		}
		return shown
	}
	return fmt.Sprintf("  at %s\n    recorded  %s\n    now       %s", d.Path, around(was), around(now))
}
