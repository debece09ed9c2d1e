"""A server on the official SDK, which speaks the stateless version. With a port, it serves HTTP."""

import sys

from mcp.server.mcpserver import MCPServer

server = MCPServer("sums")


@server.tool(name="get-sum")
def get_sum(a: int, b: int) -> str:
    return f"The sum is {a + b}."


if len(sys.argv) > 1:
    server.run("streamable-http", port=int(sys.argv[1]))
else:
    server.run()
