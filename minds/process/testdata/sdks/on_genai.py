"""An agent on Google's SDK, which calls the tools itself."""

from google import genai
from google.genai import types
from loop import Memory, serve, weather

client = genai.Client()


def answer(memory: Memory, text: str, streamed: bool) -> str:
    config = types.GenerateContentConfig(system_instruction=memory.system, tools=[weather], temperature=1)
    history = [types.Content.model_validate_json(content) for content in memory.history]
    chat = client.chats.create(model="main", config=config, history=history)
    chunks = list(chat.send_message_stream(text)) if streamed else [chat.send_message(text)]
    memory.history = [content.model_dump_json(exclude_none=True) for content in chat.get_history()]
    reply = ""
    for chunk in chunks:
        reply = "" if chunk.function_calls else reply + (chunk.text or "")
    return reply


serve(answer)
