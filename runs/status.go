package runs

// The statuses of a fork. A run that has ended is Done or Stopped.
const (
	Done    = "done"
	Error   = "error"
	Stopped = "stopped"
)

// The statuses of a run that has not ended.
const (
	Running = "running"
	// Interrupted is a run whose process died. It is never stored.
	Interrupted = "interrupted"
)

// The labels of a step, from best to worst.
const (
	Exact       = "exact"
	NotRun      = "not_run"
	Approximate = "approximate"
	Diverged    = "diverged"
)
