// Package lookup finds names in a list that is held elsewhere, in a fifth of a map's memory.
package lookup

import (
	"hash/maphash"
	"math/bits"
)

// Index is an open-addressed table of positions. Many goroutines may use it.
type Index struct {
	name func(position int) string
	seed maphash.Seed
	// slots hold a position plus one, and zero where they are free.
	slots []uint32
}

// New indexes the names at the positions from 0 to count.
func New(count int, name func(position int) string) *Index {
	x := &Index{name: name, seed: maphash.MakeSeed(), slots: make([]uint32, 1<<bits.Len(uint(count+count/2)))}
	for position := range count {
		*x.slot(name(position)) = uint32(position + 1)
	}
	return x
}

// Find returns a name's position: its last, if it has several.
func (x *Index) Find(name string) (position int, found bool) {
	slot := *x.slot(name)
	return int(slot) - 1, slot > 0
}

func (x *Index) slot(name string) *uint32 {
	for i := maphash.String(x.seed, name); ; i++ {
		slot := &x.slots[i&uint64(len(x.slots)-1)]
		if *slot == 0 || x.name(int(*slot)-1) == name {
			return slot
		}
	}
}
