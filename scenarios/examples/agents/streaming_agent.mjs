// A Node agent that streams its replies, and keeps its history in the snapshot's JSON.
import { createInterface } from "node:readline";
import OpenAI from "openai";

const client = new OpenAI(); // forklab sets its address and a throwaway key
let messages;

const methods = {
  restore({ state, config }) {
    messages = state ?? [{ role: "system", content: config.system }];
    return {};
  },

  async step({ kind, text }) {
    if (kind === "say" || kind === "observe") messages.push({ role: "user", content: text });
    if (kind !== "say") return {};
    const stream = await client.chat.completions.create({
      model: "chat", // a role: the scenario decides which model serves it
      messages,
      stream: true,
      stream_options: { include_usage: true },
    });
    let reply = "";
    let chunks = 0;
    for await (const chunk of stream) {
      reply += chunk.choices[0]?.delta.content ?? "";
      chunks += 1;
    }
    messages.push({ role: "assistant", content: reply });
    return { reply, events: [{ type: "streamed", payload: { chunks } }] };
  },

  snapshot: () => ({ state: messages }),
};

// The protocol loop. Standard output carries the answers, so logs go to standard error.
console.log = console.error;
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const result = await methods[method](params);
  process.stdout.write(JSON.stringify({ jsonrpc: "2.0", id, result }) + "\n");
}
