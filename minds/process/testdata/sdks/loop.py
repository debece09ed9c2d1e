"""What the four agents share: their tool and the protocol loop. The case `streamed` streams."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


def weather(city: str) -> str:
    """Look up the weather in a city."""
    return {"Oslo": "cold", "Rome": "warm", "Zürich": '<wet> & "grey"'}[city]


@dataclass
class Memory:
    system: str = "Be brief."
    history: list[Any] = field(default_factory=list)


def serve(answer: Callable[[Memory, str, bool], str]) -> None:
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        request = json.loads(line)
        method, params = request["method"], request.get("params")
        result: dict[str, Any] = {}
        if method == "restore":
            memory = Memory(**params["state"] or {})
            streamed = params["case"] == "streamed"
        elif method == "snapshot":
            result = {"state": vars(memory)}
        elif params["kind"] == "observe":
            memory.system += " " + params["text"]
        else:
            result = {"reply": answer(memory, params["text"], streamed)}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), file=answers, flush=True)
