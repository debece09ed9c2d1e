// Calls every recorded OpenAI API with the official client, as it comes, and checks the answers.
const assert = require("node:assert/strict");
const { OpenAI } = require("openai");

const client = new OpenAI();
const saying = (content) => ({ model: "gpt", messages: [{ role: "user", content }] });
const check = (text, tool) => assert.deepEqual([text, tool.name, tool.arguments], ["Olá", "weather", '{"city":"Paris"}']);

async function collect(stream) {
  const events = [];
  for await (const event of await stream) events.push(event);
  return events;
}

async function main() {
  const whole = await client.chat.completions.create(saying("hello"));
  const streamed = await client.chat.completions.stream(saying("hello")).finalChatCompletion();
  for (const { choices: [{ message }] } of [whole, streamed]) check(message.content, message.tool_calls[0].function);

  const events = await collect(client.responses.create({ model: "gpt", input: "hello", stream: true }));
  const response = await client.responses.create({ model: "gpt", input: "hello" });
  for (const { output } of [response, events.at(-1).response]) check(output[0].content[0].text, output[1]);

  const { data } = await client.embeddings.create({ model: "embed", input: "hello" });
  assert.deepEqual([...data[0].embedding], [1]);

  await assert.rejects(collect(client.chat.completions.create({ ...saying("cut"), stream: true })), new RegExp(process.argv[2]));
}

main();
