"""Functions whose uses are recorded. docs/mind-protocol.md describes the exchange."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import inspect
import json
import os
import socket
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, overload
from urllib.parse import urlsplit

from . import _raised, _values
from ._errors import Error, ToolError

F = TypeVar("F", bound=Callable[..., Any])
Json = dict[str, Any]

ADDRESS_VARIABLE = "FORKLAB_FUNCTIONS"
# What the OpenAI Agents SDK, Pydantic AI and LangChain pass to a tool beside the model's arguments.
CONTEXTS = {"RunContextWrapper", "RunContext", "ToolRuntime"}

# A tool that another calls is not recorded, since a replay would never reach it.
_inside_tool = contextvars.ContextVar("forklab_inside_tool", default=False)


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(*, ignore: Iterable[str] = ()) -> Callable[[F], F]: ...
def tool(function: Any = None, /, *, ignore: Iterable[str] = ()) -> Any:
    """Records a function's uses: a replay gives its result or its exception, and does not run it.

    A use is matched by its arguments, less those that `ignore` names. Outside forklab it is a plain call.
    """
    if function is None:
        return functools.partial(tool, ignore=ignore)
    if not callable(function) or not hasattr(function, "__name__"):
        raise TypeError("forklab.tool takes a function; put it below any other tool decorator")
    signature = inspect.signature(function)
    ignored = {ignore} if isinstance(ignore, str) else set(ignore)
    if unknown := ignored - set(signature.parameters):
        raise TypeError(f"{function.__name__} has no parameter {min(unknown)!r} to ignore")

    def begin(args: tuple[Any, ...], kwargs: Json) -> _Use | None:
        address = os.environ.get(ADDRESS_VARIABLE)
        if not address or _inside_tool.get():
            return None
        return _Use(address, function.__name__, signature.bind(*args, **kwargs), ignored)

    @functools.wraps(function)
    def recorded(*args: Any, **kwargs: Any) -> Any:
        use = begin(args, kwargs)
        if use is None:
            return function(*args, **kwargs)
        with contextlib.closing(use):
            if use.must_run():
                with use.running():
                    use.returned(function(*args, **kwargs))
                use.report()
            return use.outcome()

    @functools.wraps(function)
    async def recorded_async(*args: Any, **kwargs: Any) -> Any:
        use = begin(args, kwargs)
        if use is None:
            return await function(*args, **kwargs)
        with contextlib.closing(use):
            if await _off_the_loop(use.must_run):
                with use.running():
                    use.returned(await function(*args, **kwargs))
                await _off_the_loop(use.report)
            return use.outcome()

    return recorded_async if inspect.iscoroutinefunction(function) else recorded


async def _off_the_loop(wait: Callable[[], Any]) -> Any:
    """Takes a thread of its own: a replayed use waits for earlier ones, which a full pool would hold up."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        # Another library, such as Trio, runs this coroutine.
        return wait()
    with contextlib.ExitStack() as stack:
        thread = ThreadPoolExecutor(1)
        stack.callback(thread.shutdown, wait=False)
        return await loop.run_in_executor(thread, wait)


class _Use:
    """One use of a tool. Its connection stays open until the recorder has the result."""

    def __init__(self, address: str, name: str, bound: inspect.BoundArguments, ignored: set[str]) -> None:
        self.address = urlsplit(address)
        self.name = name
        self.annotation = bound.signature.return_annotation
        self.request = {"name": name, **_describe_arguments(bound, ignored)}
        self.sockets: list[socket.socket] = []
        self.is_closed = threading.Event()
        self.message: Json = {}
        self.ran: Json = {}
        self.error: Exception | None = None

    def must_run(self) -> bool:
        self.lines = self._post("", self.request)
        self._listen()
        return "run" in self.message

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        if self.message["run"]["unrun"]:
            warnings.warn(
                f"{self.name} runs after tools that were replayed, so it does not see what they did;"
                " if it needs to, record with live calls only",
                stacklevel=4,
            )
        token = _inside_tool.set(True)
        try:
            yield
        except Exception as error:  # noqa: BLE001 - outcome raises it
            self.error = error
            self.ran = _result(f"{type(error).__name__}: {error}", {"raised": _raised.describe(error)}, True)
        finally:
            _inside_tool.reset(token)

    def returned(self, value: Any) -> None:
        try:
            if type(value) is str:
                self.ran = _result(value, {}, False)
            else:
                kept = {"returned": _values.encode(value)}
                self.ran = _result(json.dumps(_values.plain(value), ensure_ascii=False), kept, False)
        except _values.Unwritable as error:
            self.ran = {"problem": f"{error}; return plain data, a dataclass or a Pydantic model"}

    def report(self) -> None:
        self._post("/" + self.message["run"]["ticket"], self.ran).close()
        self._listen()

    def outcome(self) -> Any:
        """Goes by the recorder's answer even after a live use, so that a replay differs in nothing."""
        if "error" in self.message:
            raise Error(self.message["error"])
        if self.error is not None:
            raise self.error
        result = self.message["result"]
        text = result["content"][0]["text"]
        kept = result.get("structuredContent")
        if kept is None:
            return self._injected(text, result["isError"])
        if "raised" in kept:
            raise _raised.rebuild(kept["raised"])
        return _values.decode(kept["returned"]) if "returned" in kept else text

    def _injected(self, text: str, failed: bool) -> Any:
        if failed:
            raise ToolError(text)
        if self.annotation not in (str, "str", inspect.Signature.empty):
            with contextlib.suppress(ValueError):
                return json.loads(text)
        return text

    def _post(self, suffix: str, message: Json) -> Any:
        import http.client

        connection = http.client.HTTPConnection(self.address.netloc)
        try:
            connection.connect()
            self.sockets.append(connection.sock)
            if self.is_closed.is_set():
                raise OSError("the use was cancelled")
            # The recorder stops reading a body that is over its limit, and then says so.
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                connection.request("POST", self.address.path + suffix, json.dumps(message).encode())
            return connection.getresponse()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            raise Error(f"the tool {self.name} cannot reach forklab's recorder: {error}") from None

    def _listen(self) -> None:
        line = self.lines.readline()
        is_whole = self.lines.status == 200 and line.endswith(b"\n")
        self.message = json.loads(line) if is_whole else {"error": f"the recorder did not answer {self.name}"}
        if "run" not in self.message:
            self.lines.close()

    def close(self) -> None:
        """Also wakes a thread that is waiting, and tells the recorder that no result will come."""
        self.is_closed.set()
        for connection in self.sockets:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
            connection.close()


def _result(text: str, kept: Json, failed: bool) -> Json:
    content = [{"type": "text", "text": text}]
    return {"result": {"content": content, "isError": failed, "structuredContent": kept}}


def _describe_arguments(bound: inspect.BoundArguments, ignored: set[str]) -> Json:
    arguments: Json = {}
    for name, value in bound.arguments.items():
        is_context = any(kind.__name__ in CONTEXTS for kind in type(value).__mro__)
        if is_context or name in ignored or name in ("self", "cls") and name == next(iter(bound.arguments)):
            continue
        try:
            written = _values.plain(value)
        except _values.Unwritable as error:
            mend = f'if it need not match, write @forklab.tool(ignore=["{name}"])'
            return {"problem": f"in its argument `{name}`, {error}; {mend}"}
        is_keywords = bound.signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
        arguments.update(written if is_keywords else {name: written})
    return {"arguments": arguments}
