"""A LangGraph agent with one tool, and a checkpointer in the fork's folder."""

import json
import sqlite3
import sys
from pathlib import Path
from typing import Any

from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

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
tracker = model.bind_tools([track_order], tool_choice="required")


def respond(state: MessagesState) -> Json:
    # Models as small as the example's seldom use a tool unless they must.
    last = state["messages"][-1]
    must_track = isinstance(last, HumanMessage) and last.text.startswith("Where")
    return {"messages": [(tracker if must_track else model).invoke([SYSTEM, *state["messages"]])]}


builder = StateGraph(MessagesState)
builder.add_node("respond", respond)
builder.add_node("tools", ToolNode([track_order]))
builder.add_edge(START, "respond")
builder.add_conditional_edges("respond", tools_condition)
builder.add_edge("tools", "respond")


class Agent:
    def __init__(self, params: Json) -> None:
        db = sqlite3.connect(Path(params["dir"], "checkpoints.db"), check_same_thread=False)
        self.graph = builder.compile(checkpointer=SqliteSaver(db))

    def step(self, params: Json) -> Json:
        if params["kind"] != "say":
            return {}
        messages = self.graph.invoke({"messages": [HumanMessage(params["text"])]}, THREAD)["messages"]
        return {"reply": messages[-1].text, "measures": {"messages": len(messages)}}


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
