package toolbox

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// A tap sits between the SDK and a server, and keeps results as the server wrote them.
// The SDK's own types would round large integers, sort a schema's keys and drop unknown fields.
type tap struct {
	transport mcp.Transport
	mcp.Connection

	mutex   sync.Mutex
	waiting map[jsonrpc.ID]*catch
	// version is the one that `initialize` agreed on. The SDK tells it only to a connection of its own.
	version string
}

// A catch receives the result of the requests made under its context.
type catch struct{ result json.RawMessage }

type catchKey struct{}

func (t *tap) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	t.waiting = map[jsonrpc.ID]*catch{}
	t.Connection, err = t.transport.Connect(ctx)
	return t, err
}

// during returns the last result that the server gave to what call asked, if any.
func (t *tap) during(ctx context.Context, call func(context.Context) error) (json.RawMessage, error) {
	caught := &catch{}
	err := call(context.WithValue(ctx, catchKey{}, caught))
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return caught.result, err
}

func (t *tap) Write(ctx context.Context, message jsonrpc.Message) error {
	caught, isWanted := ctx.Value(catchKey{}).(*catch)
	if request, ok := message.(*jsonrpc.Request); ok && isWanted && request.IsCall() {
		t.mutex.Lock()
		t.waiting[request.ID] = caught
		t.mutex.Unlock()
	}
	return t.Connection.Write(ctx, message)
}

func (t *tap) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := t.Connection.Read(ctx)
	response, ok := message.(*jsonrpc.Response)
	if !ok {
		return message, err
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	caught := t.waiting[response.ID]
	delete(t.waiting, response.ID)
	result := gjson.ParseBytes(response.Result)
	switch {
	case caught == nil && t.version == "":
		t.version = result.Get("protocolVersion").Str
	case caught != nil && result.IsObject() && isComplete(result):
		caught.result = response.Result
		// The SDK need not read it, and must not serve it again from its cache.
		response.Result = json.RawMessage("{}")
	}
	return message, err
}

// isComplete is false for a result that asks for the request again, with more input.
func isComplete(result gjson.Result) bool {
	return result.Get("resultType").Str != "input_required"
}

func (t *tap) agreedVersion() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.version
}

// timeless drops what says which version was spoken, and who spoke it.
func timeless(result []byte) json.RawMessage {
	return json.RawMessage(wire.Rewrite(gjson.ParseBytes(result), func(key string, member gjson.Result) string {
		switch key {
		case "_meta", "resultType", "protocolVersion", "ttlMs", "cacheScope":
			return ""
		}
		return member.Raw
	}))
}
