"""Python values as JSON, and back.

What JSON has is written as it is, and the rest as {"$type": NAME, "value": …}. Reading imports
nothing and makes only the kinds below, so a recording, unlike a pickle, is data.
"""

from __future__ import annotations

import base64
import collections
import dataclasses
import datetime
import decimal
import enum
import json
import math
import numbers
import pathlib
import sys
import uuid
from collections.abc import Callable
from typing import Any

from ._errors import Error

TAG = "$type"


class Unwritable(Exception):
    """A value has no form in JSON."""


# Each of these is a text, with what writes and what reads it.
TEXTS: dict[type, tuple[Callable[[Any], str], Callable[[str], Any]]] = {
    float: (repr, float),
    bytes: (lambda data: base64.b64encode(data).decode(), base64.b64decode),
    datetime.datetime: (datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    datetime.date: (datetime.date.isoformat, datetime.date.fromisoformat),
    datetime.time: (datetime.time.isoformat, datetime.time.fromisoformat),
    decimal.Decimal: (str, decimal.Decimal),
    uuid.UUID: (str, uuid.UUID),
    pathlib.PosixPath: (str, pathlib.Path),
}
SEQUENCES = (tuple, set, frozenset)
MAPS = (dict, collections.OrderedDict, collections.Counter)


def name_of(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


# By the short name, since the module that holds one differs between versions of Python.
BUILT_IN: dict[str, Any] = {kind.__name__: kind for kind in (*TEXTS, *SEQUENCES, *MAPS, datetime.timedelta)}


def find_class(name: str) -> Any:
    """Returns a class that is loaded, or None."""
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    if isinstance(found, type):
        return found
    # One that a function defines, or a generic one, has no path. Of its namesakes, the newest is in use.
    seen: dict[int, type] = {}
    queue: list[type] = [object]
    for kind in queue:
        subclasses: list[type] = type.__subclasses__(kind)
        below = {id(sub): sub for sub in subclasses if id(sub) not in seen}
        seen.update(below)
        queue.extend(below.values())
    return next((kind for kind in reversed(queue) if name_of(kind) == name), None)


def _is_json(value: Any) -> bool:
    return value is None or type(value) in (str, int, bool) or type(value) is float and math.isfinite(value)


def _is_model(kind: type) -> bool:
    """Reports whether a class is one of Pydantic 2's models."""
    return hasattr(kind, "__pydantic_validator__") and hasattr(kind, "model_dump")


def _is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_fields")


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def _in_order(items: Any, write: Callable[[Any], Any]) -> list[Any]:
    written = [write(item) for item in items]
    return sorted(written, key=json.dumps) if isinstance(items, set | frozenset) else written


def encode(value: Any) -> Any:
    """Writes a value so that decode gives an equal one, of the same type."""
    try:
        return _encode(value)
    except RecursionError:
        raise Unwritable("it holds itself, or is nested too deeply") from None


def _encode(value: Any) -> Any:
    kind = type(value)
    if _is_json(value):
        return value
    if kind is list:
        return _in_order(value, _encode)
    if kind is dict and TAG not in value and all(type(key) is str for key in value):
        return {key: _encode(item) for key, item in value.items()}
    return {TAG: kind.__name__ if kind in BUILT_IN.values() else name_of(kind), "value": _contents(value)}


def _contents(value: Any) -> Any:
    kind = type(value)
    if kind in TEXTS:
        return TEXTS[kind][0](value)
    if kind is datetime.timedelta:
        return [value.days, value.seconds, value.microseconds]
    if kind in MAPS:
        return [[_encode(key), _encode(item)] for key, item in value.items()]
    if kind in SEQUENCES or _is_named_tuple(kind):
        return _in_order(value, _encode)
    if isinstance(value, enum.Enum):
        return _encode(value.value)
    if _is_model(kind):
        return _encode(value.__getstate__())
    if dataclasses.is_dataclass(kind):
        return _encode({**_fields(value), **getattr(value, "__dict__", {})})
    raise Unwritable(f"the type {kind.__qualname__} has no form in JSON")


def decode(data: Any) -> Any:
    if isinstance(data, list):
        return [decode(item) for item in data]
    if not isinstance(data, dict):
        return data
    if TAG not in data:
        return {key: decode(item) for key, item in data.items()}
    return _make(data[TAG], decode(data["value"]))


def _make(name: str, contents: Any) -> Any:
    kind = BUILT_IN.get(name) or find_class(name)
    if kind is None:
        raise Error(f"a stored value is a {name}, which is not loaded; import it when the program starts")
    if kind in TEXTS:
        return TEXTS[kind][1](contents)
    if kind in MAPS:
        return kind(dict(contents))
    if kind is datetime.timedelta or _is_named_tuple(kind):
        return kind(*contents)
    if kind in SEQUENCES or issubclass(kind, enum.Enum):
        return kind(contents)
    if not _is_model(kind) and not dataclasses.is_dataclass(kind):
        raise Error(f"a stored value is a {name}, which is neither a dataclass nor a Pydantic model")
    value: Any = object.__new__(kind)
    if _is_model(kind):
        value.__setstate__(contents)
        return value
    for field, item in contents.items():
        object.__setattr__(value, field, item)
    return value


def plain(value: Any) -> Any:
    """Writes a value as a model would have: with no names of types, so that expectations can match it."""
    try:
        return _plain(value)
    except RecursionError:
        raise Unwritable("it holds itself, or is nested too deeply") from None


def _plain(value: Any) -> Any:
    kind = type(value)
    if _is_json(value):
        return value
    if kind in TEXTS:
        return TEXTS[kind][0](value)
    if isinstance(value, enum.Enum):
        return _plain(value.value)
    if isinstance(value, str | datetime.timedelta):
        return str(value)
    if isinstance(value, numbers.Real):
        return _plain(int(value) if isinstance(value, numbers.Integral) else float(value))
    if isinstance(value, dict):
        return {str(_plain(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return _in_order(value, _plain)
    if _is_model(kind):
        return _plain(dict(value))
    if dataclasses.is_dataclass(kind):
        return _plain(_fields(value))
    raise Unwritable(f"the type {kind.__qualname__} has no form in JSON")
