package toolbox

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// Bridge offers on standard input and output the MCP tool that a Box serves at an address.
// It returns once its input has ended and all that was asked is answered.
func Bridge(ctx context.Context, address string) error {
	host, err := (&mcp.StdioTransport{MaxLineLength: maxAnswerBytes}).Connect(ctx)
	if err != nil {
		return err
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	for {
		message, err := host.Read(ctx)
		if errors.Is(err, io.EOF) || ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		// A Box asks nothing and has no use for notifications.
		if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
			asking.Go(func() { _ = host.Write(ctx, answerFrom(ctx, address, request)) })
		}
	}
}

func answerFrom(ctx context.Context, address string, request *jsonrpc.Request) jsonrpc.Message {
	response, err := exchangeWith(ctx, address, request)
	if err != nil {
		return &jsonrpc.Response{ID: request.ID, Error: asReported(wire.WithoutURL(err))}
	}
	return response
}

// exchangeWith connects anew, since a Box keeps no session and one failure must not end the others.
func exchangeWith(ctx context.Context, address string, request *jsonrpc.Request) (jsonrpc.Message, error) {
	tool, err := (&mcp.StreamableClientTransport{Endpoint: address, HTTPClient: http.DefaultClient}).Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tool.Close() }()
	if err := tool.Write(ctx, request); err != nil {
		return nil, err
	}
	for {
		message, err := tool.Read(ctx)
		if _, isResponse := message.(*jsonrpc.Response); isResponse || err != nil {
			return message, err
		}
	}
}
