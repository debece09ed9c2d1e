// A mind on the official MCP client. It connects once, and makes at once the uses that a message lists.
const { createInterface } = require("node:readline");
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

async function use(client, line) {
  const [, name, json] = line.match(/(\S+) (.*)/);
  const result = await client.callTool({ name, arguments: JSON.parse(json) });
  return result.content.map((block) => block.text).join(" ");
}

async function main(transport, mode) {
  const address = process.env.FORKLAB_TOOL_SERVER;
  const client = new Client({ name: "agent", version: "1" }, { versionNegotiation: { mode } });
  await client.connect(transport === "stdio"
    ? new StdioClientTransport({ command: "forklab", args: ["tool", address] })
    : new StreamableHTTPClientTransport(new URL(address)));
  await client.listTools();
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, method, params } = JSON.parse(line);
    const result = {};
    if (method === "step") {
      const results = await Promise.all(params.text.split(" & ").map((text) => use(client, text)));
      result.reply = [client.getNegotiatedProtocolVersion(), ...results].join(" & ");
    }
    console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
  }
  await client.close();
}

main(...process.argv.slice(2));
