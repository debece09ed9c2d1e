// Package doorway is a sandbox's one way out. A sandbox has a loopback of its own,
// which only a process inside can listen on. So the running binary is started there
// first: it opens the recorder's port, passes the socket out, and becomes the program.
package doorway

const (
	// Variable, when set, tells the binary that it is in that role.
	Variable = "FORKLAB_DOORWAY"
	// Descriptor is the socket that leads out.
	Descriptor = 3
	// Port is the recorder's, in every sandbox.
	Port = 47100
	// CannotStart is the exit code when the program could not be run, as in a shell.
	CannotStart = 127
)
