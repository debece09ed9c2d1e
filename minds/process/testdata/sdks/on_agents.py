"""An agent on the OpenAI Agents SDK."""

import asyncio
from typing import Any

from agents import Agent, ModelSettings, Runner, function_tool, set_default_openai_client
from loop import Memory, serve, weather
from openai import AsyncOpenAI

set_default_openai_client(AsyncOpenAI(_strict_response_validation=True))
tool = function_tool(weather)
events = asyncio.new_event_loop()


async def answer(memory: Memory, text: str, streamed: bool) -> str:
    settings = ModelSettings(temperature=1)
    agent = Agent(
        name="guide", model="main", instructions=memory.system, tools=[tool], model_settings=settings
    )
    heard = [*memory.history, {"role": "user", "content": text}]
    run: Any
    if streamed:
        run = Runner.run_streamed(agent, heard)
        async for _ in run.stream_events():
            pass
    else:
        run = await Runner.run(agent, heard)
    memory.history = run.to_input_list()
    return run.final_output


serve(lambda *heard: events.run_until_complete(answer(*heard)))
