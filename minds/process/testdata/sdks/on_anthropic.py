"""An agent on Anthropic's SDK."""

from anthropic import Anthropic
from anthropic.types import Message
from loop import CITY, Memory, serve, weather

client = Anthropic(_strict_response_validation=True)
TOOLS = [{"name": "weather", "description": weather.__doc__, "input_schema": CITY}]


def ask(memory: Memory, streamed: bool) -> Message:
    request = {
        "model": "main",
        "max_tokens": 2000,
        "system": memory.system,
        "tools": TOOLS,
        "messages": memory.history,
    }
    if not streamed:
        return client.messages.create(**request)
    with client.messages.stream(**request) as stream:
        return stream.get_final_message()


def answer(memory: Memory, text: str, streamed: bool) -> str:
    memory.history.append({"role": "user", "content": text})
    while True:
        message = ask(memory, streamed)
        content = [block.model_dump(exclude_none=True) for block in message.content]
        memory.history.append({"role": "assistant", "content": content})
        if message.stop_reason != "tool_use":
            return "".join(block.text for block in message.content if block.type == "text")
        calls = [block for block in message.content if block.type == "tool_use"]
        results = [{"type": "tool_result", "tool_use_id": c.id, "content": weather(**c.input)} for c in calls]
        memory.history.append({"role": "user", "content": results})


serve(answer)
