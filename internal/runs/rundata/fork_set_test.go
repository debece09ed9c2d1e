package rundata

import (
	"math/rand/v2"
	"testing"
)

func TestGapsHoldEveryAbsentForkOnceAndNoOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		size, density := random.IntN(200), random.Float64()*1.2-0.1
		set, limit := newForkSet(size), random.IntN(size+1)
		for fork := range size {
			if random.Float64() < density {
				set.add(fork)
			}
		}
		times := make([]int, size)
		for from, to := range set.gaps(limit) {
			for fork := from; fork < to; fork++ {
				times[fork]++
			}
		}
		for fork, n := range times {
			if isAbsent := fork < limit && !set.has(fork); n > 1 || isAbsent != (n == 1) {
				t.Fatalf("in %x below %d, the fork %d is in %d gaps", set, limit, fork, n)
			}
		}
	}
}
