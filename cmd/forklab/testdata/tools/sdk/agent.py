"""A mind on the official MCP client. It connects once, and makes at once the uses that a message lists."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.types import TextContent


async def use(client: Client, line: str) -> str:
    name, arguments = line.split(" ", 1)
    result = await client.call_tool(name, json.loads(arguments))
    return " ".join(block.text for block in result.content if isinstance(block, TextContent))


async def main(transport: str, mode: str) -> None:
    address = os.environ["FORKLAB_TOOL_SERVER"]
    server = (
        StdioServerParameters(command="forklab", args=["tool", address]) if transport == "stdio" else address
    )
    async with Client(server, mode=mode) as client:
        await client.list_tools()
        while line := await asyncio.to_thread(sys.stdin.readline):
            request = json.loads(line)
            result = {}
            if request["method"] == "step":
                uses = [use(client, line) for line in request["params"]["text"].split(" & ")]
                result = {"reply": " & ".join([client.protocol_version, *await asyncio.gather(*uses)])}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)


asyncio.run(main(*sys.argv[1:]))
