package cognitive

import (
	"math"
	"time"
)

// The drives, beside curiosity.
const (
	consistency    = "consistency"
	taskCompletion = "task_completion"
)

// The feelings. Each rests at 0.
const (
	arousal     = "arousal"
	concern     = "concern"
	frustration = "frustration"
)

// drive is a drive's level from 0 to 1. Personality sets where it rests.
func (t *turn) drive(name string) float64 {
	baseline := 0.5
	switch name {
	case curiosity:
		baseline = t.personality.Curiosity
	case taskCompletion:
		baseline = t.personality.Persistence
	}
	return min(max(baseline+t.Drives[name], 0), 1)
}

func (t *turn) feeling(name string) float64 {
	if !t.has(affect) {
		return 0
	}
	return min(max(t.Affect[name], 0), 1)
}

func (t *turn) stir(drive string, delta float64, cause string) {
	if shift(t.Drives, drive, delta, -0.5, 0.5) {
		t.emit("drive_changed", drive, fields{"level": round(t.drive(drive))}, cause)
	}
}

func (t *turn) feel(feeling string, delta float64, cause string) {
	if t.has(affect) && shift(t.Affect, feeling, delta, 0, 1) {
		t.emit("affect_changed", feeling, fields{"level": t.Affect[feeling]}, cause)
	}
}

// shift moves a level within bounds, and reports whether it moved.
func shift(levels map[string]float64, name string, delta, low, high float64) bool {
	before := levels[name]
	after := round(min(max(before+delta, low), high))
	if levels[name] = after; after == 0 {
		delete(levels, name)
	}
	return after != before
}

// calm lets drives and feelings return towards rest.
func (t *turn) calm(elapsed time.Duration) {
	relax(t.Drives, halved(elapsed, 6*time.Hour))
	relax(t.Affect, halved(elapsed, time.Hour))
}

func relax(levels map[string]float64, factor float64) {
	for name, level := range levels {
		if levels[name] = round(level * factor); math.Abs(levels[name]) < 0.01 {
			delete(levels, name)
		}
	}
}
