"""An agent on the OpenAI Agents SDK. It speaks the Responses API, whatever its model does."""

from typing import Any

import forklab
from agents import Agent, Runner, function_tool

ORDERS = {417: "Rotterdam", 902: "Madrid", 655: "Oslo"}


@function_tool
def track_order(number: int) -> str:
    """Look up where an order is."""
    return f"Order {number} is in {ORDERS[number]}." if number in ORDERS else "There is no such order."


agent = Agent(
    name="support",
    model="support",  # a role: the scenario decides which model serves it
    instructions="You help the customers of a shop. Once a tool has answered, reply in plain English.",
    tools=[track_order],
)


async def step(text: str, state: dict[str, Any]) -> str:
    run = await Runner.run(agent, [*state.get("history", []), {"role": "user", "content": text}], max_turns=4)
    state["history"] = run.to_input_list()
    return run.final_output


forklab.serve(step)
