package rundata

import (
	"iter"
	"math/bits"
)

// forkSet has a bit for each of a variant's forks: each case × each trial.
type forkSet []uint64

func newForkSet(forks int) forkSet { return make(forkSet, (forks+63)/64) }

func (s forkSet) has(fork int) bool { return s[fork/64]>>(fork%64)&1 == 1 }

func (s forkSet) add(fork int) { s[fork/64] |= 1 << (fork % 64) }

// gaps yields the start and end of each stretch of absent forks below a limit.
func (s forkSet) gaps(limit int) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		from := 0
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				to := min(i*64+bits.TrailingZeros64(word), limit)
				if from < to && !yield(from, to) {
					return
				}
				from = to + 1
			}
		}
		if from < limit {
			yield(from, limit)
		}
	}
}
