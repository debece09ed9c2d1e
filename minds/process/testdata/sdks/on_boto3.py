"""An agent on Amazon's SDK, with the Converse API."""

import json
from collections.abc import Iterable
from typing import Any

import boto3
from loop import CITY, Memory, serve, weather

Json = dict[str, Any]

client = boto3.client("bedrock-runtime")
TOOL = {"toolSpec": {"name": "weather", "description": weather.__doc__, "inputSchema": {"json": CITY}}}


def join(stream: Iterable[Json]) -> list[Json]:
    content: list[Json] = []
    block: Json = {}
    for event in stream:
        block |= event.get("contentBlockStart", {}).get("start", {})
        for kind, added in event.get("contentBlockDelta", {}).get("delta", {}).items():
            if kind == "text":
                block["text"] = block.get("text", "") + added
                continue
            fields = block.setdefault(kind, {})
            if kind == "reasoningContent":
                fields = fields.setdefault("reasoningText", {})
            for key, piece in added.items():
                fields[key] = fields.get(key, "") + piece
        if "contentBlockStop" in event:
            if "toolUse" in block:
                block["toolUse"]["input"] = json.loads(block["toolUse"]["input"])
            content.append(block)
            block = {}
    return content


def ask(memory: Memory, streamed: bool) -> list[Json]:
    request = {
        "modelId": "main",
        "system": [{"text": memory.system}],
        "messages": memory.history,
        "toolConfig": {"tools": [TOOL]},
        "inferenceConfig": {"temperature": 1},
    }
    if streamed:
        return join(client.converse_stream(**request)["stream"])
    return client.converse(**request)["output"]["message"]["content"]


def use(call: Json) -> Json:
    return {"toolResult": {"toolUseId": call["toolUseId"], "content": [{"text": weather(**call["input"])}]}}


def answer(memory: Memory, text: str, streamed: bool) -> str:
    memory.history.append({"role": "user", "content": [{"text": text}]})
    while True:
        content = ask(memory, streamed)
        memory.history.append({"role": "assistant", "content": content})
        results = [use(block["toolUse"]) for block in content if "toolUse" in block]
        if not results:
            return "".join(block.get("text", "") for block in content)
        memory.history.append({"role": "user", "content": results})


serve(answer)
