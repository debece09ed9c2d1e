"""The mind protocol, for a step function or a scorer."""

from __future__ import annotations

import functools
import inspect
import json
import os
import sys
import traceback
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TextIO

from . import _values
from ._errors import Error
from ._fork import fork
from ._tools import ADDRESS_VARIABLE

if TYPE_CHECKING:
    import asyncio

Json = dict[str, Any]
Reply = str | Json | None
Score = float | Json

# The stimuli that are text. A step gets the others only if it takes `kind`.
HEARD = ("say", "observe")
# A step takes these only if it names the parameter, which is None in a stimulus without them.
TAKEN = {"messages": "history", "images": "images"}


def serve(step: Callable[..., Reply | Awaitable[Reply]]) -> None:
    """Makes this program a mind, which answers each stimulus with `step(text, state)`.

    `state` is a dict that starts empty. Change it in place: it is saved and restored.
    """
    _answer_requests(_Mind(step).handle)


def serve_scorer(score: Callable[..., Score | Awaitable[Score]]) -> None:
    """Makes this program a scorer. `score` gets what its parameters name, such as `reply` and `case`."""
    # A scorer runs again on every replay, and so do its tools.
    os.environ.pop(ADDRESS_VARIABLE, None)
    _answer_requests(functools.partial(_score, score, inspect.signature(score)))


class _Mind:
    def __init__(self, step: Callable[..., Any]) -> None:
        self.step = step
        self.extras = list(inspect.signature(step).parameters)[2:]
        self.state: Json = {}

    def handle(self, method: str, params: Json) -> Json:
        if method == "restore":
            return self.restore(params)
        if method == "snapshot":
            return self.snapshot()
        if method == "step":
            return self.take_step(params)
        raise Error(f"a mind cannot answer `{method}`; a scorer calls forklab.serve_scorer")

    def restore(self, params: Json) -> Json:
        fork._params = params
        self.state = {} if params["state"] is None else _values.decode(params["state"])
        if not isinstance(self.state, dict):
            raise Error("the snapshot's state is not a dict, so another program made it; take it again")
        return {"takes": [taken for name, taken in TAKEN.items() if name in self.extras]}

    def snapshot(self) -> Json:
        try:
            return {"state": _values.encode(self.state)} if self.state else {}
        except _values.Unwritable as error:
            raise Error(f"the state cannot be saved: {error}; keep such things outside it") from None

    def take_step(self, params: Json) -> Json:
        fork._params["now"] = params["now"]
        kind = params["kind"]
        if kind == "wait" and "kind" not in self.extras:
            return {}
        if kind not in (*HEARD, "history") and "kind" not in self.extras:
            raise Error(f"to take a stimulus of the kind `{kind}`, write step(text, state, kind, data)")
        extras = {name: params.get(name) for name in self.extras if name in params or name in TAKEN}
        reply = _settled(self.step(params["text"], self.state, **extras))
        if isinstance(reply, dict):
            return reply
        if reply is not None and not isinstance(reply, str):
            raise Error(f"the step returned the type {type(reply).__name__}; return the reply as text")
        return {"reply": reply}


def _score(score: Callable[..., Any], signature: inspect.Signature, method: str, params: Json) -> Json:
    if method != "score":
        raise Error(f"a scorer cannot answer `{method}`; a mind calls forklab.serve")
    replies = [step["reply"] for step in params["transcript"] if step["kind"] == "say"]
    offered = {"tool_uses": [], **params, "reply": (replies or [None])[-1] or ""}
    named = {name: offered[name] for name in signature.parameters if name in offered}
    # A function whose one parameter has some other name gets them all.
    whole = [offered] if len(signature.parameters) == 1 and not named else []
    try:
        signature.bind(*whole, **named)
    except TypeError as error:
        raise Error(f"{error}; a scorer's parameters may be named {', '.join(sorted(offered))}") from None
    result = _settled(score(*whole, **named))
    if isinstance(result, dict):
        return result
    if not hasattr(result, "__float__"):
        raise Error(f"the scorer returned the type {type(result).__name__}; return a number from 0 to 1")
    return {"score": float(result)}


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    """One for all steps, since a client's connections belong to the loop that made them."""
    import asyncio

    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    return loop


def _settled(result: Any) -> Any:
    return _loop().run_until_complete(result) if inspect.isawaitable(result) else result


def _take_stdout() -> TextIO:
    """Keeps standard output for the answers. Whatever else writes there, children too, gets standard error."""
    sys.stdout.flush()
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    # What was printed while the program loaded may have left a line open.
    print(file=answers)
    return answers


def _take_stdin() -> TextIO:
    """Keeps the requests from a child that reads its standard input."""
    requests = os.fdopen(os.dup(0), encoding="utf-8")
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    return requests


def _answer_requests(handle: Callable[[str, Json], Json]) -> None:
    if os.isatty(0):
        raise Error("forklab starts this program; name it as a `command` in a scenario, and run that")
    answers = _take_stdout()
    for line in filter(str.strip, _take_stdin()):
        request = json.loads(line)
        envelope = {"jsonrpc": "2.0", "id": request["id"]}
        try:
            result = handle(request["method"], request.get("params") or {})
            answer = json.dumps({**envelope, "result": result}, default=_values.plain)
        except Exception as error:  # noqa: BLE001 - it becomes the answer
            traceback.print_exc()
            message = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
            answer = json.dumps({**envelope, "error": {"code": 1, "message": message}})
        sys.stdout.flush()
        print(answer, file=answers, flush=True)
