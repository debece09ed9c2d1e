package wire

// Storage describes what an API's server keeps between requests, for the endpoints that make or use it.
type Storage struct {
	// Endpoint names the one that a server must have to keep these things.
	Endpoint string
	// Refer finds what a request uses.
	Refer func(path string, request []byte) Reference
	// Keep reads from a successful response what later requests may ask for.
	Keep func(response []byte) Kept
	// Inline puts items in place of the request's references to them.
	Inline func(request []byte, items map[string]string) []byte
	// Deleted is the response that says an object is gone.
	Deleted func(id string) []byte
}

// A Reference is a request's use of something on a server.
type Reference struct {
	// ID is empty if the request uses nothing that exists already.
	ID string
	// Conversation says that the object changes with each use. With no ID, the request makes one.
	Conversation bool
	// Polls says that the request only asks how a job ended, and Deletes that it removes the object.
	Polls, Deletes bool
}

// Kept is what a response leaves on its server.
type Kept struct {
	// Items has the JSON of each part of the reply, by its id.
	Items map[string]string
	// Ended is set for a job in the background, and is what polling gives from now on.
	Ended []byte
}

// Pending is the error for a response that says only that a job has begun.
type Pending struct {
	// Poll and Cancel are the paths that ask after the job and end it.
	Poll, Cancel string
}

func (*Pending) Error() string { return "the response is still being written in the background" }

// Reference returns what a request uses on the server.
func (e *Endpoint) Reference(path string, request []byte) Reference {
	if e.Storage == nil {
		return Reference{}
	}
	return e.Storage.Refer(path, request)
}
