"""A tool's exception as JSON, and back."""

from __future__ import annotations

import contextlib
from typing import Any

from . import _values


def describe(error: Exception) -> dict[str, Any]:
    """Keeps the arguments and attributes that have a form in JSON."""
    # An OSError's `args` leave out its file.
    arguments = error.__reduce__()[1] if isinstance(error, OSError) else error.args
    described = {
        "classes": [_values.name_of(kind) for kind in type(error).__mro__ if issubclass(kind, Exception)],
        "text": str(error),
        "args": [str(error)],
    }
    with contextlib.suppress(_values.Unwritable):
        described["args"] = _values.encode(list(arguments))
    attributes = {}
    for name, value in vars(error).items():
        with contextlib.suppress(_values.Unwritable):
            attributes[name] = _values.encode(value)
    return {**described, "attributes": attributes}


def rebuild(described: dict[str, Any]) -> Exception:
    """Returns an exception with the same name and text, and of the nearest class that can be had."""
    module, _, path = described["classes"][0].partition(":")
    text = described["text"]
    namesake = {"__module__": module, "__qualname__": path, "__str__": lambda self: text}
    for position, name in enumerate(described["classes"]):
        kind = _values.find_class(name)
        if kind is None or not issubclass(kind, Exception):
            continue
        # A class may refuse to be made or extended, or need an attribute that was not kept.
        with contextlib.suppress(Exception):
            if position == 0 and str(error := _instance(kind, described)) == text:
                return error
        with contextlib.suppress(Exception):
            return _instance(type(path.rpartition(".")[2], (kind,), namesake), described)
    return Exception(text)


def _instance(kind: type[Exception], described: dict[str, Any]) -> Exception:
    arguments = _values.decode(described["args"])
    error = kind.__new__(kind, *arguments)
    # The class's own __init__ may take anything. A built-in one takes `args`.
    built_in: Any = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    built_in.__init__(error, *arguments)
    for name, value in described["attributes"].items():
        vars(error)[name] = _values.decode(value)
    return error
