"""Calls every recorded API with the official clients, as they come, and checks the answers."""

import json
import sys
from collections.abc import Callable, Iterable
from typing import Any

import anthropic
import openai

gpt, claude = openai.OpenAI(), anthropic.Anthropic()
HELLO: Any = [{"role": "user", "content": "hello"}]
CUT: Any = [{"role": "user", "content": "cut"}]


def check(text: str | None, tool: str, arguments: object) -> None:
    assert (text, tool, arguments) == ("Olá", "weather", {"city": "Paris"}), (text, tool, arguments)


def check_fails(start: Callable[[], Iterable[object]]) -> None:
    try:
        list(start())
    except (openai.APIError, anthropic.APIError) as error:
        assert sys.argv[1] in str(error), error
    else:
        raise AssertionError("a stream that has no answer ended well")


completions: list[Any] = [gpt.chat.completions.create(model="gpt", messages=HELLO)]
with gpt.chat.completions.stream(model="gpt", messages=HELLO) as chunks:
    completions.append(chunks.get_final_completion())
for completion in completions:
    message = completion.choices[0].message
    function = message.tool_calls[0].function
    check(message.content, function.name, json.loads(function.arguments))

events: list[Any] = list(gpt.responses.create(model="gpt", input="hello", stream=True))
for response in [gpt.responses.create(model="gpt", input="hello"), events[-1].response]:
    check(response.output_text, response.output[1].name, json.loads(response.output[1].arguments))

assert gpt.embeddings.create(model="embed", input="hello").data[0].embedding == [1.0]

messages: list[Any] = [claude.beta.messages.create(model="claude", max_tokens=9, messages=HELLO, betas=["x"])]
with claude.messages.stream(model="claude", max_tokens=9, messages=HELLO) as stream:
    messages.append(stream.get_final_message())
for message in messages:
    check(message.content[0].text, message.content[1].name, message.content[1].input)

check_fails(lambda: gpt.chat.completions.create(model="gpt", messages=CUT, stream=True))
check_fails(lambda: claude.messages.create(model="claude", max_tokens=9, messages=CUT, stream=True))
