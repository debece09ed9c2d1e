package testenv

import (
	"syscall"
	"time"
)

// ProcessorTime is what this process has used so far. It includes garbage collection, and leaves out waiting on a busy machine.
func ProcessorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
