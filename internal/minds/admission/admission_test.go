package admission

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"sync"
	"testing"
	"time"
)

// total admits any number that is not negative.
type total int

func (t total) Apply(c Commit) (total, error) {
	var n total
	if err := json.Unmarshal(c.Change, &n); err != nil || n < 0 {
		return t, Refuse("negative", "%s", c.Change)
	}
	return t + n, nil
}

func add(n int) Entry {
	return Entry{Kind: "add", Occasion: "é<1>", Change: JSON(n), Receipt: json.RawMessage(`{"by": "a & b"}`)}
}

func ledgerOf(t *testing.T, numbers ...int) *Ledger[total] {
	t.Helper()
	record, err := Begin[total]("sum", 0)
	ledger := Open(record)
	for _, n := range numbers {
		if err == nil {
			record, err = ledger.Commit(t.Context(), record.Head(), add(n))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return ledger
}

func encoded(record Record[total]) (lines [][]byte) {
	for _, c := range record.Commits() {
		lines = append(lines, c.Encode())
	}
	return lines
}

func verifyLines(lines [][]byte) error {
	var state total
	_, err := Verify(func(yield func(Commit, error) bool) {
		for _, line := range lines {
			if !yield(Decode(line)) {
				return
			}
		}
	}, func(c Commit) (err error) {
		state, err = Replay(state, c)
		return err
	})
	return err
}

func wantFault(t *testing.T, err error, seq int, reason string) {
	t.Helper()
	if fault, ok := errors.AsType[*Fault](err); !ok || fault.Seq != seq || ReasonOf(err) != reason {
		t.Fatalf("got %v, want commit %d to be %s", err, seq, reason)
	}
}

func TestVersion1IsStillWrittenAndRead(t *testing.T) {
	sample, err := os.ReadFile("testdata/chain.v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	lines := bytes.Split(bytes.TrimSpace(sample), []byte("\n"))
	if err := verifyLines(lines); err != nil {
		t.Fatal(err)
	}
	if got := encoded(ledgerOf(t, 1, 2).Record()); !slices.EqualFunc(got, lines, bytes.Equal) {
		t.Fatalf("the chain is now written as %s", got)
	}
}

func TestEveryChangedByteIsFound(t *testing.T) {
	lines := encoded(ledgerOf(t, 1, 2).Record())
	for seq, line := range lines {
		for i := range line {
			for _, flip := range []byte{1, 0x20} {
				line[i] ^= flip
				wantFault(t, verifyLines(lines), seq, Broken)
				line[i] ^= flip
			}
		}
	}
}

func TestVerifyNamesTheFirstFault(t *testing.T) {
	record := ledgerOf(t, 1, 2).Record()
	lines := encoded(record)
	wantFault(t, verifyLines(nil), 0, Broken)
	wantFault(t, verifyLines(lines[1:]), 0, Broken)
	wantFault(t, verifyLines([][]byte{lines[0], lines[2]}), 1, Broken)
	for _, bypass := range []Entry{{Kind: "add", Change: JSON(-1), State: HashOf(2)}, {Kind: "add", Change: JSON(1), State: HashOf(9)}} {
		wantFault(t, verifyLines(append(lines, record.Head().Next(bypass).Encode())), 3, Unguarded)
	}
}

func TestOneOfManyRacersCommits(t *testing.T) {
	ledger := ledgerOf(t)
	base := ledger.Record()
	outcomes := make([]string, 8)
	var racers sync.WaitGroup
	for i := range outcomes {
		racers.Go(func() {
			_, err := ledger.Commit(t.Context(), base.Head(), add(1))
			outcomes[i] = OutcomeOf(t.Context(), err)
		})
	}
	racers.Wait()
	slices.Sort(outcomes)
	if outcomes[0] != Committed || outcomes[1] != Conflict || outcomes[7] != Conflict || ledger.Record().State() != 1 || base.State() != 0 {
		t.Fatalf("outcomes %v, state %d", outcomes, ledger.Record().State())
	}
}

func TestRefusedCancelledAndLateEntriesChangeNothing(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	late, cancel := context.WithDeadline(t.Context(), time.Unix(0, 0))
	defer cancel()
	for want, ctx := range map[string]context.Context{"negative": t.Context(), Cancelled: cancelled, Timeout: late} {
		ledger, entry := ledgerOf(t, 1), add(1)
		if want == "negative" {
			entry = add(-1)
		}
		before := ledger.Record()
		_, err := ledger.Commit(ctx, before.Head(), entry)
		if got := OutcomeOf(ctx, err); err == nil || got != want || ledger.Record() != before {
			t.Errorf("got %s (%v), want %s and no change", got, err, want)
		}
	}
}

func TestAStoredRecordMustMatchItsHead(t *testing.T) {
	ledger := ledgerOf(t, 1, 2)
	ledger.Spend(Attempt{Outcome: Abstained})
	data, _ := json.MarshalIndent(ledger.Record(), "", " ")
	var record Record[total]
	if err := json.Unmarshal(data, &record); err != nil || record.Verify() != nil || record.State() != 3 || len(record.Attempts()) != 1 {
		t.Fatalf("read back %+v, %v", record, err)
	}
	edit := func(old, with string) error {
		return json.Unmarshal(bytes.Replace(data, []byte(old), []byte(with), 1), &record)
	}
	if err := edit(`"state": 3`, `"state": 4`); ReasonOf(err) != Unguarded {
		t.Errorf("an edited state gave %v", err)
	}
	if err := edit(`"change": 2`, `"change": 3`); ReasonOf(err) != Broken {
		t.Errorf("an edited head gave %v", err)
	}
	if err := edit(`"change": 1`, `"change": 3`); err != nil {
		t.Fatalf("reading looked past the head: %v", err)
	}
	wantFault(t, record.Verify(), 1, Broken)
}
