// Package fleet spreads a run over machines, with Temporal to schedule and a
// bucket to carry the data.
//
// A run is cut into batches of cases. A worker makes each batch a small run of
// its own and resumes it through the ordinary harness, uploading the journal as
// it grows. The client joins the journals into one local run. The workflow's
// history holds only numbers, and keys never leave the workers.
package fleet

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	"gocloud.dev/blob"

	"github.com/forklab/forklab/harness"
)

// Fleet says where a client and its workers meet.
type Fleet struct {
	// Temporal is the server's HOST:PORT. Its namespace, TLS and API key come
	// from Temporal's own environment variables and configuration file.
	Temporal string `json:"temporal"`
	// Bucket is an s3:// or file:// URL.
	Bucket string `json:"bucket"`
	// Queue is the task queue, "forklab" by default.
	Queue string `json:"queue,omitempty"`

	// Lab holds the client's runs, or a worker's own kinds of mind.
	Lab harness.Lab `json:"-"`
	// Note, if set, is told what a person watching would want to know.
	Note func(format string, args ...any) `json:"-"`
}

func (f Fleet) queue() string { return cmp.Or(f.Queue, "forklab") }

func (f Fleet) note(format string, args ...any) {
	if f.Note != nil {
		f.Note(format, args...)
	}
}

type connection struct {
	temporal client.Client
	bucket   *blob.Bucket
}

func (f Fleet) connect(ctx context.Context) (*connection, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, fmt.Errorf("reading Temporal's settings: %w", err)
	}
	options.HostPort = f.Temporal
	options.Logger = log.NewStructuredLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError + 1})))
	bucket, err := openBucket(ctx, f.Bucket)
	if err != nil {
		return nil, err
	}
	temporal, err := client.DialContext(ctx, options)
	if err != nil {
		_ = bucket.Close()
		return nil, fmt.Errorf("cannot reach Temporal at %s: %w; start it, or correct --temporal", f.Temporal, err)
	}
	return &connection{temporal, bucket}, nil
}

func (c *connection) close() {
	c.temporal.Close()
	_ = c.bucket.Close()
}
