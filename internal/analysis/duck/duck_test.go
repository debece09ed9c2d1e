package duck

import "testing"

func TestNoTwoDatabasesShareATableWhetherPreparedOrNot(t *testing.T) {
	for range maxSpares + 1 {
		Prepare()
	}
	for range maxSpares + 1 {
		db, err := Open()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = db.Close() })
		if _, err := db.ExecContext(t.Context(), "CREATE TABLE t (n INT)"); err != nil {
			t.Error(err)
		}
	}
}
