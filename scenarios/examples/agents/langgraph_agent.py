"""A LangGraph agent with one tool, and a checkpointer in the fork's folder."""

from typing import Any

import forklab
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


def step(text: str, state: Json) -> Json:
    heard: MessagesState = {"messages": [HumanMessage(text)]}
    events = []
    with SqliteSaver.from_conn_string(str(forklab.fork.dir / "checkpoints.db")) as checkpoints:
        for update in builder.compile(checkpointer=checkpoints).stream(heard, THREAD, stream_mode="updates"):
            for call in update["plan"]["messages"][0].tool_calls if "plan" in update else []:
                payload = {"name": call["name"], "arguments": call["args"]}
                events.append({"type": "capability_requested", "summary": call["name"], "payload": payload})
    return {"reply": update["respond"]["messages"][0].text, "events": events}


forklab.serve(step)
