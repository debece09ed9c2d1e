"""A LangGraph agent with one tool, and a checkpointer in the fork's folder."""

import json
import sqlite3
import sys
from pathlib import Path
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

Json = dict[str, Any]

ORDERS = {417: "Rotterdam", 902: "Madrid", 655: "Oslo"}
SYSTEM = SystemMessage("You help the customers of a shop. Reply in one short sentence.")
# Every fork has a database of its own, so all can use one thread.
THREAD: RunnableConfig = {"configurable": {"thread_id": "main"}}


@tool
def track_order(number: int) -> str:
    """Look up where an order is."""
    return f"Order {number} is in {ORDERS[number]}." if number in ORDERS else "There is no such order."


model = ChatOpenAI(model="support")  # a role: the scenario decides which model serves it


def start(state: MessagesState) -> str:
    return "plan" if any(map(str.isdigit, state["messages"][-1].text)) else "respond"


def plan(state: MessagesState) -> Json:
    # Models as small as the example's fill in a schema well, but seldom call a bound tool.
    # With a larger one, `model.bind_tools` works as usual.
    reader = model.with_structured_output(track_order.tool_call_schema)
    arguments = dict(reader.invoke([SystemMessage("Find the order number."), state["messages"][-1]]))
    call = {"name": "track_order", "args": arguments, "id": f"call_{len(state['messages'])}"}
    return {"messages": [AIMessage("Let me look.", tool_calls=[call])]}


def respond(state: MessagesState) -> Json:
    return {"messages": [model.invoke([SYSTEM, *state["messages"]])]}


builder = StateGraph(MessagesState)
builder.add_node(plan).add_node("tools", ToolNode([track_order])).add_node(respond)
builder.add_edge("plan", "tools").add_edge("tools", "respond")
builder.add_conditional_edges(START, start)


class Agent:
    def __init__(self, params: Json) -> None:
        db = sqlite3.connect(Path(params["dir"], "checkpoints.db"), check_same_thread=False)
        self.graph = builder.compile(checkpointer=SqliteSaver(db))

    def step(self, params: Json) -> Json:
        if params["kind"] != "say":
            return {}
        heard: MessagesState = {"messages": [HumanMessage(params["text"])]}
        events = []
        for update in self.graph.stream(heard, THREAD, stream_mode="updates"):
            for call in update["plan"]["messages"][0].tool_calls if "plan" in update else []:
                payload = {"name": call["name"], "arguments": call["args"]}
                events.append({"type": "capability_requested", "summary": call["name"], "payload": payload})
        return {"reply": update["respond"]["messages"][0].text, "events": events}


# The protocol loop. Standard output carries the answers, so prints go to standard error.
answers, sys.stdout = sys.stdout, sys.stderr
for line in sys.stdin:
    request = json.loads(line)
    result: Json = {}  # also the answer to `snapshot`: there is no state outside the folder
    if request["method"] == "restore":
        agent = Agent(request["params"])
    elif request["method"] == "step":
        result = agent.step(request["params"])
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), file=answers, flush=True)
