package reports_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/reports"
	"github.com/forklab/forklab/runs"
)

// A Go program runs a scenario, queries its results and writes its report.
func Example() {
	ctx := context.Background()
	store, err := os.MkdirTemp("", "forklab")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(store) }()

	lab := harness.Lab{Store: runs.Store{Dir: store}}
	scenario, err := lab.Load("../scenarios/examples/recall.yaml")
	if err != nil {
		log.Fatal(err)
	}
	run, err := lab.Run(ctx, scenario, harness.Options{Calls: harness.Recorded, Limit: 2})
	if err != nil {
		log.Fatal(err)
	}

	db, err := analysis.Open(ctx, run)
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	type score struct {
		Variant string
		Scored  int
	}
	fmt.Println(analysis.Select[score](ctx, db, "SELECT variant, scored FROM scores"))

	var report strings.Builder
	if err := reports.Write(ctx, &report, run, reports.Text); err != nil {
		log.Fatal(err)
	}
	title, _, _ := strings.Cut(report.String(), "\n")
	fmt.Println(title)
	// Output:
	// [{small 6} {large 6}] <nil>
	// recall: 2 variants × 2 cases × 3 trials
}
