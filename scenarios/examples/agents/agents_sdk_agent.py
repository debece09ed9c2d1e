"""An agent on the OpenAI Agents SDK. It speaks the Responses API, whatever its model does."""

import json
import sys
from typing import Any

from agents import Agent, Runner, TResponseInputItem, function_tool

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
history: list[TResponseInputItem] = []

# The protocol loop. Standard output carries the answers, so prints go to standard error.
answers, sys.stdout = sys.stdout, sys.stderr
for line in sys.stdin:
    request = json.loads(line)
    method, params = request["method"], request["params"]
    result: dict[str, Any] = {}
    if method == "restore":
        history = params["state"] or []
    elif method == "snapshot":
        result = {"state": history}
    elif params["kind"] == "say":
        run = Runner.run_sync(agent, [*history, {"role": "user", "content": params["text"]}], max_turns=4)
        history = run.to_input_list()
        result = {"reply": run.final_output}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), file=answers, flush=True)
