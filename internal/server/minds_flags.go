package server

import "strings"

// withoutFlags rewords the mends that stored minds give for the command line, since a
// dialog and a request have fields instead. A test finds any flag that it misses.
var withoutFlags = strings.NewReplacer(
	"add --models FILE", "choose a models file",
	"with --models FILE", "with a models file",
	"add --model NAME, and", "choose the model for every role:",
	"with --settings FILE, where FILE has", "with a settings file that has",
	"in --settings FILE", "in a settings file",
	"until --settings gives", "until a settings file gives",
	"`forklab snapshot fork` keeps a snapshot's settings, and with --inherit-policies", "a fork keeps a snapshot's settings, and if you ask for them",
	"give them to `forklab snapshot fork`", "give them to a fork of a snapshot",
	"with `forklab snapshot take --run`", "as a snapshot",
	"save it at an earlier --step", "the command line can save it at an earlier step",
	"make one with `forklab mind export`", "make one with a mind's Export button",
	"raise --max-size", "import it on the command line, which can take more",
)
