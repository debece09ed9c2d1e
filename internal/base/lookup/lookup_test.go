package lookup

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestAnIndexAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for count := range 200 {
		names, positions := make([]string, count), map[string]int{}
		for i := range names {
			names[i] = strconv.Itoa(random.IntN(2 * count))
			positions[names[i]] = i
		}
		index := New(count, func(i int) string { return names[i] })
		for n := range 2*count + 1 {
			want, has := positions[strconv.Itoa(n)]
			if got, found := index.Find(strconv.Itoa(n)); found != has || has && got != want {
				t.Fatalf("of %d names, %d is at %d (%t), want %d (%t)", count, n, got, found, want, has)
			}
		}
	}
}
