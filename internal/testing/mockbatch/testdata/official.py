"""Sends three batches through each official SDK, and prints what came of the last."""

import json
import sys

import anthropic
import openai
from google import genai

URL, KEY = sys.argv[1:]
ASKED = {"good": [{"role": "user", "content": "Thanks."}], "bad": []}


def report(api, listed, ends, results):
    states = ", ".join("ended" if ended else "running" for ended in ends)
    print(f"{api} listed {len(list(listed))}, {states}, {dict(sorted(results.items()))}")


def try_openai():
    client = openai.OpenAI(base_url=URL + "/v1", api_key=KEY)
    path = "/v1/chat/completions"
    items = [
        {"custom_id": name, "method": "POST", "url": path, "body": {"model": "m", "messages": messages}}
        for name, messages in ASKED.items()
    ]
    file = client.files.create(file=("in.jsonl", "\n".join(map(json.dumps, items)).encode()), purpose="batch")
    for _ in range(3):
        batch = client.batches.create(input_file_id=file.id, endpoint=path, completion_window="24h")
    polls = [openai.types.Batch.model_validate(client.batches.retrieve(batch.id).to_dict()) for _ in range(2)]
    good, bad = (
        client.files.content(name).json() for name in (polls[1].output_file_id, polls[1].error_file_id)
    )
    results = {
        good["custom_id"]: good["response"]["body"]["choices"][0]["message"]["content"],
        bad["custom_id"]: "failed",
    }
    report("openai", client.batches.list(), [poll.status == "completed" for poll in polls], results)


def try_anthropic():
    batches = anthropic.Anthropic(base_url=URL, api_key=KEY).messages.batches
    items = [
        {"custom_id": name, "params": {"model": "m", "max_tokens": 9, "messages": messages}}
        for name, messages in ASKED.items()
    ]
    for _ in range(3):
        batch = batches.create(requests=items)
    polls = [
        anthropic.types.messages.MessageBatch.model_validate(batches.retrieve(batch.id).to_dict())
        for _ in range(2)
    ]
    results = {
        item.custom_id: item.result.message.content[-1].text if item.result.type == "succeeded" else "failed"
        for item in batches.results(batch.id)
    }
    report("anthropic", batches.list(), [poll.processing_status == "ended" for poll in polls], results)


def try_gemini():
    client = genai.Client(api_key=KEY, http_options={"base_url": URL, "api_version": "v1beta"})
    items = [
        {"contents": "Thanks.", "metadata": {"key": "good"}},
        {"contents": [{"role": "nobody", "parts": [{"text": "Thanks."}]}], "metadata": {"key": "bad"}},
    ]
    for _ in range(3):
        batch = client.batches.create(model="m", src=items, config={"display_name": "mine"})
    polls = [client.batches.get(name=batch.name) for _ in range(2)]
    results = {
        item.metadata["key"]: "failed" if item.error else item.response.text
        for item in polls[1].dest.inlined_responses
    }
    report("gemini", client.batches.list(), [poll.done for poll in polls], results)


try_openai()
try_anthropic()
try_gemini()
