// Package table is an immutable, indexed collection. A change shares all but a
// few nodes with the table that it came from, so copying a table is free.
package table

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/benbjohnson/immutable"
)

// Record is what a table holds. Its slices must never be changed in place.
type Record interface {
	// Identity returns a unique key, and a number that is higher for newer records.
	Identity() (key string, order int)
	// Terms are what Find finds the record by.
	Terms() []string
}

// Table is a set of records. The zero Table is empty. Its JSON form is a list.
type Table[T Record] struct {
	records *immutable.SortedMap[string, *T]
	// postings maps term, order and key to the key.
	postings *immutable.SortedMap[string, string]
}

type bytewise struct{}

func (bytewise) Compare(a, b string) int { return strings.Compare(a, b) }

// Of builds a table. Of records with one key, the last is kept.
func Of[T Record](records []T) Table[T] {
	rows := immutable.NewSortedMapBuilder[string, *T](bytewise{})
	postings := immutable.NewSortedMapBuilder[string, string](bytewise{})
	for _, record := range slices.Backward(records) {
		key, _ := record.Identity()
		if _, taken := rows.Get(key); taken {
			continue
		}
		rows.Set(key, &record)
		for _, posting := range postingsOf(record) {
			postings.Set(posting, key)
		}
	}
	return Table[T]{rows.Map(), postings.Map()}
}

// postingsOf inverts the order, so that a term's newest record sorts first.
func postingsOf(record Record) []string {
	key, order := record.Identity()
	suffix := "\x00" + string(binary.BigEndian.AppendUint64(nil, math.MaxUint64-uint64(order))) + key
	var postings []string
	for _, term := range record.Terms() {
		postings = append(postings, term+suffix)
	}
	slices.Sort(postings)
	return slices.Compact(postings)
}

// Len counts the records.
func (t Table[T]) Len() int {
	if t.records == nil {
		return 0
	}
	return t.records.Len()
}

// Get returns the record with a key.
func (t Table[T]) Get(key string) (record T, found bool) {
	if t.records != nil {
		if stored, ok := t.records.Get(key); ok {
			return *stored, true
		}
	}
	return record, false
}

// With returns a table in which record has replaced any other with its key.
func (t Table[T]) With(record T) Table[T] {
	if t.records == nil {
		return Of([]T{record})
	}
	key, _ := record.Identity()
	var before []string
	if old, ok := t.Get(key); ok {
		before = postingsOf(old)
	}
	after := postingsOf(record)
	for _, posting := range before {
		if _, kept := slices.BinarySearch(after, posting); !kept {
			t.postings = t.postings.Delete(posting)
		}
	}
	for _, posting := range after {
		if _, known := slices.BinarySearch(before, posting); !known {
			t.postings = t.postings.Set(posting, key)
		}
	}
	t.records = t.records.Set(key, &record)
	return t
}

// Keys returns the keys of up to limit records that have a term, newest first.
func (t Table[T]) Keys(term string, limit int) (keys []string) {
	if t.postings == nil {
		return nil
	}
	prefix, cursor := term+"\x00", t.postings.Iterator()
	for cursor.Seek(prefix); len(keys) < limit; {
		posting, key, ok := cursor.Next()
		if !ok || !strings.HasPrefix(posting, prefix) {
			break
		}
		keys = append(keys, key)
	}
	return keys
}

// Find returns up to limit records that have a term, newest first.
func (t Table[T]) Find(term string, limit int) (records []T) {
	for _, key := range t.Keys(term, limit) {
		record, _ := t.Get(key)
		records = append(records, record)
	}
	return records
}

// All iterates over the records in the order of their keys.
func (t Table[T]) All(yield func(T) bool) {
	if t.records == nil {
		return
	}
	for cursor := t.records.Iterator(); !cursor.Done(); {
		if _, record, _ := cursor.Next(); !yield(*record) {
			return
		}
	}
}

// MarshalJSON writes the records. The index is rebuilt when they are read.
func (t Table[T]) MarshalJSON() ([]byte, error) {
	return json.Marshal(slices.AppendSeq(make([]T, 0, t.Len()), t.All))
}

// UnmarshalJSON refuses a key that appears twice, since one record would be lost.
func (t *Table[T]) UnmarshalJSON(data []byte) error {
	var records []T
	if err := json.Unmarshal(data, &records); err != nil {
		return err
	}
	if *t = Of(records); t.Len() != len(records) {
		return fmt.Errorf("%d records repeat the key of another", len(records)-t.Len())
	}
	return nil
}
